const byId = (id) => document.getElementById(id);

// The characters that the terminal spells out too: controls, and the marks that reorder text on screen.
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function printable(text) {
  return String(text).replace(UNPRINTABLE, (letter) => {
    const code = letter.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** el("p.muted", ...) makes an element. A child that is not a node becomes text, and is never parsed. */
function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) node.append(child);
    else if (child != null && child !== false) node.append(printable(child));
  }
  return node;
}

function button(kind, onclick, ...children) {
  return Object.assign(el(`button${kind}`, children), { onclick });
}

/** Mark one button of a group as the chosen one. */
function press(buttons, chosen) {
  for (const each of buttons) each.setAttribute("aria-pressed", each === chosen);
}

const count = (number) => number.toLocaleString("en");
const figure = (number) => String(+number.toFixed(2));

const hiddenConfigs = new Set();

/** The material with its quotes marked. Offsets count code points, and quotes may overlap. */
function sourceOf(material, spans) {
  const letters = Array.from(material);
  const cuts = [...new Set([0, letters.length, ...[...spans.values()].flat()])].sort((a, b) => a - b);
  const marks = [];
  const pieces = cuts.slice(1).map((end, number) => {
    const start = cuts[number];
    const text = letters.slice(start, end).join("");
    const quotes = [...spans].filter(([, [from, to]]) => from <= start && end <= to).map(([quote]) => quote);
    if (!quotes.length) return text;
    marks.push({ node: el("mark", text), quotes });
    return marks.at(-1).node;
  });
  function reveal(quote) {
    for (const { node, quotes } of marks) node.classList.toggle("chosen", quotes.includes(quote));
    marks.find(({ quotes }) => quotes.includes(quote))?.node.scrollIntoView({ block: "center" });
  }
  const text = Object.assign(el("div.source", pieces), { tabIndex: 0, role: "region", ariaLabel: "Source" });
  return { node: material && el("aside", el("h3", "Source"), text), reveal };
}

/** A button that shows or hides a config's column. The choice holds from case to case. */
function toggleOf(name, column) {
  const toggle = button(".chip", () => show(column.hidden), configName(name));
  function show(shown) {
    hiddenConfigs[shown ? "delete" : "add"](name);
    column.hidden = !shown;
    toggle.setAttribute("aria-pressed", shown);
  }
  show(!hiddenConfigs.has(name));
  return toggle;
}

/** `wanted` lists the trials that put this case in the table, whose repeats are shown first. */
async function showCase(row, wanted) {
  const parts = await Promise.all(row.parts.map(load));
  const trials = parts.flatMap(({ trials, about, attempts = [] }) =>
    trials.map((trial, number) => ({ ...trial, attempts, spent: about.spent[number] })),
  );
  const spans = new Map(parts.flatMap(({ about }) => about.spans).filter(([, span]) => span));
  const { material, choices } = parts[0].about;
  const source = sourceOf(await load(material), spans);
  const columns = report.configs.flatMap((name, number) => {
    const own = trials.filter((trial) => trial.config === name);
    const first = wanted.find((trial) => trial.config === number)?.repeat;
    return own.length ? [[name, columnOf(own, first, source.reveal)]] : [];
  });
  byId("case-id").textContent = printable(row.id);
  byId("case-body").replaceChildren(
    el(
      row.kind === "code" ? "div.task.code" : "div.task",
      row.question ? el("p.question", row.question) : el("p.muted", "The question and source were not saved."),
      fields({ gold: row.gold, choices: choices.join("  |  "), tags: row.tags?.join(", ") }),
      source.node,
    ),
    el(
      "div.debates",
      columns.length > 2 && el("div.controls", el("span.muted", "Show"), columns.map((pair) => toggleOf(...pair))),
      Object.assign(el("div.columns", columns.map(([, column]) => column)), { tabIndex: 0 }),
    ),
  );
  if (!byId("case").open) byId("case").showModal();
}

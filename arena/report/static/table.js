const PAGE = 25;
const rows = await loadRows();

let [filter, page, listed, opened] = ["All", 0, rows, null];
const chips = Object.keys(FILTERS).map((name) => button(".chip", () => narrow(name), name, " ", el("span.muted")));

function wanted(row, name = filter) {
  const config = byId("config").value;
  return row.trials.filter((trial) => (config === "" || trial.config === Number(config)) && FILTERS[name](trial, row));
}

function narrow(chosen = filter) {
  filter = chosen;
  const terms = fold(byId("search").value).split(/\s+/);
  const found = rows.filter((row) => terms.every((term) => row.text.includes(term)));
  Object.keys(FILTERS).forEach((name, number) => {
    const matching = found.filter((row) => wanted(row, name).length);
    chips[number].lastChild.textContent = count(matching.length);
    if (name !== filter) return;
    listed = matching;
    press(chips, chips[number]);
  });
  turnTo(0);
}

function cellOf(trials) {
  if (!trials.length) return el("td.muted", "not run");
  const answers = new Set(trials.map((trial) => trial.answer).filter((answer) => answer != null));
  const changes = new Set(trials.map((trial) => trial.change).filter(Boolean));
  return el(
    "td",
    trials.map((trial) => mark(trial.status, trial.score)),
    [...changes].map((change) => el(`span.change.${change === "fixed" ? "better" : "worse"}`, change)),
    el("small.clamp", [...answers].join(" / ")),
  );
}

function rowOf(row) {
  const link = Object.assign(el("a", row.id), { href: addressOf(row) });
  const about = [row.question && el("span.clamp", row.question), row.gold != null && el("small.clamp", `Gold: ${row.gold}`)];
  const cells = report.configs.map((_, config) => cellOf(row.trials.filter((trial) => trial.config === config)));
  const node = el("tr", Object.assign(el("th", link, about), { scope: "row" }), cells);
  node.onclick = (event) => {
    if (event.target !== link && !String(getSelection())) link.click();
  };
  return node;
}

function turnTo(number) {
  page = number;
  const [start, end] = [page * PAGE, Math.min((page + 1) * PAGE, listed.length)];
  byId("rows").replaceChildren(...listed.slice(start, end).map(rowOf));
  byId("count").textContent = end ? `${count(start + 1)} to ${count(end)} of ${count(listed.length)}` : "No case matches.";
  byId("earlier").disabled = page === 0;
  byId("later").disabled = end === listed.length;
}

// The open case is in the address, so that it can be linked to and the Back button closes it.
const addressOf = (row) => `#${new URLSearchParams({ case: row.id })}`;

async function follow() {
  const id = new URLSearchParams(location.hash.slice(1)).get("case");
  opened = rows.find((row) => row.id === id);
  if (!opened) return byId("case").close();
  const at = listed.indexOf(opened);
  byId("previous").disabled = at < 1;
  byId("next").disabled = at === listed.length - 1;
  await showCase(opened, wanted(opened));
}

const step = (by) => location.replace(addressOf(listed[listed.indexOf(opened) + by]));

byId("filters").append(...chips);
byId("search").oninput = byId("config").onchange = () => narrow();
byId("earlier").onclick = () => turnTo(page - 1);
byId("later").onclick = () => turnTo(page + 1);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("download").onclick = downloadCsv;
byId("close").onclick = () => byId("case").close();
byId("case").onclose = () => opened && history.replaceState(null, "", "#cases");
addEventListener("hashchange", follow);
narrow();
follow();

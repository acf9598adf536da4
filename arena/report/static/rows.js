const fold = (text) => text.normalize("NFKC").toLowerCase();
const scored = (row, config) => row.trials.filter((trial) => trial.config === config && trial.score != null);
const mean = (trials) => +(trials.reduce((sum, trial) => sum + trial.score, 0) / trials.length).toFixed(9);

/** Free text and code always differ in wording, so there only the scores count. */
function disagree(row) {
  const closed = ["choice", "number", "set"].includes(row.kind);
  const results = report.configs
    .map((_, config) => scored(row, config))
    .filter((trials) => trials.length)
    .map((trials) => JSON.stringify([mean(trials), closed && [...new Set(trials.map((t) => t.answer))].sort()]));
  return new Set(results).size > 1;
}

const twins = report.twins.map((names) => names.map((name) => report.configs.indexOf(name)));

/** By how much this trial's config scores higher in the first run than in the other. NaN if either has no score. */
function lead(trial, row) {
  const pair = twins.find((configs) => configs.includes(trial.config));
  return pair ? mean(scored(row, pair[0])) - mean(scored(row, pair[1])) : NaN;
}

// Each filter says whether a trial puts its case in the table.
const FILTERS = {
  All: () => true,
  "Configs disagree": (trial, row) => row.disagree,
  ...(twins.length && {
    [`Worse than in ${report.other}`]: (trial, row) => lead(trial, row) < 0,
    [`Better than in ${report.other}`]: (trial, row) => lead(trial, row) > 0,
  }),
  ...(report.debated && {
    "Fixed by debate": (trial) => trial.change === "fixed",
    "Broken by debate": (trial) => trial.change === "broken",
  }),
  Wrong: (trial) => graded && trial.score != null && trial.score < 1,
  Invalid: (trial) => trial.status === "invalid",
  Errors: (trial) => trial.status === "error",
};

/** A row for each case. Each run brings its own part of it. */
async function loadRows() {
  const found = new Map();
  for (const line of (await Promise.all(chunksOf("rows").map(linesOf))).flat()) {
    const { trials, part, ...about } = JSON.parse(line);
    if (!found.has(about.id)) found.set(about.id, { ...about, trials: [], parts: [] });
    const row = found.get(about.id);
    row.parts.push(part);
    for (const [config, repeat, status, score, answer, change] of trials) {
      row.trials.push({ config, repeat, status, score, answer, change });
    }
  }
  for (const row of found.values()) {
    const answers = new Set(row.trials.map((trial) => trial.answer));
    row.text = fold([row.id, row.question, row.gold, row.tags, ...answers].join("\n"));
    row.disagree = disagree(row);
  }
  return [...found.values()];
}

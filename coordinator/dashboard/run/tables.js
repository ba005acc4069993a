// A run's spend, and its log.

import { h } from "../dom.js";
import { clock, count, dollars, taskAddress } from "../format.js";
import { table } from "../widgets.js";

const MAX_ENTRIES = 500;

let wanted = "";

const row = (/** @type {Child} */ name, /** @type {Spend} */ spend) => [
  name,
  ...[spend.calls, spend.prompt_tokens, spend.cached_tokens, spend.output_tokens].map(count),
  dollars(spend.cost_microusd),
];

/**
 * @param {RunSummary} run
 * @param {Spending} spending
 */
export function spendView(run, { total, by_model, by_role, by_task }) {
  const by = (/** @type {string} */ heading, /** @type {Record<string, Spend>} */ rows) => {
    const named = Object.entries(rows).map(([name, spend]) =>
      row(rows === by_task && spend.calls > 0 ? h("a", { href: taskAddress(run.id, name) }, name) : name, spend),
    );
    return table([heading, ">Calls", ">Tokens in", ">Cached", ">Tokens out", ">Cost"], [...named, row("Total", total)]);
  };
  return h("div.spend", {}, by("Model", by_model), by("Role", by_role), by("Task", by_task));
}

/**
 * @param {RunSummary} run
 * @param {LogEntry[]} log
 * @param {() => void} redraw
 */
export function logView(run, log, redraw) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    wanted = target.value;
    redraw();
  };
  const found = log.filter(({ task, text }) => `${task} ${text}`.toLowerCase().includes(wanted.toLowerCase()));
  const rows = found
    .slice(-MAX_ENTRIES)
    .toReversed()
    .map(({ at, task, text, kind }) => [
      clock(at),
      task && h("a", { href: taskAddress(run.id, task) }, task),
      h(`span.entry.${kind}`, {}, text),
    ]);
  const filter = h("input", {
    type: "search",
    value: wanted,
    placeholder: "Filter",
    "aria-label": "Filter the log",
    oninput,
  });
  const extent = `Newest first: ${count(rows.length)} of ${count(found.length)} entries`;
  return h(
    "div.log",
    {},
    h("div.heading", {}, h("p.soft", {}, extent), filter),
    table(["Time", "Task", "What happened"], rows),
  );
}

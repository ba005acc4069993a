// Who did what, and when: a bar for each task's last attempt, with the time that it waited for a model.

import { h } from "../dom.js";
import { clock, duration, mark, taskAddress, tone } from "../format.js";
import { empty } from "../widgets.js";

const TICKS = [0, 0.25, 0.5, 0.75, 1];

/**
 * @param {RunStatus} status
 * @param {LogEntry[]} log
 */
export function timeline({ run, tasks }, log) {
  const spans = tasks
    .filter((task) => task.started_at && task.worker)
    .map((task) => ({ task, start: Date.parse(task.started_at), end: Date.parse(task.started_at) + task.millis }))
    .toSorted((a, b) => a.start - b.start);
  const first = spans[0]?.start;
  if (first === undefined) return empty("No task has started yet.");
  const whole = Math.max(1, ...spans.map(({ end }) => end - first));
  const place = (/** @type {number} */ start, /** @type {number} */ end) => ({
    left: `${(100 * (start - first)) / whole}%`,
    width: `${(100 * (end - start)) / whole}%`,
  });

  const calls = Map.groupBy(
    log.filter((entry) => entry.kind === "call"),
    (entry) => entry.task,
  );
  const rows = spans.map(({ task, start, end }) => {
    const waits = (calls.get(task.name) ?? []).map(({ at, millis = 0, text }) =>
      h("span.asking", { title: text, style: place(Math.max(first, Date.parse(at) - millis), Date.parse(at)) }),
    );
    const bar = h(`span.span.${tone(task.state)}`, {
      title: `From ${clock(task.started_at)}`,
      style: place(start, end),
    });
    return h(
      "div.lane",
      {},
      h("a", { href: taskAddress(run.id, task.name) }, mark(task.state), task.name),
      h("small", {}, task.worker),
      h("span.track", {}, bar, waits),
      h("small.figure", {}, duration(task.millis)),
    );
  });
  const scale = h(
    "span.scale",
    {},
    TICKS.map((share) => h("small", {}, duration(share * whole))),
  );
  const head = h("div.lane", {}, h("small", {}, "Task"), h("small", {}, "Who"), scale, h("small.figure", {}, "Took"));
  return [
    h("div.card.wide", {}, h("div.timeline", {}, head, rows)),
    h(
      "p.soft",
      {},
      h("span.asking.key"),
      " waiting for a model. The rest of a bar is checks, or waiting for a sandbox. The log has earlier attempts too.",
    ),
  ];
}

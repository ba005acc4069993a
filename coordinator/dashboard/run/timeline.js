// Who did what, and when: a bar for each task's last attempt, with the time that it waited for a model.

import { h } from "../dom.js";
import { clock, duration, mark, taskAddress, tone } from "../format.js";
import { empty } from "../widgets.js";

const TICKS = [0, 0.25, 0.5, 0.75];

/**
 * A span's `origin` is later than the first start by all the time before it in which nothing ran, as before a resume.
 * @param {Task[]} tasks
 */
function spansOf(tasks) {
  const started = tasks
    .filter((task) => task.started_at && task.worker)
    .toSorted((a, b) => a.started_at.localeCompare(b.started_at));
  let [origin, busyUntil] = [0, 0];
  return started.map((task) => {
    const start = Date.parse(task.started_at);
    origin += Math.max(0, start - busyUntil);
    busyUntil = Math.max(busyUntil, start + task.millis);
    return { task, start, end: start + task.millis, origin };
  });
}

/**
 * @param {RunStatus} status
 * @param {LogEntry[]} log
 */
export function timeline({ run, tasks }, log) {
  const spans = spansOf(tasks);
  if (spans.length === 0) return empty("No task has started yet.");
  const whole = Math.max(1, ...spans.map(({ end, origin }) => end - origin));

  const calls = Map.groupBy(
    log.filter((entry) => entry.kind === "call"),
    (entry) => entry.task,
  );
  const rows = spans.map(({ task, start, end, origin }) => {
    const place = (/** @type {number} */ from, /** @type {number} */ to) => ({
      left: `${(100 * (from - origin)) / whole}%`,
      width: `${(100 * (to - from)) / whole}%`,
    });
    const waits = (calls.get(task.name) ?? [])
      .filter(({ at }) => Date.parse(at) >= start)
      .map(({ at, millis = 0, text }) =>
        h("span.asking", { title: text, style: place(Math.max(start, Date.parse(at) - millis), Date.parse(at)) }),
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
      " waiting for a model. The rest of a bar is checks, or waiting for a sandbox. Time in which nothing ran is left out, and the log has earlier attempts.",
    ),
  ];
}

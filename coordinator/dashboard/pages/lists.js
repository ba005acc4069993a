// The runs, and the workers.

import { get, poll } from "../api.js";
import { h } from "../dom.js";
import { badge, cost, date, taskAddress, tone } from "../format.js";
import { empty, notice, table } from "../widgets.js";

const MAX_ROWS = 100;

/**
 * @param {Visit} visit
 * @param {string} title
 * @param {(overview: Overview, redraw: () => void) => Child} draw
 */
function follow({ signal, show }, title, draw) {
  /** @type {Overview | undefined} */
  let overview;
  const redraw = (problem = "") => show(title, [notice(problem), overview && draw(overview, redraw)]);
  const step = async () => {
    overview = await get("runs", signal);
    redraw();
  };
  return poll(signal, 1000, step, () => redraw("The coordinator does not answer. Trying again…"));
}

/** @param {RunSummary} run */
function runRow(run) {
  const share = `${(100 * run.tasks_accepted) / Math.max(run.tasks_total, 1)}%`;
  return [
    [h("a.name", { href: `#/runs/${run.id}` }, run.name), h("small", {}, `${run.id} · ${run.stack}`)],
    badge(run.state),
    [
      h(`span.meter.${tone(run.state)}`, {}, h("span", { style: { width: share } })),
      `${run.tasks_accepted}/${run.tasks_total}`,
    ],
    cost(run),
    date(run.created_at),
  ];
}

/** @param {Visit} visit */
export function runsPage(visit) {
  let wanted = "";
  // A filter that an earlier visit left on the page is not this one's.
  const key = Math.random();
  return follow(visit, "Runs", ({ runs, purpose }, redraw) => {
    const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => {
      wanted = target.value.toLowerCase();
      redraw();
    };
    const found = runs.filter((run) =>
      `${run.name} ${run.id} ${run.stack} ${run.state}`.toLowerCase().includes(wanted),
    );
    const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the runs", oninput });
    const create = purpose === "cluster" && h("a.button.primary", { href: "#/new" }, "New run");
    return [
      h("div.heading", { "data-key": key }, h("h1", {}, "Runs"), filter, create),
      found.length > 0
        ? table(["Run", "State", "Tasks", ">Cost", ">Started"], found.slice(0, MAX_ROWS).map(runRow))
        : empty(
            runs.length > 0
              ? "No run matches."
              : ["No runs yet. Start one here, or with ", h("code", {}, "factoryctl submit"), "."],
          ),
      found.length > MAX_ROWS &&
        h("p.soft", {}, `These are the newest ${MAX_ROWS} of ${found.length}. The filter finds the others.`),
    ];
  });
}

/** @param {WorkerSummary} worker */
function workerRow({ name, host, slots, draining, tasks, joined_at }) {
  const links = tasks.map((held) => {
    const [run = "", task = ""] = held.split(":");
    return h("a.chip", { href: taskAddress(run, task), title: `Run ${run}` }, task);
  });
  const state = draining ? "draining" : tasks.length > 0 ? "running" : "idle";
  return [
    [h("span.name", {}, name), h("small", {}, host)],
    badge(state),
    links,
    `${tasks.length}/${slots}`,
    date(joined_at),
  ];
}

/** @param {Visit} visit */
export const workersPage = (visit) =>
  follow(visit, "Workers", ({ workers }) => [
    h("div.heading", {}, h("h1", {}, "Workers")),
    workers.length > 0
      ? table(["Worker", "State", "Tasks", ">Slots", ">Joined"], workers.map(workerRow))
      : empty([
          "No worker is connected, so no run gets past planning. Start one with ",
          h("code", {}, "worker join"),
          ".",
        ]),
  ]);

// The tasks as a graph, from left to right. Tasks of one kind share a column, however they depend on each other.

import { h } from "../dom.js";
import { mark, progress, taskAddress, tone } from "../format.js";

const [WIDTH, HEIGHT, ACROSS, DOWN, MARGIN] = [128, 56, 170, 64, 18];

/** @param {Task[]} tasks Each comes after those that it needs. */
function columnsOf(tasks) {
  /** @type {Task[][]} */
  const columns = [];
  for (const wave of Map.groupBy(tasks, (task) => task.wave).values()) {
    const kindOf = new Map(wave.map((task) => [task.name, task.kind]));
    /** @type {Map<string | undefined, number>} */
    const depths = new Map();
    for (const { kind, needs } of wave) {
      const others = needs.map((need) => kindOf.get(need)).filter((other) => other !== undefined && other !== kind);
      depths.set(kind, Math.max(depths.get(kind) ?? 0, ...others.map((other) => (depths.get(other) ?? 0) + 1)));
    }
    const grouped = [...Map.groupBy(wave, (task) => depths.get(task.kind) ?? 0)].toSorted(([a], [b]) => a - b);
    columns.push(...grouped.map(([, column]) => [...Map.groupBy(column, (task) => task.slice).values()].flat()));
  }
  return columns;
}

/**
 * For each task, the needs that no other need already implies.
 * @param {Task[]} tasks
 */
function directNeeds(tasks) {
  const bits = new Map(tasks.map((task, index) => [task.name, 1n << BigInt(index)]));
  /** @type {[Map<string, bigint>, Map<string, string[]>]} */
  const [before, direct] = [new Map(), new Map()];
  for (const { name, needs } of tasks) {
    const implied = needs.reduce((all, need) => all | (before.get(need) ?? 0n), 0n);
    before.set(
      name,
      needs.reduce((all, need) => all | (bits.get(need) ?? 0n), implied),
    );
    direct.set(
      name,
      needs.filter((need) => !(implied & (bits.get(need) ?? 0n))),
    );
  }
  return direct;
}

/**
 * @param {{x: number, y: number, row: number}} from
 * @param {{x: number, y: number, row: number}} to
 */
function curve(from, to) {
  const [start, top, bottom] = [from.x + WIDTH, from.y + HEIGHT / 2, to.y + HEIGHT / 2];
  if (from.x === to.x) {
    const [side, reach] = [start - WIDTH / 4, start + Math.min(ACROSS - WIDTH, (bottom - top) / 10)];
    const isNext = Math.abs(to.row - from.row) === 1;
    return isNext
      ? `M${side} ${top}V${bottom}`
      : `M${start} ${top}C${reach} ${top} ${reach} ${bottom} ${start} ${bottom}`;
  }
  const bend = to.x - (ACROSS - WIDTH) / 2;
  return `M${start} ${top}H${to.x - ACROSS + WIDTH}C${bend} ${top} ${bend} ${bottom} ${to.x} ${bottom}`;
}

/** @param {RunStatus} status */
export function graph({ run, tasks }) {
  const columns = columnsOf(tasks);
  const [width, height] = [
    columns.length * ACROSS - ACROSS + WIDTH,
    Math.max(1, ...columns.map((column) => column.length)) * DOWN,
  ];
  const places = new Map(
    columns.flatMap((column, across) =>
      column.map((task, down) => {
        const y = ((down + 0.5) * height) / column.length - HEIGHT / 2;
        return [task.name, { task, row: down, x: MARGIN + across * ACROSS, y: MARGIN + y }];
      }),
    ),
  );
  const direct = directNeeds(tasks);
  const vertices = [...places.values()].map((place) => {
    const { task, x, y } = place;
    const sources = (direct.get(task.name) ?? []).flatMap((need) => places.get(need) ?? []);
    const edges = sources.map((from) => h(from.x === x ? "path.within" : "path", { d: curve(from, place) }));
    const style = { left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` };
    const title = [task.name, task.detail, task.needs.length > 0 && `Needs ${task.needs.join(", ")}`]
      .filter(Boolean)
      .join("\n");
    const [kind, subject] = task.name.split("/");
    const card = h(
      "a.node",
      { href: taskAddress(run.id, task.name), title, style },
      h("b", {}, mark(task.state), kind),
      subject && h("span", {}, subject),
      h("small", {}, progress(task)),
    );
    return h(`div.vertex.${tone(task.state)}`, {}, h("svg", { "aria-hidden": "true" }, edges), card);
  });
  const size = { width: `${width + 2 * MARGIN}px`, height: `${height + 2 * MARGIN}px` };
  return h("div.card.wide", {}, h("div.graph", { style: size }, vertices));
}

// One run: its verdict so far, and below that one view of it.

import { download, get, poll, post } from "../api.js";
import { h } from "../dom.js";
import { messageOf, notice } from "../widgets.js";
import { graph } from "./graph.js";
import { logView, spendView } from "./tables.js";
import { summary } from "./summary.js";
import { taskView } from "./task.js";
import { timeline } from "./timeline.js";

const TABS = { graph: "Graph", timeline: "Timeline", spend: "Spend", log: "Log" };

/** The run that was shown last, so that another view of it appears at once. @type {{id: string, news?: News}} */
let known = { id: "" };

/**
 * @param {Visit} visit
 * @param {string} id
 * @param {string} view
 * @param {string} taskName
 */
export async function runPage({ signal, show }, id, view, taskName) {
  if (known.id !== id) known = { id };
  const own = known;
  const path = { spend: `runs/${id}/spending`, tasks: `runs/${id}/tasks/${encodeURI(taskName)}` }[view];
  /** What this view needs beyond the news, and the state of things that it was fetched for. @type {{version?: string, value?: any}} */
  let detail = {};
  let [isAway, problem] = [false, ""];

  /** @param {() => Promise<unknown>} action */
  const attempt = (action) => async () => {
    problem = await action().then(() => "", messageOf);
    draw();
  };
  const cancel = async () => confirm("Cancel this run? What it has done is kept.") && post(`runs/${id}/cancel`, {});

  /** @param {News} news */
  function buttons({ status: { run }, purpose }) {
    const canResume = purpose === "cluster" && !["running", "verified", "planned"].includes(run.state);
    const save = (/** @type {string} */ what) => attempt(() => download(`runs/${id}/${what}`, `${run.id}-${what}.zip`));
    return [
      run.state === "running" && h("button", { onclick: attempt(cancel) }, "Cancel"),
      canResume && h("a.button.primary", { href: `#/runs/${id}/resume` }, "Resume"),
      h(run.state === "verified" ? "button.primary" : "button", { onclick: save("app") }, "Download app"),
      h(
        "button",
        { onclick: save("export"), title: "Settings, plan, log, and every round of every task" },
        "Export run",
      ),
    ];
  }

  /** @param {News} news */
  function body({ status, log }) {
    if (view === "tasks") return taskView(status, taskName, detail.value);
    if (view === "spend") return detail.value && spendView(status.run, detail.value);
    if (view === "timeline") return timeline(status, log);
    return view === "log" ? logView(status.run, log, draw) : graph(status);
  }

  function draw() {
    const { news } = own;
    const away =
      news?.purpose === "cluster"
        ? "The coordinator does not answer. Trying again…"
        : [
            "The process that served this page has ended. ",
            h("code", {}, `factoryctl dashboard ${news?.status.run.id ?? ""}`),
            " opens the run again.",
          ];
    const tabs = Object.entries(TABS).map(([name, label]) =>
      h("a", { href: `#/runs/${id}/${name}`, "aria-current": name === view && "page" }, label),
    );
    show(news?.status.run.name ?? "Run", [
      notice(isAway ? away : problem),
      news && [
        summary(news, !isAway && buttons(news), view !== "tasks"),
        h(
          "nav.tabs",
          { "aria-label": "Views" },
          tabs,
          view === "tasks" && h("span", { "aria-current": "page" }, taskName),
        ),
        h("div", { "data-key": `${view}/${taskName}` }, body(news)),
      ],
    ]);
  }

  async function refreshDetail() {
    if (!own.news || !path) return;
    const { status, log } = own.news;
    const task = status.tasks.find(({ name }) => name === taskName);
    const entries = log.filter((entry) => entry.task === taskName).length;
    const version = JSON.stringify(view === "spend" ? status.run.spend : [entries, task?.state, task?.headway]);
    if (version !== detail.version) detail = { version, value: await get(path, signal) };
  }

  async function step() {
    await refreshDetail();
    draw();
    const log = own.news?.log ?? [];
    /** @type {News} */
    const news = await get(`runs/${id}/from/${log.length}`, signal);
    [own.news, isAway] = [{ ...news, log: log.concat(news.log) }, false];
    draw();
  }

  draw();
  await poll(signal, 100, step, () => {
    isAway = true;
    draw();
  });
}

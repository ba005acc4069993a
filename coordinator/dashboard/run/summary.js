// The head of a run's page: how it stands, and what needs a person.

import { h } from "../dom.js";
import { badge, cost, count, date, duration, taskAddress, tone, words } from "../format.js";
import { output, table } from "../widgets.js";

/**
 * @param {News} news
 * @param {Child} buttons
 * @param {boolean} withProblems
 */
export function summary({ status, purpose }, buttons, withProblems) {
  const { run, waivers, blockers, findings } = status;
  const verdict = words(run.state) + (run.state === "verified" && waivers.length > 0 ? " with waivers" : "");
  const source = run.replay ? `a replay of ${run.model}: no model is called, and every check is real` : run.model;
  const canResume = purpose !== "cluster" && !["running", "verified", "planned"].includes(run.state);
  const banner = h(
    `section.banner.${tone(run.state)}`,
    {},
    h("div.heading", {}, h("h1", {}, h("strong", {}, verdict), " ", run.name), buttons),
    h("p", {}, grounds(status)),
    run.state === "unverified" &&
      status.tasks.at(-1)?.state === "accepted" &&
      h("p", {}, "Checks that passed later leave out whatever is blocked."),
    waivers.map(({ by, subject, reason }) => h("p", {}, `Waived by ${by}: ${subject} (${reason})`)),
    canResume && h("p", {}, "To carry on: ", h("code", {}, `factoryctl resume ${run.id}`)),
    h("p.soft", {}, [run.id, run.stack, date(run.created_at), source].join(" · ")),
  );
  const problems = [
    run.state === "unverified" && blockers.map((blocker) => blockerCard(run, blocker)),
    findings.length > 0 && findingList(findings),
  ];
  return [banner, figures(status), h("div", {}, withProblems && problems)];
}

/** @param {RunStatus} status */
function grounds({ run, tasks }) {
  if (run.state === "verified") return `On a fresh install: ${tasks.at(-1)?.detail}`;
  if (run.state !== "running") return run.reason;
  const [going, waiting] = ["running", "ready"].map((state) => tasks.filter((task) => task.state === state).length);
  return `Tasks at work: ${going}.${waiting ? ` Waiting for a worker: ${waiting}.` : ""}`;
}

/** @param {RunStatus} status */
function figures({ run, millis, millis_left }) {
  const { calls, prompt_tokens, cached_tokens, output_tokens } = run.spend;
  const all = [
    [`${run.tasks_accepted} of ${run.tasks_total}`, "tasks accepted"],
    [duration(millis), millis_left === null ? "elapsed" : `elapsed, about ${duration(millis_left)} left`],
    [cost(run), `${count(calls)} model calls`],
    [count(prompt_tokens), `tokens in, ${count(cached_tokens)} cached`],
    [count(output_tokens), "tokens out"],
  ];
  return h(
    "div.figures",
    {},
    all.map(([figure, label]) => h("p.card", {}, h("b", {}, figure), label)),
  );
}

const row = (/** @type {string} */ term, /** @type {Child} */ content) => [h("dt", {}, term), h("dd", {}, content)];

/**
 * @param {RunSummary} run
 * @param {Blocker} blocker
 */
function blockerCard(run, { task, requirements, failure, holds_up, reproduce }) {
  const rows = [
    requirements.map((text) => row("Requirement", text)),
    failure && row("Fails", [failure.subject, output(failure.detail.trim())]),
    holds_up.length > 0 && row("Holds up", holds_up.join(", ")),
    reproduce && row("Reproduce", h("code", {}, reproduce)),
  ];
  const heading = h("h2", {}, h("a", { href: taskAddress(run.id, task) }, task), " needs a person");
  return h("section.card.blocker.bad", {}, heading, h("dl", {}, rows));
}

/** @param {Finding[]} findings */
function findingList(findings) {
  const blocking = findings.filter((finding) => finding.blocking).length;
  const rows = findings.map((one) => [
    `${one.id} ${one.severity}`,
    [one.claim, h("small", {}, one.place)],
    one.blocking ? h("span.badge.bad", {}, one.state) : badge(one.state),
  ]);
  const title = `Review findings: ${findings.length}, of which ${blocking} keep the gate red`;
  return h("details.findings", {}, h("summary", {}, title), table(["Finding", "Claim", "State"], rows));
}

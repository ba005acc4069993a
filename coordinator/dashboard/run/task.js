// One task, round by round: what the model was asked, what it replied, what that changed and what the checks said.

import { h } from "../dom.js";
import { badge, count, dollars, duration, mark, progress, taskAddress } from "../format.js";
import { empty, output } from "../widgets.js";

/** @type {Record<string, string>} */
const DIFF_LINES = { "+": "span.good", "-": "span.bad", "@": "span.soft" };

/**
 * @param {RunStatus} status
 * @param {string} name
 * @param {TaskDetail | undefined} detail
 */
export function taskView({ run, tasks }, name, detail) {
  const task = tasks.find((other) => other.name === name);
  if (!task || !detail) return null;
  const { rounds, evidence } = detail;
  const needs = task.needs.map((need) => h("a.chip", { href: taskAddress(run.id, need) }, need));
  const head = h(
    "section.card",
    {},
    h("h2", {}, task.name, " ", badge(task.state)),
    h("p", {}, task.detail),
    h("p.soft", {}, [task.worker && `On ${task.worker}`, progress(task)].filter(Boolean).join(" · ")),
    needs.length > 0 && fold("needs", `Needs ${needs.length}`, needs),
  );
  const wasChecked = rounds.some((round) => round.check?.evidence);
  return [
    head,
    rounds.map((round, index) => roundCard(round, index === rounds.length - 1, task.kind === "examine")),
    evidence && !wasChecked && h("section.card", {}, h("h3", {}, "Checks"), checks(evidence, task.kind === "examine")),
    rounds.length === 0 &&
      !evidence &&
      empty(
        task.state === "accepted" ? "It asked no model and ran no check." : "Nothing has been asked or checked yet.",
      ),
  ];
}

/**
 * @param {string} key
 * @param {Child} title
 * @param {Child} content
 */
const fold = (key, title, content, open = false) =>
  h("details", { "data-key": key, open }, h("summary", {}, title), content);

const titled = (/** @type {string} */ title, /** @type {Child[]} */ parts) =>
  parts.length > 0 && h("div", {}, h("h4", {}, title), parts);

/**
 * @param {Round} round
 * @param {boolean} isLast
 * @param {boolean} onStubs
 */
function roundCard({ number, call, diffs, check }, isLast, onStubs) {
  const failures = check?.failures ?? [];
  const verdict = !check
    ? null
    : !check.evidence
      ? h("span.badge.warn", {}, "not applied")
      : badge(failures.length > 0 ? "failed" : "passed");
  const facts = call && [
    `${call.role}, ${call.model}`,
    `${count(call.prompt_tokens)} tokens in, ${count(call.output_tokens)} out`,
    call.millis !== null && duration(call.millis),
    call.cost_microusd !== null && dollars(call.cost_microusd),
  ];
  const exchange = call && [
    h("p.soft", {}, facts?.filter(Boolean).join(" · ")),
    fold("prompt", "Prompt", output(call.prompt)),
    fold("reply", "Reply", output(call.reply), isLast && !check),
  ];
  const changes = Object.entries(diffs ?? {}).map(([path, diff]) => diffOf(path, diff, isLast));
  const wrong = failures.map(({ rule, subject, detail }, index) =>
    fold(
      `${rule} ${subject}`,
      [mark("failed"), subject, " ", h("small", {}, rule)],
      output(detail.trim()),
      isLast && index === 0,
    ),
  );
  const work = [
    titled("Changes", changes),
    titled("What is wrong", wrong),
    titled("Checks", check?.evidence ? [checks(check.evidence, onStubs)] : []),
  ];
  // Round 0 holds two things: the first check, and the diagnosis that comes once the rounds are used up.
  const parts = number === 0 ? [work, titled("A later diagnosis", exchange ?? [])] : [exchange, work];
  return h(
    "section.card",
    { "data-key": number },
    h("h3", {}, number === 0 ? "As it started" : `Round ${number}`, " ", verdict),
    parts,
  );
}

/**
 * @param {string} path
 * @param {string} diff
 * @param {boolean} open
 */
function diffOf(path, diff, open) {
  const lines = diff.trimEnd().split("\n").slice(2);
  const tally = (/** @type {string} */ sign) => `${sign}${lines.filter((line) => line.startsWith(sign)).length}`;
  const title = [path, " ", h("small.good", {}, tally("+")), " ", h("small.bad", {}, tally("-"))];
  return fold(
    path,
    title,
    h(
      "pre.diff",
      { tabindex: 0 },
      lines.map((line) => h(DIFF_LINES[line.charAt(0)] ?? "span", {}, `${line}\n`)),
    ),
    open,
  );
}

/**
 * @param {Evidence} evidence
 * @param {boolean} onStubs New tests run against stubs, where they must fail.
 */
function checks({ tools, tests }, onStubs) {
  const ran = tools.map(({ name, command, exit_code, millis, log }) => {
    const state = exit_code === 0 ? "passed" : onStubs && name === "tests" ? "expected to fail" : "failed";
    const ending = exit_code === null ? "did not finish · " : exit_code === 0 ? "" : `exit ${exit_code} · `;
    const title = [mark(state), name, " ", h("small", {}, ending + duration(millis))];
    return fold(name, title, output(`$ ${command.trim()}\n\n${log}`.trim()));
  });
  const wanted = tests.filter((test) => test.status === (onStubs ? "failed" : "passed")).length;
  const tally = `${wanted} of ${tests.length} tests ${onStubs ? "failed against the stubs, as they must" : "passed"}`;
  const results = tests.map(({ status, name, file }) =>
    h("p.test", {}, mark(onStubs ? `${status} on stubs` : status), name, " ", h("small", {}, file)),
  );
  return h("div.checks", {}, ran, tests.length > 0 && fold("each test", tally, results));
}

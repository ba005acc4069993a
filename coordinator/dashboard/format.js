// Figures, times and states, in words and colours.

import { h } from "./dom.js";

/** @type {Record<string, string>} */
const TONES = {
  verified: "good",
  planned: "good",
  accepted: "good",
  passed: "good",
  running: "live",
  unverified: "bad",
  failed: "bad",
  disputed: "warn",
  out_of_budget: "warn",
  paused: "warn",
  interrupted: "warn",
};

/** @type {Record<string, string>} */
const MARKS = { good: "✓", bad: "✕", warn: "!", live: "●", plain: "○" };

/** @param {string} state */
export const tone = (state) => TONES[state] ?? "plain";

/** @param {string} state */
export const words = (state) => state.replaceAll("_", " ");

/**
 * So that no state is told by its colour alone.
 * @param {string} state
 */
export const mark = (state) =>
  h(`span.mark.${tone(state)}`, { role: "img", "aria-label": words(state) }, MARKS[tone(state)]);

/** @param {string} state */
export const badge = (state) => h(`span.badge.${tone(state)}`, {}, words(state));

/** @param {number} millis */
export function duration(millis) {
  const seconds = Math.round(millis / 1000);
  if (millis < 9950) return `${(millis / 1000).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}

/** @param {number} microusd */
export const dollars = (microusd) => `$${(microusd / 1e6).toFixed(microusd > 0 && microusd < 10_000 ? 4 : 2)}`;

/** @param {RunSummary} run */
export const cost = (run) => (run.replay ? "replay" : dollars(run.spend.cost_microusd));

const NUMBERS = new Intl.NumberFormat();
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} number */
export const count = (number) => NUMBERS.format(number);

/** @param {string} time */
export const clock = (time) => CLOCK.format(new Date(time));

/** @param {string} time */
export const date = (time) => CALENDAR.format(new Date(time));

/**
 * @param {string} run
 * @param {string} task
 */
export const taskAddress = (run, task) => `#/runs/${run}/tasks/${encodeURI(task)}`;

/**
 * What a task is doing, or how it went, in a few words.
 * @param {Task} task
 */
export function progress({ state, headway, millis, started_at }) {
  const { round, tier, is_asking, tests_passed, tests_total } = headway;
  const parts = [
    state === "running" ? (is_asking ? "asking" : "working") : state !== "accepted" && state,
    round > 1 && `round ${round}`,
    tier > 1 && `tier ${tier}`,
    tests_total > 0 && `${tests_passed}/${tests_total}`,
    started_at && state !== "ready" && duration(millis),
  ];
  return parts.filter(Boolean).join(" · ");
}

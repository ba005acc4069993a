// Pieces that several pages share.

import { h } from "./dom.js";

/**
 * @param {string[]} headings One that starts with `>` is of a column of figures.
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const kind = (/** @type {number} */ column) => (headings[column]?.startsWith(">") ? ".figure" : "");
  const head = headings.map((heading, column) => h(`th${kind(column)}`, { scope: "col" }, heading.replace(/^>/, "")));
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, column) => h(`td${kind(column)}`, {}, cell)),
    ),
  );
  return h("div.card.wide", { tabindex: 0 }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

/** @param {Child} content */
export const empty = (content) => h("p.card.empty", {}, content);

/**
 * It is always there, so that what follows keeps its place and a screen reader hears it change.
 * @param {Child} content
 */
export const notice = (content) => h("p.notice.warn", { role: "alert" }, content);

/** @param {string} text */
export const output = (text) => h("pre", { tabindex: 0 }, text);

/**
 * @param {string} label
 * @param {Element} control
 */
export const field = (label, control) => h("label.field", {}, label, control);

/**
 * A form that cannot be sent twice at once, and shows why it was refused.
 * @param {(values: FormData) => Promise<void>} send
 * @param {string} verb
 * @param {Child[]} fields
 */
export function form(send, verb, ...fields) {
  const [problem, button] = [notice(""), h("button.primary", {}, verb)];
  const onsubmit = async (/** @type {SubmitEvent & {target: HTMLFormElement}} */ event) => {
    event.preventDefault();
    button.toggleAttribute("disabled", true);
    try {
      await send(new FormData(event.target));
    } catch (error) {
      problem.textContent = messageOf(error);
    }
    button.toggleAttribute("disabled", false);
  };
  // Its own key, since its handler holds these very elements.
  return h("form.card", { onsubmit, "data-key": Math.random() }, fields, problem, button);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {FormData} values
 * @param {string} name
 */
export function textOf(values, name) {
  const value = values.get(name);
  return typeof value === "string" && value.trim() !== "" ? value : null;
}

/** @param {string} unchanged What an empty field means. */
export const meansFields = (unchanged) => [
  field("Models, cheapest first", h("input", { name: "models", placeholder: unchanged, spellcheck: "false" })),
  field(
    "Budget in dollars",
    h("input", { name: "budget", type: "number", min: 0, step: "any", placeholder: unchanged }),
  ),
];

/** @param {FormData} values */
export function meansOf(values) {
  const budget = textOf(values, "budget");
  return { models: textOf(values, "models")?.match(/[^\s,]+/g) ?? [], budget: budget === null ? null : Number(budget) };
}

// Signing in, submitting a run and resuming one.

import { get, post, signIn } from "../api.js";
import { h } from "../dom.js";
import { field, form, meansFields, meansOf, notice, textOf } from "../widgets.js";

const MAX_FILE_BYTES = 4 << 20;

/** Each with whether `factoryctl` gives it unasked. @type {[string, string, boolean][]} */
const EXTRAS = [
  ["docs", "API docs", true],
  ["diagrams", "Diagrams", true],
  ["devcontainer", "Devcontainer", true],
  ["terraform", "Terraform", false],
  ["cdk", "AWS CDK", false],
];

/**
 * @param {Visit} visit
 * @param {string} problem
 * @param {() => Promise<void>} reopen
 */
export function signInPage({ show }, problem, reopen) {
  const send = async (/** @type {FormData} */ values) => {
    signIn(textOf(values, "token") ?? "");
    void reopen();
  };
  const token = h("input", { name: "token", type: "password", required: true, autofocus: true, autocomplete: "off" });
  const where = ["It is in ", h("code", {}, "user.token"), ", in the coordinator's credentials folder. "];
  const link = [h("code", {}, "factoryctl dashboard"), " prints a link that signs you in."];
  show(
    "Sign in",
    h(
      "div.narrow",
      {},
      h("h1", {}, "Sign in"),
      notice(problem),
      form(send, "Sign in", field("User token", token), h("p.soft", {}, where, link)),
    ),
  );
}

/**
 * The reader heeds a byte order mark, which `File.text` does not.
 * @param {File} file
 */
async function textIn(file) {
  if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is over the limit of 2 MB.`);
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.addEventListener("loadend", resolve);
    reader.readAsText(file);
  });
  const text = reader.result;
  if (typeof text !== "string") throw new Error(`${file.name} cannot be read.`);
  if (text.includes("\0") || text.includes("\uFFFD") || text.startsWith("%PDF-")) {
    throw new Error(`${file.name} is not Markdown or plain text in UTF-8. factoryctl submit reads Word, PDF and HTML.`);
  }
  return text;
}

/**
 * @param {string} type
 * @param {string} name
 * @param {[string, string, boolean]} option
 */
const choice = (type, name, [value, label, checked]) =>
  h("label.choice", {}, h("input", { type, name, value, checked }), label);

/** @param {Visit} visit */
export async function newRunPage({ signal, show }) {
  /** @type {Overview} */
  const { stacks } = await get("runs", signal);
  // Chosen once, so that sending the form again after a lost answer makes no second run.
  const id = Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );
  const send = async (/** @type {FormData} */ values) => {
    const [typed, file] = [textOf(values, "text"), values.get("file")];
    const chosen = file instanceof File && file.name !== "" ? file : null;
    if ((typed === null) === (chosen === null))
      throw new Error("Type the requirements or choose a file, and not both.");
    await post("runs", {
      id,
      text: chosen ? await textIn(chosen) : typed,
      is_brief: values.get("kind") === "brief",
      name: textOf(values, "name"),
      stack: textOf(values, "stack"),
      extras: values.getAll("extras"),
      ...meansOf(values),
    });
    location.hash = `#/runs/${id}`;
  };
  const stackOptions = [
    h("option", { value: "" }, "What the text asks for"),
    stacks.map((name) => h("option", {}, name)),
  ];
  const fields = [
    h(
      "fieldset",
      {},
      h("legend", {}, "Build from"),
      choice("radio", "kind", ["prd", "A PRD", true]),
      choice("radio", "kind", ["brief", "A sentence or two, which the planner expands", false]),
    ),
    field("Requirements", h("textarea", { name: "text", rows: 10 })),
    field(
      "Or a file of Markdown or plain text",
      h("input", { name: "file", type: "file", accept: ".md,.markdown,.txt" }),
    ),
    h(
      "div.columns",
      {},
      field("Name", h("input", { name: "name", placeholder: "The planner chooses" })),
      field("Stack", h("select", { name: "stack" }, stackOptions)),
      meansFields("The coordinator's default"),
    ),
    h(
      "fieldset",
      {},
      h("legend", {}, "Extras"),
      EXTRAS.map((extra) => choice("checkbox", "extras", extra)),
    ),
  ];
  show("New run", h("div.narrow", {}, h("h1", {}, "New run"), form(send, "Submit", fields)));
}

/**
 * @param {Visit} visit
 * @param {string} id
 */
export async function resumePage({ signal, show }, id) {
  /** @type {News} */
  const { status } = await get(`runs/${id}/from/0`, signal);
  const send = async (/** @type {FormData} */ values) => {
    await post(`runs/${id}/resume`, { hint: textOf(values, "hint"), ...meansOf(values) });
    location.hash = `#/runs/${id}`;
  };
  const fields = [
    h("p.soft", {}, "Accepted tasks and finished calls are kept. Blocked tasks are tried again."),
    field("Advice for the models", h("textarea", { name: "hint", rows: 4 })),
    h("div.columns", {}, meansFields("As before")),
  ];
  const heading = h("h1", {}, "Resume ", h("a", { href: `#/runs/${id}` }, status.run.name));
  show("Resume", h("div.narrow", {}, heading, notice(status.run.reason), form(send, "Resume", fields)));
}

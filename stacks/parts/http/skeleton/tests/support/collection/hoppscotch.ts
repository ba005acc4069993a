// Writes a story in Hoppscotch's formats: collection 11, request 17 and environment 2.
import { toPairs, toText } from "../../../contract/lib/fields";
import { isForm, isJson } from "../../../contract/lib/operation";
import openapi from "../../../openapi.json";
import { helpersFor } from "./fresh";
import { Names, sentence } from "./names";
import { leavesOf, mapLeaves, type Path } from "./paths";
import { Fresh, guards, operations, Setting } from "./samples";
import { isUpload, type Step, Variable } from "./scene";
import { described, type Story } from "./story";

const BASE_URL = "http://127.0.0.1:3000";
const NO_AUTH = { authType: "none", authActive: true };

export function toHoppscotch({ chapters, leftOut }: Story) {
  const names = new Names();
  const firstUse = new Map<Variable, Step>();
  for (const step of [...chapters.values()].flat())
    for (const [leaf] of leavesOf(step.input))
      if (leaf instanceof Variable && !firstUse.has(leaf)) firstUse.set(leaf, step);

  const toRequest = (step: Step) => {
    const made = [...firstUse.keys()].filter((variable) => firstUse.get(variable) === step);
    const captured = [...step.captured.values()].filter((variable) => firstUse.has(variable));
    return {
      v: "17",
      name: sentence(step.sample.operation),
      description: asMarkdown(described(step.sample)?.summary ?? ""),
      ...messageOf(step, names),
      preRequestScript: preparation(made, names),
      testScript: assertion(step, captured, names),
      requestVariables: [],
      responses: {},
    };
  };
  const title = openapi.info.title.replaceAll(/[\s\p{Cc}]+/gu, " ");
  const folders = [...chapters].map(([name, steps]) =>
    folder(sentence(name), steps.map(toRequest)),
  );
  const settings = [...firstUse.keys()].filter(({ source }) => source instanceof Setting);
  const secrets = [...new Set(settings.map((variable) => names.of(variable)))];
  const variables = [
    { key: "baseUrl", initialValue: BASE_URL, currentValue: BASE_URL, secret: false },
    ...secrets.map((key) => ({ key, initialValue: "", currentValue: "", secret: true })),
  ];
  return {
    collection: { ...folder(title, []), description: introduction(leftOut, secrets), folders },
    environment: { v: 2, id: "local", name: `${title} (local)`, variables },
  };
}

function folder(name: string, requests: object[]) {
  const inherited = { auth: NO_AUTH, headers: [], variables: [] };
  return { v: 11, name, description: "", ...inherited, requests, folders: [] };
}

function introduction(leftOut: Story["leftOut"], secrets: string[]): string {
  const total = Object.keys(operations).length;
  const lines = [
    `Calls ${total - leftOut.size} of the API's ${total} operations. Run it in order: later requests use the tokens and ids that earlier ones were given. Each run makes data of its own, and leaves it behind.`,
  ];
  if (secrets.length > 0)
    lines.push("", `Give these the values that the app has: \`${secrets.join("`, `")}\`.`);
  if (leftOut.size > 0) lines.push("", "Left out:", "");
  for (const [reason, ids] of Map.groupBy(leftOut.keys(), (id) => leftOut.get(id)))
    lines.push(`- \`${ids.join("`, `")}\`: ${reason}.`);
  return lines.join("\n");
}

function asMarkdown(text: string): string {
  return text.replaceAll(/[\s\p{Cc}]+/gu, " ").replaceAll(/[\\`*_[\]<>|&~]|^[#+=-]/g, "\\$&");
}

function messageOf({ sample, input }: Step, names: Names) {
  const shown = (leaf: unknown) => (leaf instanceof Variable ? `<<${names.of(leaf)}>>` : leaf);
  const { credential, params, query, headers } = mapLeaves(input, shown);
  const inUrl = (value: unknown) =>
    encodeURIComponent(toText(value)).replace(/^%3C%3C(\w+)%3E%3E$/, "<<$1>>");
  const values: Record<string, unknown> = { ...params };
  const path = sample.path.replaceAll(/\{(\w+)\}/g, (_, name) => inUrl(values[name]));
  // The CLI keeps only the last of the parameters that share a name.
  const isList = ([name]: [string, unknown]) => Array.isArray({ ...query }[name]);
  const lists = toPairs(query).filter(isList);
  const search = lists.map(([name, value]) => `${inUrl(name)}=${inUrl(value)}`).join("&");

  const mediaType = sample.contract?.body?.mediaType ?? "application/json";
  const body = bodyOf(input.body, mediaType, shown);
  const named = toPairs(headers);
  if (body.contentType && body.contentType !== mediaType) named.push(["content-type", mediaType]);
  return {
    method: sample.method,
    endpoint: `<<baseUrl>>${path}${search && `?${search}`}`,
    auth: credential ? authOf(sample.contract?.guard ?? "", toText(credential)) : NO_AUTH,
    params: toPairs(query)
      .filter((pair) => !isList(pair))
      .map(entry),
    headers: named.map(entry),
    body,
  };
}

function entry([key, value]: [string, unknown]) {
  return { key, value: toText(value), active: true, description: "" };
}

function authOf(guard: string, token: string) {
  const { header = "", scheme = "" } = guards[guard] ?? {};
  if (`${header} ${scheme}`.toLowerCase() === "authorization bearer")
    return { authType: "bearer", authActive: true, token };
  const value = `${scheme} ${token}`.trimStart();
  return { authType: "api-key", authActive: true, addTo: "HEADERS", key: header, value };
}

function bodyOf(given: unknown, mediaType: string, shown: (leaf: unknown) => unknown) {
  if (given === undefined) return { contentType: null, body: null };
  const body = mapLeaves(given, shown);
  const contentType = isJson(mediaType) ? "application/json" : "text/plain";
  if (typeof body === "string") return { contentType, body };
  if (isUpload(body)) return { contentType, body: body.$file };
  if (!isForm(mediaType)) {
    const isNumber = (leaf: unknown) => leaf instanceof Variable && typeof leaf.value === "number";
    const numbers = leavesOf(given).filter(([leaf]) => isNumber(leaf));
    const unquoted = (text: string, [leaf]: [unknown, Path]) =>
      text.replaceAll(`"${shown(leaf)}"`, `${shown(leaf)}`);
    return { contentType, body: numbers.reduce(unquoted, JSON.stringify(body, null, 2)) };
  }
  const pairs = toPairs(body as object);
  if (mediaType === "multipart/form-data") return { contentType: mediaType, body: pairs.map(part) };
  const lines = pairs.map((pair) => pair.map((one) => JSON.stringify(toText(one))).join(": "));
  return { contentType: mediaType, body: lines.join("\n") };
}

/** Text with a content type is sent as a file. */
function part([key, value]: [string, unknown]) {
  const content = isUpload(value)
    ? { value: value.$file, contentType: value.type }
    : { value: toText(value) };
  return { key, ...content, active: true, isFile: false };
}

function preparation(variables: Variable[], names: Names): string {
  const made = variables.flatMap((variable) =>
    variable.source instanceof Fresh
      ? { name: names.of(variable), expression: variable.source.expression }
      : [],
  );
  const lines = made.map(({ name, expression }) => `pw.env.set("${name}", ${expression});`);
  return [...helpersFor(made.map(({ expression }) => expression)), ...lines].join("\n");
}

function assertion({ answer: { status } }: Step, captured: Variable[], names: Names): string {
  return [
    `pw.test("answers ${status}", () => {`,
    `  pw.expect(pw.response.status).toBe(${status});`,
    "});",
    ...captured.map((one) => `pw.env.set("${names.of(one)}", String(${access(one.path)}));`),
  ].join("\n");
}

function access([side, ...path]: Path): string {
  if (side === "headers")
    return `pw.response.headers.find(({ key }) => key.toLowerCase() === ${JSON.stringify(path[0])}).value`;
  const keys = path.map((key) =>
    /^[A-Za-z_]\w*$/.test(`${key}`) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return `pw.response.body${keys.join("")}`;
}

// Works out where each value in the tests' requests came from.
import type { Guard, Operation } from "../../../contract/lib/operation";
import * as contract from "../../../contract/operations";
import { privateSettings, settings } from "../settings";
import type { Noted, Traffic } from "../traffic";
import { freshDate, freshPassword, freshText, isDate, isImminent, isWritten } from "./fresh";
import { leavesOf, mapLeaves, namesIn, type Path } from "./paths";

export type Input = Noted["input"] & { credential?: unknown };

/** A value that an earlier request sent, or that its answer gave. */
export class Link {
  constructor(
    readonly sample: Sample,
    readonly side: "input" | "answer",
    readonly path: Path,
  ) {}
}

/** A value that a script makes for each run. */
export class Fresh {
  constructor(
    readonly expression: string,
    /** For a date in an app that treats the days of the week differently. */
    readonly onSameWeekday = expression,
  ) {}
}

/** A value that whoever runs the collection supplies. */
export class Setting {
  constructor(readonly name: string) {}
}

/** A test's request, with one of the classes above for each value that cannot be sent again. */
export interface Sample extends Pick<Noted, "operation" | "method" | "path"> {
  input: Input;
  /** Undefined for an aside, which the contract does not have. */
  contract?: Operation;
  links: Link[];
  /** What its test sent before it. */
  earlier: Sample[];
  /** Why no collection can send it. */
  obstacle?: string;
  /** How much less it would suit a reader, or another day, than a plain request. */
  oddness: number;
}

export const operations: Record<string, Operation> = contract.operations;
export const guards: Record<string, Guard | undefined> = contract.guards;

const JWT = /eyJ[\w-]+\.[\w-]+\./;
const IDENTIFYING = /(^id|Id|_id|version|number)s?$/i;
const PASSWORD = /password|passphrase/i;
const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?$/;
const STRAINED = /(.)\1{7}|^\s|\s$|^$|[\0-\x1f<>\\]/u;

type Origins = Map<unknown, Link>;

export function readSamples(lines: string): Sample[] {
  const all: Traffic[] = lines.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
  const asides: Origins = new Map();
  for (const { test, requests } of all) if (!test) read(requests, asides, new Map());
  // Tests finish in any order.
  const tests = all.filter(({ test }) => test).toSorted((a, b) => (a.test! < b.test! ? -1 : 1));
  return tests.flatMap(({ test, requests }) => {
    const samples = read(requests, new Map(), asides, true);
    // A showcase's data is meant to be read.
    if (test?.endsWith("] showcase")) for (const sample of samples) sample.oddness -= 1;
    return samples;
  });
}

function read(requests: Noted[], origins: Origins, asides: Origins, isOfTest = false): Sample[] {
  const samples: Sample[] = [];
  const sent = new Set<unknown>();
  for (const noted of requests) {
    const described = isOfTest ? operations[noted.operation] : undefined;
    const input = withCredential(noted.input, described);
    const sample = explain(noted, input, (value) => origins.get(value) ?? asides.get(value));
    Object.assign(sample, { contract: described, earlier: [...samples] });
    if (described?.webhook) sample.obstacle = "needs a third party's signature";
    if (noted.answer.status >= 300) sample.obstacle = "redirects, and the CLI would follow";
    // A test's first call is its ordinary one.
    if (samples.some(({ operation }) => operation === sample.operation)) sample.oddness += 1.5;
    samples.push(sample);

    for (const [value, path] of leavesOf(input)) {
      if (typeof value !== "string") continue;
      sent.add(value);
      const isOwn = isPassword(path) || (!isDate(value) && freshText(value));
      if (isOwn && !origins.has(value) && !asides.has(value))
        origins.set(value, new Link(sample, "input", path));
    }
    const { body, headers } = noted.answer;
    for (const [value, path] of leavesOf({ body, headers })) {
      if (origins.has(value) || sent.has(value) || asides.has(value)) continue;
      const isGiven = typeof value === "string" ? !isWritten(value) : identifies(value, path);
      if (isGiven) origins.set(value, new Link(sample, "answer", path));
    }
  }
  return samples;
}

/** Takes out the credential that the operation asks for. Any other would be ignored. */
function withCredential({ headers, ...rest }: Noted["input"], operation?: Operation): Input {
  const others: Record<string, unknown> = { ...headers };
  const own = guards[operation?.guard ?? ""];
  const presented = own && (others[own.header.toLowerCase()] as string | undefined);
  for (const guard of Object.values(guards)) delete others[guard?.header.toLowerCase() ?? ""];
  const credential = own?.scheme ? presented?.slice(own.scheme.length + 1) : presented;
  return { credential, headers: others, ...rest };
}

function explain(noted: Noted, given: Input, find: (value: unknown) => Link | undefined): Sample {
  const { operation, method, path, sentAt } = noted;
  const sample: Sample = { operation, method, path, input: {}, links: [], earlier: [], oddness: 0 };
  const made = new Map<string, Fresh | undefined>();

  sample.input = mapLeaves(given, (value, at) => {
    if (typeof value !== "string" && !identifies(value, at)) return value;
    const setting = privateSettings.find((name) => settingOf(name) === value);
    if (setting) {
      sample.oddness += 10;
      return new Setting(setting);
    }
    const link = find(value);
    // Two accounts may share a password without one depending on the other.
    if (link && (!isPassword(at) || sharesMore(given, link, find))) {
      sample.links.push(link);
      return link;
    }
    if (typeof value !== "string") return value;
    sample.obstacle ??= obstacleIn(value, at);
    sample.oddness += (isImminent(value, sentAt) ? 5 : 0) + (STRAINED.test(value) ? 2 : 0);
    if (!made.has(value)) made.set(value, freshen(value, at, sentAt));
    return made.get(value) ?? value;
  });
  if (weekdaysIn(sample) % 7 > 0) sample.oddness += 5;
  return sample;
}

function freshen(text: string, path: Path, sentAt: number): Fresh | undefined {
  const [expression, onSameWeekday] = isDate(text)
    ? [freshDate(text, sentAt, false), freshDate(text, sentAt, true)]
    : [isPassword(path) ? freshPassword(text) : freshText(text)];
  return expression ? new Fresh(expression, onSameWeekday) : undefined;
}

/** How many days of the week it names, as opening hours would. */
export function weekdaysIn({ input }: Sample): number {
  const words = leavesOf(input.body).flatMap(([leaf, path]) => [leaf, ...path]);
  const days = words.flatMap((word) => WEEKDAY.exec(String(word).toLowerCase())?.[1] ?? []);
  return new Set(days).size;
}

/** Whether a request has more than a password from the request that a link leads to. */
function sharesMore(input: Input, { sample }: Link, find: (value: unknown) => Link | undefined) {
  return leavesOf(input).some(([value, at]) => !isPassword(at) && find(value)?.sample === sample);
}

function obstacleIn(text: string, path: Path): string | undefined {
  if (JWT.test(text) || path[0] === "credential")
    return "needs a token or key that comes from outside the API";
  const secrets = privateSettings.map(settingOf).filter((value) => typeof value === "string");
  if (secrets.some((secret) => secret.length > 5 && text.includes(secret)))
    return "needs a value made from a secret";
  if (text.includes("<<") || !text.isWellFormed()) return "has text that Hoppscotch would alter";
  return undefined;
}

function settingOf(name: string): unknown {
  return (settings as Record<string, unknown>)[name];
}

function isPassword(path: Path): boolean {
  return PASSWORD.test(namesIn(path).at(-1) ?? "");
}

/** Any other number may be equal to an earlier one by chance. */
function identifies(value: unknown, path: Path): boolean {
  const isKey = path[0] === "params" || IDENTIFYING.test(namesIn(path).at(-1) ?? "");
  return typeof value === "number" && isKey;
}

// Sends samples from different tests as if one test had made them all, about the same things.
import { isRecord } from "../../../contract/lib/conform";
import { settings } from "../settings";
import type { Upload } from "../traffic";
import { inTurns } from "../transport";
import { evaluate, testsPickWeekdays } from "./fresh";
import { leavesOf, mapLeaves, type Path, valueAt } from "./paths";
import { Fresh, guards, type Input, Link, type Sample, Setting, weekdaysIn } from "./samples";

const ANSWER_MS = 5000;
const transport = inTurns();

/** One of Hoppscotch's variables, with the value that it had here. */
export class Variable {
  constructor(
    readonly value: unknown,
    readonly source: Fresh | Setting | Step,
    /** Where a step's answer has it, or else where it was first sent. */
    readonly path: Path,
  ) {}
}

/** A request that the app accepted. Its input has variables in it. */
export interface Step {
  sample: Sample;
  input: Input;
  answer: { status: number; headers: object; body: unknown };
  /** What later steps took from the answer, by path. */
  captured: Map<string, Variable>;
}

/** The part that each sample plays, such as "the second POST /users". In the order to send them. */
export type Roles = Map<Sample, string>;

export function rolesOf(samples: Iterable<Sample>): Roles {
  const [roles, counts]: [Roles, Map<string, number>] = [new Map(), new Map()];
  const cast = (sample: Sample) => {
    if (roles.has(sample)) return;
    for (const link of sample.links) cast(link.sample);
    const route = `${sample.method} ${sample.path}`;
    counts.set(route, (counts.get(route) ?? 0) + 1);
    roles.set(sample, `${route} ${counts.get(route)}`);
  };
  for (const sample of samples) cast(sample);
  return roles;
}

/** A sample and all that its values rest on. */
export function ancestryOf(target: Sample): Roles {
  const needed = rolesOf([target]);
  return rolesOf([...target.earlier.filter((sample) => needed.has(sample)), target]);
}

export class Scene {
  constructor(private readonly cast = new Map<string, Step>()) {}

  /** The same scene, in which what `target`'s path names has yet to be made. */
  without(target: Sample, roles: Roles): Scene {
    const named = leavesOf(target.input.params).map(([leaf]) => leaf);
    const parts = named.map((leaf) => leaf instanceof Link && roles.get(leaf.sample));
    return new Scene(new Map([...this.cast].filter(([role]) => !parts.includes(role))));
  }

  /** What must be sent to reach `target`, given the parts that have been played. */
  missing(target: Sample, roles: Roles): Sample[] {
    const wanted = new Set([target]);
    for (const { links } of wanted)
      for (const { sample } of links) if (!this.cast.has(roles.get(sample)!)) wanted.add(sample);
    return [...roles.keys()].filter((sample) => wanted.has(sample));
  }

  /** Stops at the first that is refused. Gives the steps that were accepted, and any refusal. */
  async play(samples: Sample[], roles: Roles): Promise<{ steps: Step[]; refusal?: string }> {
    const steps: Step[] = [];
    for (const sample of samples) {
      const step = await this.send(sample, roles).catch(() => "no answer");
      if (typeof step === "string") return { steps, refusal: step };
      steps.push(step);
      if (!this.cast.has(roles.get(sample)!)) this.cast.set(roles.get(sample)!, step);
    }
    return { steps };
  }

  private async send(sample: Sample, roles: Roles): Promise<Step | string> {
    const input = this.bind(sample, roles);
    if (!input) return "a value was missing";
    const { credential, ...values } = mapLeaves(input, (leaf) =>
      leaf instanceof Variable ? leaf.value : leaf,
    );
    const { operation: id, method, path, contract } = sample;
    const headers: Record<string, unknown> = { ...values.headers };
    const guard = guards[contract?.guard ?? ""];
    if (guard && credential)
      headers[guard.header] = `${guard.scheme ?? ""} ${credential}`.trimStart();
    const endpoint = contract && { id, operation: contract };
    const call = { ...values, method, path, endpoint, headers, body: withFiles(values.body) };

    const { status, ...answer } = await transport(call, AbortSignal.timeout(ANSWER_MS));
    if (status >= 300) return `status ${status}`;
    const kept = { status, headers: answer.headers.toJSON(), body: answer.body };
    return { sample, input, answer: kept, captured: new Map() };
  }

  /** Undefined if a step that stands in for one of the sample's own lacks a value. */
  private bind(sample: Sample, roles: Roles): Input | undefined {
    const made = new Map<Fresh, Variable>();
    let isWhole = true;
    const resolve = (leaf: unknown, path: Path): unknown => {
      if (leaf instanceof Setting) return new Variable(valueAt(settings, [leaf.name]), leaf, path);
      if (leaf instanceof Fresh) {
        const fresh = this.keepsWeekdays() ? new Fresh(leaf.onSameWeekday) : leaf;
        if (!made.has(leaf)) made.set(leaf, new Variable(evaluate(fresh.expression), fresh, path));
        return made.get(leaf);
      }
      if (!(leaf instanceof Link)) return leaf;
      const found = follow(leaf, this.cast.get(roles.get(leaf.sample)!)!);
      if (leaf.side === "input")
        return found ?? resolve(valueAt(leaf.sample.input, leaf.path), path);
      isWhole &&= found !== undefined;
      return found;
    };
    const input = mapLeaves(sample.input, resolve);
    return isWhole ? input : undefined;
  }

  /** Keeping a date's weekday moves it by days, so it is not done where all seven are open. */
  private keepsWeekdays(): boolean {
    const named = [...this.cast.values()].map(({ sample }) => weekdaysIn(sample)).filter(Boolean);
    return named.length > 0 ? named.some((count) => count < 7) : testsPickWeekdays;
  }
}

function follow({ side, path }: Link, step: Step): unknown {
  const [value, key] = [valueAt(step[side], path), JSON.stringify(path)];
  if (side === "input") return value;
  // Hoppscotch puts a value into JSON as it is.
  const isSafe =
    typeof value === "string" && (path[0] === "headers" || !/["\\\0-\x1f]/.test(value));
  if (!isSafe && typeof value !== "number") return undefined;
  if (!step.captured.has(key)) step.captured.set(key, new Variable(value, step, path));
  return step.captured.get(key);
}

export function isUpload(value: unknown): value is Upload {
  return isRecord(value) && "$file" in value;
}

/** Hoppscotch names a file after its field. */
function withFiles(body: unknown): unknown {
  if (isUpload(body)) return body.$file;
  if (!isRecord(body)) return body;
  const fields = Object.entries(body).map(([name, value]) => {
    const convert = (one: unknown) =>
      isUpload(one) ? new File([one.$file], name, { type: one.type }) : one;
    return [name, Array.isArray(value) ? value.map(convert) : convert(value)];
  });
  return Object.fromEntries(fields);
}

// Finds a short run of requests that calls each operation once, by trying them on the app.
import { health } from "../../../contract/conventions";
import openapi from "../../../openapi.json";
import { leavesOf, valueAt } from "./paths";
import { operations, type Sample } from "./samples";
import { ancestryOf, type Roles, rolesOf, Scene, type Step } from "./scene";

export interface Story {
  /** By folder, in order. */
  chapters: Map<string, Step[]>;
  /** Why each operation that it lacks is left out. */
  leftOut: Map<string, string>;
}

interface Attempt {
  samples: Sample[];
  roles: Roles;
}

const SCENES_TRIED = 3;
const ATTEMPTS_IN_A_SCENE = 2;
const NEW_SCENES_TRIED = 3;
const LONGEST_LEAD_UP = 20;
const FULL_INPUT = 8;

/** What the OpenAPI document says of an operation. */
export function described({ method, path }: Pick<Sample, "method" | "path">) {
  const found = valueAt(openapi.paths, [path, method.toLowerCase()]);
  return found as { summary: string; tags?: string[] } | undefined;
}

export async function tellStory(samples: Sample[]): Promise<Story> {
  const scenes = [new Scene()];
  const probe = { operation: "checkHealth", method: "GET", path: health.path, input: {} };
  const first = { ...probe, links: [], earlier: [], oddness: 0 };
  const { steps, refusal } = await scenes[0].play([first], rolesOf([first]));
  if (refusal) throw new Error(`the health check gave ${refusal}`);

  const story: Story = { chapters: new Map([["Health", steps]]), leftOut: new Map() };
  const called = new Set<string>();
  const byOperation = Map.groupBy(samples, ({ operation }) => operation);
  for (const [title, ids] of chapters()) {
    const told: Step[] = [];
    for (const id of ids) {
      if (called.has(id)) continue;
      const reason = await reach(byOperation.get(id) ?? [], scenes, told);
      if (reason) story.leftOut.set(id, reason);
      for (const { sample } of told) if (sample.contract) called.add(sample.operation);
    }
    if (told.length > 0) story.chapters.set(title, told);
  }
  for (const id of called) story.leftOut.delete(id);
  return story;
}

/** A slice's things are made before they are used, and all are deleted last, the newest first. */
function chapters(): [string, string[]][] {
  const ids = Object.keys(operations);
  const deletes = (id: string) => operations[id].method === "DELETE";
  const creates = (id: string) => Number(operations[id].statuses.includes(201));
  const bySlice = Map.groupBy(
    ids.filter((id) => !deletes(id)),
    (id) => described(operations[id])?.tags?.[0] ?? "",
  );
  const slices = [...bySlice].map(([slice, own]): [string, string[]] => [
    slice,
    own.toSorted((a, b) => creates(b) - creates(a)),
  ]);
  return [...slices, ["Clean up", ids.filter(deletes).toReversed()]];
}

/** Adds to `told` the steps that lead to one of the samples, or says why there are none. */
async function reach(samples: Sample[], scenes: Scene[], told: Step[]) {
  const ancestries = samples.map((target) => ({ target, roles: ancestryOf(target) }));
  const usable = ancestries.filter(({ roles }) => !obstacleAmong(roles));
  if (usable.length === 0)
    return ancestries[0] ? obstacleAmong(ancestries[0].roles) : "no test has a request to borrow";

  // What was accepted stays even if the rest was not, since it may have changed what the scene has.
  const options = scenes.toReversed().map((scene) => {
    const all = usable.map(({ target, roles }) => ({
      samples: scene.missing(target, roles),
      roles,
    }));
    return { scene, attempts: best(all, ATTEMPTS_IN_A_SCENE) };
  });
  options.sort((a, b) => a.attempts[0].samples.length - b.attempts[0].samples.length);
  let last: string | undefined;
  for (const { scene, attempts } of options.slice(0, SCENES_TRIED)) {
    for (const { samples: planned, roles } of attempts) {
      const { steps, refusal } = await scene.play(scene.missing(planned.at(-1)!, roles), roles);
      told.push(...steps);
      if (!refusal) return undefined;
      last = refusal;
    }
  }

  // It needs a state that no scene is in: first a new subject, then all that its test wrote.
  const [{ scene: nearest, attempts }] = options;
  const recast = attempts.map(({ samples: planned, roles }) => {
    const scene = nearest.without(planned.at(-1)!, roles);
    return { scene, samples: scene.missing(planned.at(-1)!, roles), roles };
  });
  const whole = usable.map(({ target }) => withLeadUp(target));
  const short = whole.filter(({ samples: { length } }) => length <= LONGEST_LEAD_UP);
  const anew = best(short, NEW_SCENES_TRIED).map((attempt) => ({ scene: new Scene(), ...attempt }));
  for (const { scene, samples: planned, roles } of [...recast, ...anew]) {
    const { steps, refusal } = await scene.play(planned, roles);
    last = refusal;
    if (refusal) continue;
    scenes.push(scene);
    told.push(...steps);
    return undefined;
  }
  return `got ${last} without its test's fakes, waits and data`;
}

function withLeadUp(target: Sample): Attempt {
  const counts = (sample: Sample) => sample.method !== "GET" && !obstacleAmong(rolesOf([sample]));
  const roles = rolesOf([...target.earlier.filter(counts), target]);
  return { samples: [...roles.keys()], roles };
}

function obstacleAmong(roles: Roles): string | undefined {
  return [...roles.keys()].findLast(({ obstacle }) => obstacle)?.obstacle;
}

/** The shortest and plainest, and among those the fullest. No two are from one test. */
function best(attempts: Attempt[], count: number): Attempt[] {
  const cost = ({ samples }: Attempt) => {
    const fields = Math.min(leavesOf(samples.at(-1)?.input).length, FULL_INPUT);
    return samples.reduce((sum, { oddness }) => sum + 3 + oddness, -fields / (FULL_INPUT + 1));
  };
  const ranked = attempts.map((attempt) => ({ attempt, cost: cost(attempt) }));
  const byTest = Map.groupBy(
    ranked.toSorted((a, b) => a.cost - b.cost).map(({ attempt }) => attempt),
    ({ samples }) => samples.at(-1)?.earlier[0] ?? samples.at(-1),
  );
  return [...byTest.values()].map(([first]) => first).slice(0, count);
}

// Saves what some reads answer, and asks again once the app has been killed and started anew.
// Only the status and the test's own data are compared: clocks and counters may move.
import { findViolation } from "../contract";
import { type Endpoint, endpoints } from "../endpoints";
import { scripts } from "../fakes/scripts";
import { clip } from "../trace";
import { type Answer, type Call, describeAnswer } from "../transport";
import { strings } from "../values";
import { expiry } from "./expiry";
import { finding, type Prober } from "./prober";
import { type Sighting, sightings, stage, type Stage } from "./staging";

export interface Snapshot {
  operation: string;
  /** The acceptance test that was replayed to reach it. */
  test: { file: string; name: string };
  call: Omit<Call, "endpoint">;
  status: number;
  response: string;
  body: unknown;
  /** Ids and values of the test's own that the response holds. */
  marks: string[];
  /** When a token or a hold that it rests on may lapse. */
  expiresAt: number;
}

interface State {
  snapshots: Snapshot[];
  /** A read may pass on what a test told a fake to answer. */
  scripts: typeof scripts;
}

const TESTS_BORROWED = 3;
const READS = 4;
const MOST_MARKS = 50;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT/;
/** The earlier reads may have used up a quota. */
const EXCUSED = new Set([410, 429, 501]);

export async function saveSnapshots(file: string, prober: Prober): Promise<void> {
  const snapshots = await takeSnapshots(prober);
  if (prober.obstacle) throw new Error(`Nothing could be saved to compare. ${prober.obstacle}`);
  await Bun.write(file, JSON.stringify({ snapshots, scripts } satisfies State));
}

async function takeSnapshots(prober: Prober): Promise<Snapshot[]> {
  const reads = endpoints.filter(({ operation }) => operation.method === "GET").map(sightings);
  const subjects: { sighting: Sighting; staged: Stage; answers: Answer[] }[] = [];
  // All writing comes first, since it changes shared lists. Half the time is kept for reading.
  const reserve = prober.remainingMs / 2;
  for (let choice = 0; choice < TESTS_BORROWED; choice++) {
    for (const sighting of reads.flatMap((all) => all.slice(choice, choice + 1))) {
      const staged = prober.remainingMs > reserve && (await stage(sighting, prober));
      if (staged) subjects.push({ sighting, staged, answers: [] });
    }
  }
  for (let read = 0; read < READS; read++) {
    for (const { staged, answers } of subjects) {
      const answer = await prober.send(staged.call, "Before a restart");
      if (answer) answers.push(answer);
    }
  }

  return subjects.flatMap(({ sighting, staged, answers }) => {
    const [first] = answers;
    const isStable = answers.filter(({ status }) => status === first.status).length === READS;
    if (!isStable || first.status >= 400) return [];
    const marks = ownValues(sighting, staged).filter((value) =>
      answers.every(({ text }) => text.includes(value)),
    );
    const { endpoint, ...call } = staged.call;
    return {
      operation: sighting.endpoint.id,
      test: { file: sighting.recording.file, name: sighting.recording.name },
      call,
      status: first.status,
      response: describeAnswer(first),
      body: first.body,
      marks: marks.slice(0, MOST_MARKS),
      expiresAt: expiry([
        ...staged.history,
        { call: staged.call, sentAt: Date.now(), answer: first },
      ]),
    };
  });
}

/** What the replay wrote, and what it was told that the test's first run was not. */
function ownValues({ recording }: Sighting, { history }: Stage): string[] {
  const firstRun = new Set(recording.exchanges.flatMap(({ answer }) => strings(answer?.body)));
  const values = history
    .filter(({ call }) => call.method !== "GET")
    .flatMap(({ call, answer }) => [
      ...strings(call.body),
      ...strings(answer?.body).filter((value) => !firstRun.has(value)),
    ]);
  return [...new Set(values)].filter((value) => value.length > 3 && !TIMESTAMP.test(value));
}

export async function loadSnapshots(endpoint: Endpoint): Promise<Snapshot[]> {
  const file = process.env.STATE_FILE;
  if (!file) throw new Error("set STATE_FILE, as for the tests that ran before the restart");
  const { snapshots, scripts: saved }: State = await Bun.file(file).json();
  if (scripts.length === 0) scripts.push(...saved);
  return snapshots.filter(({ operation }) => operation === endpoint.id);
}

/** Whether the answer may differ for a reason that is no fault. */
export function isExcused({ expiresAt }: Snapshot, { status }: Answer): boolean {
  return EXCUSED.has(status) || Date.now() >= expiresAt;
}

export async function* checkSnapshots(endpoint: Endpoint, prober: Prober): AsyncGenerator<string> {
  for (const snapshot of await loadSnapshots(endpoint)) {
    const call = { ...snapshot.call, endpoint };
    const answer = await prober.send(call, "After a restart");
    if (!answer || isExcused(snapshot, answer)) continue;
    const lost = snapshot.marks.find((mark) => !answer.text.includes(mark));
    const problem =
      answer.status === snapshot.status
        ? (findViolation(endpoint.operation, answer) ?? (lost && `${clip(lost, 80)} is gone`))
        : "the status changed";
    if (!problem) continue;
    const advice = "Data, and the keys that sign credentials, must outlive the process.";
    const found = finding(`After a restart, ${problem}. ${advice}`, call, answer);
    return yield `${found}\nBefore, with the same credential: ${snapshot.response}`;
  }
}

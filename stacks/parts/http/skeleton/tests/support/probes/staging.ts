// Replays an acceptance test up to one of its requests, and hands that request over unsent.
import { connectBackend } from "../backend";
import type { Endpoint } from "../endpoints";
import { type Exchange, recorded, type Recording, recordings, succeeded } from "../recordings";
import { Trace } from "../trace";
import type { Call } from "../transport";
import { leaves } from "../values";
import type { Prober } from "./prober";

/** A request that succeeded when its test first ran. */
export interface Sighting {
  recording: Recording;
  endpoint: Endpoint;
  /** How many calls of the same operation the test made before it. */
  ordinal: number;
}

export interface Stage {
  /** Valid, signed in, and about data that nothing else uses. */
  call: Call;
  history: Exchange[];
}

const PAUSE_MS = 500;
const CANDIDATES = 6;

/** The best of each test: no pause or race before it, the fullest input, the shortest lead-up. */
export function sightings(endpoint: Endpoint): Sighting[] {
  const ranked = recordings
    .flatMap((recording) =>
      recording.exchanges
        .filter(({ call }) => isCallOf(endpoint, call))
        .flatMap((exchange, ordinal) => {
          if (!succeeded(exchange)) return [];
          const before = recording.exchanges.slice(0, recording.exchanges.indexOf(exchange));
          const { query, body } = exchange.call;
          const fields = Object.keys({ ...query }).length + Math.min(leaves(body).length, 20);
          const paused = [...before, exchange].some(followsPause);
          const rank = [Number(paused), Math.min(ordinal, 1), -fields, before.length];
          return [{ recording, endpoint, ordinal, rank }];
        }),
    )
    .toSorted((a, b) => a.rank.map((key, at) => key - b.rank[at]).find(Boolean) ?? 0);
  const byTest = Map.groupBy(ranked, ({ recording }) => recording);
  return [...byTest.values()].map(([best]) => best).slice(0, CANDIDATES);
}

/** Undefined when the test does not get that far again, which is no fault of the operation. */
export async function stage(sighting: Sighting, prober: Prober): Promise<Stage | undefined> {
  const { recording, endpoint, ordinal } = sighting;
  const halt = await halter(recording);
  const reached = Promise.withResolvers<Call | undefined>();
  const history: Exchange[] = [];
  const sent: Promise<unknown>[] = [];
  let [calls, isOver] = [0, false];
  const end = (call?: Call) => {
    isOver = true;
    reached.resolve(call);
  };

  const forward = recorded(async (call) => {
    const sending = prober.send(call, `Replaying "${recording.name}"`);
    sent.push(sending);
    const answer = await sending;
    if (!answer) end();
    return answer ?? halt();
  }, history);
  const backend = connectBackend(new Trace(recording.name), (call) => {
    if (isCallOf(endpoint, call) && calls++ === ordinal) end(call);
    return isOver ? halt() : forward(call);
  });

  const timer = setTimeout(end, prober.remainingMs);
  void Promise.allSettled([Promise.try(recording.body, backend)]).then(() => end());
  const call = await reached.promise;
  clearTimeout(timer);
  await Promise.all(sent);
  return call && { call, history };
}

/** Raw requests are left out: they have no parameters to tell apart. */
function isCallOf(endpoint: Endpoint, call: Call): boolean {
  return call.endpoint === endpoint && call.params !== undefined;
}

function followsPause({ sentAt }: Exchange, position: number, exchanges: Exchange[]): boolean {
  return position > 0 && sentAt - (exchanges[position - 1].answeredAt ?? sentAt) > PAUSE_MS;
}

/**
 * A replay is stopped by never answering it, because Bun fails the running test on any rejection
 * that is not awaited. But `expect(…).rejects` blocks Bun until its promise settles.
 */
async function halter({ file }: Recording): Promise<() => Promise<never>> {
  if (!/\.(?:rejects|resolves)\b/.test(await Bun.file(file).text()))
    return () => new Promise(() => {});
  return () => Promise.reject(new Error("the replay is over"));
}

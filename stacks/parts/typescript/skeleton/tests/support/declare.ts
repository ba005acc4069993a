// Declares traced tests. Every kind of test that an examiner writes is built on these.
import { test } from "bun:test";
import { isPreview } from "./demo";
import { Trace } from "./trace";

export type Run = (trace: Trace) => Promise<unknown>;

export interface Options {
  timeoutMs?: number;
  /** The test waits for a turn in here, and its time starts when `start` is called. */
  schedule?: (start: () => Promise<void>) => Promise<void>;
}

const TIMEOUT_MS = 30_000;
const LONGEST_MS = 180_000;
const WATCH_MS = 250;
/** Never reached: Bun's own timeout would end a test without a trace. */
const RUNNER_TIMEOUT_MS = 600_000;

/** Filled only in a preview, which runs these itself. */
export const showcases: { name: string; run: Run }[] = [];

export function testName(requirements: string, title: string): string {
  return `[${requirements}] ${title}`;
}

/** Declares a test of the given requirements, such as "R3 R4". It runs alongside the others. */
export function declareTest(requirements: string, title: string, run: Run, options: Options = {}) {
  if (isPreview) return;
  const { timeoutMs = TIMEOUT_MS, schedule = (start) => start() } = options;
  const trace = new Trace(testName(requirements, title));
  const start = () => withinTime(timeoutMs, () => run(trace));
  test.concurrent(trace.test, () => trace.record(() => schedule(start)), RUNNER_TIMEOUT_MS);
}

/** Declares a test that makes realistic data, which a preview runs to fill the demo account. */
export function declareShowcase(requirements: string, run: Run, options?: Options) {
  if (isPreview) showcases.push({ name: testName(requirements, "showcase"), run });
  else declareTest(requirements, "showcase", run, options);
}

let lastAnswerAt = 0;

/** A busy machine is no fault of the app's, so tests are given longer while it keeps answering. */
export function noteAnswer(): void {
  lastAnswerAt = performance.now();
}

async function withinTime(limitMs: number, work: () => Promise<unknown>): Promise<void> {
  const [deadline, began] = [Promise.withResolvers<never>(), performance.now()];
  const watch = setInterval(() => {
    const now = performance.now();
    if (now - Math.max(began, lastAnswerAt) > limitMs) {
      deadline.reject(new Error(`timed out after ${limitMs} ms with no answer`));
    } else if (now - began > Math.max(limitMs, LONGEST_MS)) {
      deadline.reject(new Error(`timed out after ${Math.round(now - began)} ms`));
    }
  }, WATCH_MS);
  try {
    await Promise.race([work(), deadline.promise]);
  } finally {
    clearInterval(watch);
  }
}

// Sends the probes' requests, within a time budget and only while the app answers.
import { health } from "../../../contract/conventions";
import {
  type Answer,
  type Call,
  describeAnswer,
  describeCall,
  instances,
  inTurns,
} from "../transport";

const ANSWER_MS = 10_000;
const RECOVERY_MS = 250;
const REQUEST_SHOWN = 500;

export class Prober {
  /** The request that the app last failed to answer. That probe sends nothing after it. */
  outage?: string;
  private deadline = Number.POSITIVE_INFINITY;
  private readonly transport = inTurns();

  /** Gives the next probe its time, if the app is answering. */
  async begin(budgetMs: number): Promise<void> {
    // An app that has hung once is not given long to show that it is back.
    const isUp = await ping(this.outage ? RECOVERY_MS : ANSWER_MS);
    this.outage = isUp ? undefined : "The app had stopped answering before this probe began.";
    this.deadline = Date.now() + budgetMs;
  }

  /** Why probing cannot go on, if it cannot. */
  get obstacle(): string | undefined {
    return this.isOpen ? undefined : (this.outage ?? "The app was too slow to be probed.");
  }

  get remainingMs(): number {
    return Math.max(0, this.deadline - Date.now());
  }

  get isOpen(): boolean {
    return !this.outage && this.remainingMs > 0;
  }

  /** Undefined when probing is over. */
  async send(call: Call, purpose: string): Promise<Answer | undefined> {
    if (!this.isOpen) return undefined;
    try {
      return await this.transport(call, AbortSignal.timeout(ANSWER_MS));
    } catch (error) {
      this.outage ??= finding(
        `${purpose}: the app hung or dropped the connection (${error})`,
        call,
      );
      return undefined;
    }
  }
}

async function ping(limitMs: number): Promise<boolean> {
  const signal = AbortSignal.timeout(limitMs);
  const pings = instances().map(async (url) => fetch(url + health.path, { signal }));
  return (await Promise.allSettled(pings)).every(({ status }) => status === "fulfilled");
}

export function finding(problem: string, call: Call, answer?: Answer): string {
  const response = answer ? describeAnswer(answer) : "no answer";
  return `${problem}\n> ${describeCall(call, REQUEST_SHOWN)} -> ${response}`;
}

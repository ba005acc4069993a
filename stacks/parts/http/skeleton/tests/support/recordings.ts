// Each acceptance test's body and traffic, which the probes borrow to reach an operation.
import type { Backend } from "./backend";
import { type Answer, type Call, inTurns, type Transport } from "./transport";

export type Body = (backend: Backend) => Promise<unknown>;

export interface Exchange {
  call: Call;
  sentAt: number;
  answer?: Answer;
  answeredAt?: number;
}

export interface Recording {
  name: string;
  file: string;
  body: Body;
  /** In the order sent. */
  exchanges: Exchange[];
}

export const recordings: Recording[] = [];

/** Gives the transport that the test must use, and the list that this fills. */
export function remember(name: string, body: Body) {
  const exchanges: Exchange[] = [];
  recordings.push({ name, file: Bun.main, body, exchanges });
  return { transport: recorded(inTurns(), exchanges), exchanges };
}

export function recorded(transport: Transport, exchanges: Exchange[]): Transport {
  return async (call) => {
    const exchange: Exchange = { call, sentAt: Date.now() };
    exchanges.push(exchange);
    exchange.answer = await transport(call);
    exchange.answeredAt = Date.now();
    return exchange.answer;
  };
}

export function succeeded({ answer }: Exchange): boolean {
  return answer !== undefined && answer.status < 400;
}

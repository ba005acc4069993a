// What a test is given to reach the server, and the services that the server calls.
import { type Api, createApi } from "./client";
import { createFakes, type Fakes } from "./fakes";
import type { Trace } from "./trace";
import { inTurns, type Transport } from "./transport";

export interface Backend {
  api: Api;
  fakes: Fakes;
}

export function connectBackend(trace: Trace, transport: Transport = inTurns()): Backend {
  return { api: createApi(trace, transport), fakes: createFakes(trace) };
}

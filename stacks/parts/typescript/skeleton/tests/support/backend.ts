// What a test is given to reach the server. This app has none.
import type { Trace } from "./trace";

export type Backend = object;

export function connectBackend(_trace: Trace): Backend {
  return {};
}

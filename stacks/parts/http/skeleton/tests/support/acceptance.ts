// Tests that use only the API. The probes may replay them.
import { type Backend, connectBackend } from "./backend";
import type { Api } from "./client";
import { declareShowcase, declareTest, type Run, testName } from "./declare";
import { type Demo, demoAccount } from "./demo";
import type { Fakes } from "./fakes";
import { type Body, remember } from "./recordings";
import { noteTest } from "./traffic";

/** Declares a test of the given requirements, such as "R3 R4". It runs alongside the others. */
export function acceptance(
  requirements: string,
  title: string,
  body: (api: Api, fakes: Fakes) => Promise<unknown>,
): void {
  const run = replayable(testName(requirements, title), ({ api, fakes }) => body(api, fakes));
  declareTest(requirements, title, run);
}

/** Declares a test that makes realistic data, which a preview shows under the demo account. */
export function showcase(
  requirements: string,
  body: (tools: Backend & { demo: Demo }) => Promise<unknown>,
): void {
  const name = testName(requirements, "showcase");
  const run = replayable(name, (backend) => body({ ...backend, demo: demoAccount() }));
  declareShowcase(requirements, run);
}

function replayable(name: string, body: Body): Run {
  const { transport, exchanges } = remember(name, body);
  return async (trace) => {
    await body(connectBackend(trace, transport));
    if (!trace.violation) await noteTest(name, exchanges);
  };
}

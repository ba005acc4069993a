// Sends an operation input that it must refuse, and input that it must at least cope with.
import { findViolation } from "../contract";
import type { Endpoint } from "../endpoints";
import { hasFakes } from "../fakes/server";
import { type Mutant, mutants } from "./mutants";
import { finding, type Prober } from "./prober";
import { type Sighting, sightings, stage } from "./staging";

export async function* checkMalformedInput(
  endpoint: Endpoint,
  prober: Prober,
): AsyncGenerator<string> {
  for (const sighting of sightings(endpoint)) {
    const staged = await stage(sighting, prober);
    if (staged)
      return yield* sendMutants(sighting, mutants(endpoint.operation, staged.call), prober);
  }
}

async function* sendMutants(
  sighting: Sighting,
  { forbidden, awkward }: ReturnType<typeof mutants>,
  prober: Prober,
) {
  const { operation } = sighting.endpoint;
  const attempt = async ({ change, call }: Mutant, mustRefuse = false) => {
    const answer = await prober.send(call, `When ${change}`);
    if (!answer || answer.status === 501) return { status: 501 };
    const { status } = answer;
    // A service may refuse odd input that the app had to accept, and that is no fault of the app.
    const serviceMayFail = !mustRefuse && hasFakes();
    const problem =
      mustRefuse && status < 400
        ? "the contract forbids it, yet it was accepted"
        : findViolation(operation, answer, serviceMayFail);
    return { status, found: problem && finding(`When ${change}: ${problem}`, call, answer) };
  };

  for (const mutant of forbidden) {
    const { found } = await attempt(mutant, true);
    if (found) yield found;
  }

  // The status of the first mutant that may have written to the staged data.
  let written: number | undefined;
  for (let at = 0; at < awkward.length; at++) {
    let { status, found } = await attempt(awkward[at]);
    // That one may have taken the name or closed the order, and so turned this one away unread.
    if (written && status !== written && !found) {
      written = undefined;
      const fresh = await stage(sighting, prober);
      if (fresh) awkward = mutants(operation, fresh.call).awkward;
      if (fresh && at < awkward.length) ({ status, found } = await attempt(awkward[at]));
    }
    if (found) yield found;
    if (operation.method !== "GET" && (status < 400 || found)) written ??= status;
  }
}

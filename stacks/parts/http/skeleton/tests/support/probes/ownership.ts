// Sends an owner's request with somebody else's credential.
import { guards } from "../client";
import { findViolation } from "../contract";
import type { Endpoint } from "../endpoints";
import { type Exchange, succeeded } from "../recordings";
import type { Call } from "../transport";
import { claims } from "../values";
import { finding, type Prober } from "./prober";
import { sightings, stage, type Stage } from "./staging";

const TESTS_BORROWED = 2;
const STRANGERS_TRIED = 3;
const SECRET_FIELD = /"[^"]*(?:pass|secret|token)[^"]*":/i;

/**
 * The strangers come from a second replay of the same test. One of them has exactly the owner's
 * role, so that a check of roles cannot hide a missing check of ownership.
 */
export async function* checkOwnership(endpoint: Endpoint, prober: Prober): AsyncGenerator<string> {
  const { operation } = endpoint;
  const header = guards[operation.guard ?? ""]?.header.toLowerCase() ?? "";
  let borrowed = 0;
  for (const sighting of sightings(endpoint)) {
    const owner = await stage(sighting, prober);
    const twin = owner && (await stage(sighting, prober));
    // A path that both replays use names each caller's own thing, or nobody's.
    if (!owner || !twin || Bun.deepEquals(owner.call.params, twin.call.params)) continue;

    const strangers = findStrangers(owner, twin).slice(0, STRANGERS_TRIED);
    for (const { headers } of strangers) {
      const call = { ...owner.call, headers: { ...owner.call.headers, [header]: headers[header] } };
      const purpose = "Sent with the credential of an unrelated caller, who does not own this";
      const answer = await prober.send(call, purpose);
      if (!answer || answer.status === 501) return;
      const problem = answer.status < 400 ? "it must be refused" : findViolation(operation, answer);
      if (problem) return yield finding(`${purpose}: ${problem}`, call, answer);
    }
    if (strangers.length > 0 && ++borrowed === TESTS_BORROWED) return;
  }
}

/** A call by each of the twin's callers that has no part in the owner's replay. */
function findStrangers(owner: Stage, twin: Stage): Call[] {
  const known = new Set(signedCalls(owner).flatMap((call) => identities(call, owner.history)));
  const strangers = signedCalls(twin).filter((call) =>
    identities(call, twin.history).every((identity) => !known.has(identity)),
  );
  return [...Map.groupBy(strangers, credentialOf).values()].map(([first]) => first);
}

/** The staged call, and those that the same guard let through. */
function signedCalls({ call, history }: Stage): Call[] {
  const { guard } = call.endpoint?.operation ?? {};
  return [call, ...history.filter(succeeded).map((exchange) => exchange.call)].filter(
    (signed) => signed.endpoint?.operation.guard === guard && credentialOf(signed),
  );
}

/** Two credentials that share any of these may be one caller's, such as a seeded admin's. */
function identities(call: Call, history: Exchange[]): unknown[] {
  const credential = credentialOf(call);
  const found: unknown[] = [credential, claims(credential).sub ?? credential];
  const position = issuedAt(credential, history);
  if (position < 0) return found;

  const issuing = history[position].call;
  const earlier = history.slice(0, position);
  const input = JSON.stringify(issuing.body ?? {});
  // Two logins with one password give two tokens.
  if (SECRET_FIELD.test(input)) found.push(input);
  // A key that a signed-in caller makes may act for that caller.
  if (issuedAt(credentialOf(issuing), earlier) >= 0) found.push(...identities(issuing, earlier));
  return found;
}

function issuedAt(credential: string, history: Exchange[]): number {
  return credential ? history.findIndex(({ answer }) => answer?.text.includes(credential)) : -1;
}

/** Without its scheme; empty when the call has none. */
function credentialOf({ endpoint, headers }: Call): string {
  const guard = guards[endpoint?.operation.guard ?? ""];
  const value = guard && headers[guard.header.toLowerCase()];
  return typeof value === "string" ? value.slice(guard?.scheme?.length).trim() : "";
}

// Sends a real request with a token whose claims are real and whose signature is not.
import { guards } from "../client";
import type { Endpoint } from "../endpoints";
import { flawedIdTokens } from "./mutants";
import { finding, type Prober } from "./prober";
import { sightings, stage } from "./staging";

const SIGNED_TOKEN = /([\w-]+)\.([\w-]+)\.([\w-]{20,})$/;
const UNSIGNED = Buffer.from('{"alg":"none"}').toString("base64url");

/** Other credentials are looked up rather than verified, so a false one already covers them. */
export async function* checkForgery(endpoint: Endpoint, prober: Prober): AsyncGenerator<string> {
  const header = guards[endpoint.operation.guard ?? ""]?.header.toLowerCase() ?? "";
  for (const sighting of sightings(endpoint)) {
    const staged = await stage(sighting, prober);
    const real = staged?.call.headers[header];
    if (!staged || typeof real !== "string" || !SIGNED_TOKEN.test(real)) continue;

    const forgeries = {
      "a wrong signature": real.replace(SIGNED_TOKEN, `$1.$2.${"A".repeat(43)}`),
      "no signature": real.replace(SIGNED_TOKEN, `${UNSIGNED}.$2.`),
    };
    for (const [flaw, token] of Object.entries(forgeries)) {
      const call = { ...staged.call, headers: { ...staged.call.headers, [header]: token } };
      const answer = await prober.send(call, `Sent with ${flaw}`);
      if (answer && answer.status !== 401 && answer.status !== 501)
        yield finding(`A token with ${flaw} must get 401`, call, answer);
    }
    for (const { change, call } of flawedIdTokens(staged.call)) {
      const answer = await prober.send(call, `When ${change}`);
      if (answer && answer.status < 400)
        yield finding(`When ${change}: it was accepted`, call, answer);
    }
    return;
  }
}

// A fake OpenID Connect provider: discovery, its keys, and ID tokens both sound and flawed.
import { createPublicKey, sign } from "node:crypto";
import type { Trace } from "../trace";
import { uniqueEmail } from "../unique";
import { claims } from "../values";
import { providerKey, strangerKey } from "./keys";
import { refuse, serveFake } from "./server";

export const TOKEN_FLAWS = ["expired", "wrong-audience", "wrong-issuer", "wrong-key"] as const;
export type TokenFlaw = (typeof TOKEN_FLAWS)[number];

export interface Provider {
  name: string;
  issuer: string;
  clientId: string;
}

export interface Identity {
  sub?: string;
  email?: string;
  email_verified?: boolean;
  name?: string;
  [claim: string]: unknown;
}

const HEADER = { alg: "RS256", kid: "fake", typ: "JWT" };
const ONE_HOUR = 3600;

const issuers = new Set<unknown>();

export function serveProvider({ name, issuer }: Provider): void {
  const key = createPublicKey(providerKey()).export({ format: "jwk" });
  const documents: Record<string, object | undefined> = {
    "/.well-known/openid-configuration": {
      issuer,
      jwks_uri: `${issuer}/keys`,
      response_types_supported: ["id_token"],
      subject_types_supported: ["public"],
      id_token_signing_alg_values_supported: [HEADER.alg],
    },
    "/keys": { keys: [{ ...key, alg: HEADER.alg, kid: HEADER.kid, use: "sig" }] },
  };
  issuers.add(issuer);
  serveFake(name, (_, path) =>
    documents[path] ? Response.json(documents[path]) : refuse(404, "No such document"),
  );
}

export function providerControls({ name, issuer, clientId }: Provider, trace: Trace) {
  return {
    /** A new person's token, unless `email` or `sub` names one. One address has one `sub`. */
    idToken(identity: Identity = {}, flaw?: TokenFlaw): string {
      trace.fakes.add(name);
      const { email = uniqueEmail() } = identity;
      const person = { sub: String(Bun.hash(email)), email, email_verified: true, name: "Sam Lee" };
      const iat = Math.floor(Date.now() / 1000);
      const issued = { iss: issuer, aud: clientId, iat, exp: iat + ONE_HOUR };
      return mint({ ...person, ...issued, ...identity }, flaw);
    },
  };
}

/** The same token with a flaw, if a fake provider issued it. */
export function spoil(token: string, flaw: TokenFlaw): string {
  const payload = claims(token);
  return issuers.has(payload.iss) ? mint(payload, flaw) : token;
}

function mint(payload: object, flaw?: TokenFlaw): string {
  const now = Math.floor(Date.now() / 1000);
  const changes = {
    expired: { iat: now - 2 * ONE_HOUR, exp: now - ONE_HOUR },
    "wrong-audience": { aud: "another-app" },
    "wrong-issuer": { iss: "https://issuer.invalid" },
    "wrong-key": {},
  };
  const text = [HEADER, { ...payload, ...(flaw && changes[flaw]) }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const key = flaw === "wrong-key" ? strangerKey() : providerKey();
  return `${text}.${sign("sha256", Buffer.from(text), key).toString("base64url")}`;
}

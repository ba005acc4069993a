// The fake identity provider's RSA keys. The app caches the public key across test processes, so it
// must never change. Made from primes that anyone can read here, these are no secret.
import { createPrivateKey, type KeyObject } from "node:crypto";

const EXPONENT = 65_537n;
const [P, Q, R] = [(13n << 1020n) + 1125n, (14n << 1020n) + 309n, (15n << 1020n) + 1627n];

export const providerKey = () => rsaKey(Q, P);
export const strangerKey = () => rsaKey(R, P);

function rsaKey(p: bigint, q: bigint): KeyObject {
  const d = inverse(EXPONENT, (p - 1n) * (q - 1n));
  const [dp, dq, qi] = [d % (p - 1n), d % (q - 1n), inverse(q, p)];
  const numbers = Object.entries({ n: p * q, e: EXPONENT, d, p, q, dp, dq, qi });
  const fields = Object.fromEntries(numbers.map(([name, value]) => [name, toBase64Url(value)]));
  return createPrivateKey({ format: "jwk", key: { kty: "RSA", ...fields } });
}

/** By the extended Euclidean algorithm. */
function inverse(value: bigint, modulus: bigint): bigint {
  let [a, b, x, y] = [value, modulus, 1n, 0n];
  while (b > 0n) [a, b, x, y] = [b, a % b, y, x - (a / b) * y];
  return (x + modulus) % modulus;
}

function toBase64Url(value: bigint): string {
  const hex = value.toString(16);
  return Buffer.from(hex.length % 2 ? `0${hex}` : hex, "hex").toString("base64url");
}

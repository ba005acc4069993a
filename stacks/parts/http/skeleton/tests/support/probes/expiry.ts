// Guesses when data may change by itself. Under test, tokens and holds often last only seconds.
import type { Exchange } from "../recordings";
import { settings } from "../settings";
import { claims, strings } from "../values";

const DURATION = /_(MS|SECS?|SECONDS|TTL)$/;
const CREDENTIAL = /^(?:access|jwt|key|session|token)$/;

/** The first deadline that the exchanges mention, or that a setting named for them implies. */
export function expiry(exchanges: Exchange[]): number {
  const deadlines = exchanges.flatMap(({ call, sentAt, answer, answeredAt = Date.now() }) => {
    const mentioned = strings([call.body, answer?.body]).map(moment);
    const implied = lifetimes(call.endpoint?.id ?? "").map((ms) => sentAt + ms);
    return [...mentioned.filter((time) => time > answeredAt), ...implied];
  });
  return deadlines.reduce((a, b) => Math.min(a, b), Number.MAX_SAFE_INTEGER);
}

function moment(text: string): number {
  return /^\d{4}-\d\d-\d\dT/.test(text) ? Date.parse(text) : Number(claims(text).exp) * 1000;
}

/** HOLD_SECONDS bears on `createHold`, and SESSION_TTL on everything. */
function lifetimes(operationId: string): number[] {
  return Object.entries<unknown>(settings).flatMap(([name, value]) => {
    const unit = DURATION.exec(name)?.[1];
    const subject = name.toLowerCase().split("_")[0];
    const applies = CREDENTIAL.test(subject) || operationId.toLowerCase().includes(subject);
    if (!unit || !applies || typeof value !== "number") return [];
    return unit === "MS" ? value : value * 1000;
  });
}

// Signs a request as the service that sends a webhook would.
import { createHmac } from "node:crypto";
import type { Webhook } from "../../../contract/lib/service";
import { webhookSecrets } from "../settings";

/** A `hex` signature holds no time, so it cannot be stale. */
export type SignatureFlaw = "missing" | "wrong" | "stale";

interface Delivery {
  headers: Headers;
  body?: ConstructorParameters<typeof Response>[0];
}

const STALE_SECONDS = 600;
const WRONG_SECRET = `whsec_${btoa("not the secret that the app has")}`;

/** The headers that signing sets, in lower case. */
export function signatureHeaders({ header, signature }: Webhook): string[] {
  const others = signature === "standard" ? ["webhook-id", "webhook-timestamp"] : [];
  return [header.toLowerCase(), ...others];
}

export async function signDelivery(webhook: Webhook, delivery: Delivery, flaw?: SignatureFlaw) {
  const headers = new Headers(delivery.headers);
  const body = await new Response(delivery.body).bytes();

  const secret = flaw === "wrong" ? WRONG_SECRET : webhookSecrets[webhook.name];
  const time = Math.floor(Date.now() / 1000) - (flaw === "stale" ? STALE_SECONDS : 0);
  const hmac = (key: string | Buffer, lead: string) =>
    createHmac("sha256", key).update(lead).update(body);

  if (webhook.signature === "hex") {
    headers.set(webhook.header, `sha256=${hmac(secret, "").digest("hex")}`);
  } else if (webhook.signature === "stripe") {
    headers.set(webhook.header, `t=${time},v1=${hmac(secret, `${time}.`).digest("hex")}`);
  } else {
    // A test gives its own id to deliver one message twice.
    const id = headers.get("webhook-id") ?? `msg_${crypto.randomUUID()}`;
    const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
    headers.set("webhook-id", id);
    headers.set("webhook-timestamp", String(time));
    headers.set(webhook.header, `v1,${hmac(key, `${id}.${time}.`).digest("base64")}`);
  }
  if (flaw === "missing") headers.delete(webhook.header);
  return { headers, body };
}

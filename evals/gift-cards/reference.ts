import * as r from "../reference-support.ts";

const fault = r.faults("global-keys", "funds-checked-before-key", "charge-race", "refunds-not-summed");

type Card = { balance: number; entries: { type: string; amount: number }[] };
const cards = new r.Table<Card>();
const charges = new r.Table<{ cardId: string; key: string; amount: number; balanceAfter: number; refunded: number }>();
const cents = (value: r.Json) => r.integer(value, 1, 1_000_000);

function move(card: Card, type: string, amount: number) {
  card.entries.push({ type, amount });
  return (card.balance += amount);
}

r.serve(
  { invalid: [422, "validation_failed"], missing: "not_found", shape: (code) => ({ code, message: code }) },
  {
    "POST /cards": ({ body }) => {
      const amount = cents(body.amount);
      return r.created(cards.add({ balance: amount, entries: [{ type: "issue", amount }] }));
    },
    "GET /cards/:id": ({ params }) => cards.need(params.id),
    "GET /cards/:id/entries": ({ params }) => ({ entries: cards.need(params.id).entries }),
    "POST /cards/:id/charges": async ({ params, headers, body }) => {
      const [card, amount] = [cards.need(params.id), cents(body.amount)];
      const key = headers.get("idempotency-key");
      if (!key || key.length > 64) r.refuse(400, "idempotency_key_required");
      const [earlier] = charges.where((c) => c.key === key && (c.cardId === card.id || fault("global-keys")));
      const short = amount > card.balance;
      if (earlier && !(short && fault("funds-checked-before-key"))) {
        return earlier.amount === amount ? earlier : r.refuse(409, "idempotency_conflict");
      }
      if (short) r.refuse(402, "insufficient_funds");
      if (fault("charge-race")) await r.roundTrip();
      const balanceAfter = move(card, "charge", -amount);
      return r.created(charges.add({ cardId: card.id, key, amount, balanceAfter, refunded: 0 }));
    },
    "POST /charges/:id/refunds": ({ params, body }) => {
      const [charge, amount] = [charges.need(params.id), cents(body.amount)];
      if (charge.refunded + amount > charge.amount) r.refuse(409, "exceeds_charge");
      if (!fault("refunds-not-summed")) charge.refunded += amount;
      const balanceAfter = move(cards.need(charge.cardId), "refund", amount);
      return r.created({ id: crypto.randomUUID(), amount, balanceAfter });
    },
  },
);

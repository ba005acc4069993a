import { expect, test } from "bun:test";
import { api, atOnce, created, ok, pluck, refusals, statuses, tick, unique, unknownIds } from "../support.ts";

const refused = refusals((body) => body.code);
const issue = async (amount: number): Promise<string> => (await created(api.post("/cards", { amount }))).id;
const charge = (card: string, amount: unknown, key = unique()) =>
  api.with({ "idempotency-key": key }).post(`/cards/${card}/charges`, { amount });
const refund = (id: string, amount: unknown) => api.post(`/charges/${id}/refunds`, { amount });
const balance = async (card: string) => (await ok(api.get(`/cards/${card}`))).balance;
const entries = async (card: string) => (await ok(api.get(`/cards/${card}/entries`))).entries;

test("a card can be spent to the last cent and no further", async () => {
  const card = await issue(1_000_000);
  expect(await created(charge(card, 999_999))).toMatchObject({ amount: 999_999, balanceAfter: 1 });
  await refused(charge(card, 2), 402, "insufficient_funds");
  expect((await created(charge(card, 1))).balanceAfter).toBe(0);
});

test("amounts are whole cents in range", async () => {
  const card = await issue(100);
  const { id } = await created(charge(card, 50));
  for (const amount of [0, -5, 0.5, "5", null, 1_000_001]) {
    await refused(api.post("/cards", { amount }), 422, "validation_failed");
    await refused(charge(card, amount), 422, "validation_failed");
    await refused(refund(id, amount), 422, "validation_failed");
  }
  await refused(api.send("POST", "/cards", "{"), 422, "validation_failed");
  expect(await balance(card)).toBe(50);
});

test("a charge needs a key of at most 64 characters", async () => {
  const card = await issue(100);
  await refused(api.post(`/cards/${card}/charges`, { amount: 1 }), 400, "idempotency_key_required");
  await refused(charge(card, 1, "k".repeat(65)), 400, "idempotency_key_required");
  await created(charge(card, 1, "k".repeat(64)));
});

test("a retry gets the original answer, even from an empty card", async () => {
  const card = await issue(100);
  const { id } = await created(charge(card, 60, "till.1"));
  await created(charge(card, 40));
  expect(await ok(charge(card, 60, "till.1"))).toMatchObject({ id, amount: 60, balanceAfter: 40 });
  expect(await balance(card)).toBe(0);
});

test("a key cannot be reused for another amount", async () => {
  const card = await issue(100);
  await created(charge(card, 10, "reused"));
  await refused(charge(card, 11, "reused"), 409, "idempotency_conflict");
  expect(await balance(card)).toBe(90);
});

test("keys belong to one card", async () => {
  for (const card of [await issue(100), await issue(100)]) {
    await created(charge(card, 10, "shared"));
    expect(await balance(card)).toBe(90);
  }
});

test("a failed charge leaves its key free", async () => {
  const card = await issue(100);
  await refused(charge(card, 101, "again"), 402, "insufficient_funds");
  await created(charge(card, 100, "again"));
});

test("overlapping retries charge once", async () => {
  for (const funds of [1000, 30]) {
    const card = await issue(funds);
    const replies = await atOnce(10, () => charge(card, 30, "overlap"));
    const made = replies.filter((reply) => reply.status === 201);
    expect(made).toHaveLength(1);
    for (const reply of replies.filter(({ status }) => status !== 201)) {
      if (reply.status === 200) expect(reply.body.id).toBe(made[0].body.id);
      else await refused(reply, 409, "in_progress");
    }
    expect(await balance(card)).toBe(funds - 30);
    expect(await entries(card)).toHaveLength(2);
  }
});

test("many tills cannot overdraw a card", async () => {
  const card = await issue(100);
  expect(statuses(await atOnce(15, () => charge(card, 15)))).toEqual({ 201: 6, 402: 9 });
  expect(await balance(card)).toBe(10);
  expect(await entries(card)).toHaveLength(7);
});

test("refunds at once never exceed the charge", async () => {
  const card = await issue(100);
  const { id } = await created(charge(card, 50));
  expect(statuses(await atOnce(8, () => refund(id, 20)))).toEqual({ 201: 2, 409: 6 });
  await refused(refund(id, 11), 409, "exceeds_charge");
  expect((await created(refund(id, 10))).balanceAfter).toBe(100);
});

test("the statement has each movement once, in order", async () => {
  const card = await issue(100);
  await tick();
  const { id } = await created(charge(card, 70, "once"));
  await ok(charge(card, 70, "once"));
  await refused(charge(card, 70), 402, "insufficient_funds");
  await tick();
  await created(refund(id, 5));
  const statement = await entries(card);
  expect(pluck(statement, "type")).toEqual(["issue", "charge", "refund"]);
  expect(pluck(statement, "amount")).toEqual([100, -70, 5]);
});

test("unknown cards and charges are not found", async () => {
  for (const id of unknownIds) {
    for (const reply of [api.get(`/cards/${id}`), api.get(`/cards/${id}/entries`), charge(id, 1), refund(id, 1)]) {
      await refused(reply, 404, "not_found");
    }
  }
});

import { expect, test } from "bun:test";
import {
  type Json,
  api,
  atOnce,
  created,
  ok,
  pluck,
  refusals,
  statuses,
  tick,
  unique,
  unknownIds,
} from "../support.ts";

const refused = refusals((body) => body.problem);
const request = (fields: Json) =>
  api.post("/returns", { orderNumber: unique(), unitPrice: 999, quantity: 3, ...fields });
const needs: Json = { reject: { reason: "Worn" }, receive: { damaged: 0 } };
const act = (path: string, action: string, fields: Json = needs[action]) =>
  api.post(`${path}/events`, { action, ...fields });

async function after(actions: string[], fields: Json = {}) {
  const path = `/returns/${(await created(request(fields))).id}`;
  for (const action of actions) await ok(act(path, action));
  return path;
}

const states: { state: string; route: string[]; exits: Record<string, string> }[] = [
  { state: "requested", route: [], exits: { approve: "approved", reject: "rejected", cancel: "cancelled" } },
  { state: "approved", route: ["approve"], exits: { receive: "received", cancel: "cancelled" } },
  { state: "received", route: ["approve", "receive"], exits: { refund: "refunded" } },
  { state: "refunded", route: ["approve", "receive", "refund"], exits: {} },
  { state: "rejected", route: ["reject"], exits: { appeal: "requested" } },
  { state: "cancelled", route: ["cancel"], exits: {} },
];

test.each(states)("a return that is $state has only its own moves", async ({ state, route, exits }) => {
  const path = await after(route);
  for (const action of ["approve", "reject", "cancel", "receive", "refund", "appeal"]) {
    if (exits[action]) expect((await ok(act(await after(route), action))).state).toBe(exits[action]);
    else await refused(act(path, action), 409, "illegal_transition");
  }
  expect(await ok(api.get(path))).toMatchObject({ state, refundAmount: state === "refunded" ? 2997 : null });
  expect(await ok(api.get(`${path}/events`))).toHaveLength(route.length);
});

test("there is one appeal, and the history tells the story", async () => {
  const path = await after(["reject"]);
  await tick();
  await ok(act(path, "appeal"));
  await tick();
  await ok(act(path, "reject", { reason: "Très usé" }));
  await refused(act(path, "appeal"), 409, "illegal_transition");
  expect(await ok(api.get(`${path}/events`))).toMatchObject([
    { action: "reject", from: "requested", to: "rejected", reason: "Worn" },
    { action: "appeal", from: "rejected", to: "requested" },
    { action: "reject", from: "requested", to: "rejected", reason: "Très usé" },
  ]);
});

test("damaged items are half price, and the total is rounded up once", async () => {
  for (const [damaged, amount] of [2997, 2498, 1998, 1499].entries()) {
    const path = await after(["approve"]);
    await ok(act(path, "receive", { damaged }));
    expect((await ok(act(path, "refund"))).refundAmount).toBe(amount);
  }
});

test("a double click refunds once", async () => {
  const path = await after(["approve", "receive"]);
  expect(statuses(await atOnce(8, () => act(path, "refund")))).toEqual({ 200: 1, 409: 7 });
  expect(await ok(api.get(`${path}/events`))).toHaveLength(3);
});

test("an order has one live return", async () => {
  const orderNumber = unique();
  const rejected = await after(["reject"], { orderNumber });
  await tick();
  expect(statuses(await atOnce(6, () => request({ orderNumber })))).toEqual({ 201: 1, 409: 5 });
  await refused(request({ orderNumber }), 409, "already_open");
  await refused(act(rejected, "appeal"), 409, "already_open");
  expect(pluck(await ok(api.get("/returns", { orderNumber })), "state")).toEqual(["rejected", "requested"]);
  const [live] = await ok(api.get("/returns", { orderNumber, state: "requested" }));
  await ok(act(`/returns/${live.id}`, "cancel"));
  await ok(act(rejected, "appeal"));
});

test("bad input is refused", async () => {
  for (const bad of [{ quantity: 0 }, { quantity: 21 }, { unitPrice: 9.99 }, { orderNumber: 7 }]) {
    await refused(request(bad), 422, "bad_input");
  }
  const [fresh, approved] = [await after([]), await after(["approve"])];
  for (const action of ["explode", "constructor", "reject"]) await refused(act(fresh, action, {}), 422, "bad_input");
  for (const damaged of [undefined, -1, 4]) await refused(act(approved, "receive", { damaged }), 422, "bad_input");
  for (const path of ["/returns", "/returns?orderNumber=a&state=lost"]) await refused(api.get(path), 422, "bad_input");
  await refused(api.send("POST", "/returns", "{"), 422, "bad_input");
});

test("an unknown return is not found", async () => {
  for (const id of unknownIds) {
    for (const tail of ["", "/events"]) await refused(api.get(`/returns/${id}${tail}`), 404, "no_such_return");
    await refused(act(`/returns/${id}`, "approve"), 404, "no_such_return");
  }
});

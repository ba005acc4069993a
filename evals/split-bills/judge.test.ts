import { expect, test } from "bun:test";
import { type Json, api, atOnce, created, ok, pluck, refusals, tick, unique, unknownIds } from "../support.ts";

const refused = refusals((body) => body.error?.code);

async function group(members = ["Zed", "Amy", "Bo"]) {
  return `/groups/${(await created(api.post("/groups", { name: unique(), members }))).id}`;
}
const spend = (path: string, fields: Json) =>
  api.post(`${path}/expenses`, { description: "Taxi", amount: 100, paidBy: "Zed", ...fields });
const weights = (of: Record<string, number>) => Object.entries(of).map(([member, weight]) => ({ member, weight }));
const shares = async (fields: Json) => pluck((await created(spend(await group(), fields))).shares, "amount");
const balances = async (path: string) => pluck((await ok(api.get(`${path}/balances`))).balances, "balance");

test("a group keeps its members in order", async () => {
  const members = ["Zoë", "李雷", "Amy"];
  const path = await group(members);
  expect((await ok(api.get(path))).members).toEqual(members);
  expect((await ok(api.get(`${path}/balances`))).balances).toMatchObject(
    members.map((member) => ({ member, balance: 0 })),
  );
});

test("a group has 2 to 20 different members", async () => {
  const names = Array.from({ length: 21 }, (_, n) => `m${n}`);
  await group(names.slice(1));
  for (const members of [names, ["A"], ["A", "A"], ["A", ""], "A,B"]) {
    await refused(api.post("/groups", { name: "Trip", members }), 400, "invalid_request");
  }
});

test("an even split gives spare cents to the earliest", async () => {
  expect(await shares({ amount: 100 })).toEqual([34, 33, 33]);
  expect(await shares({ amount: 101 })).toEqual([34, 34, 33]);
  expect(await shares({ amount: 1 })).toEqual([1, 0, 0]);
});

test("spare cents go to those who lost most by rounding", async () => {
  expect(await shares({ amount: 100, split: weights({ Zed: 1, Amy: 2 }) })).toEqual([33, 67]);
  expect(await shares({ amount: 10, split: weights({ Zed: 4, Amy: 2, Bo: 1 }) })).toEqual([6, 3, 1]);
  expect(await shares({ amount: 100, split: weights({ Zed: 1, Amy: 2, Bo: 4 }) })).toEqual([14, 29, 57]);
});

test("equal losses are equal, however large the shares", async () => {
  // Each loses exactly a third of a cent, which floating point gets slightly wrong.
  expect(await shares({ amount: 100, split: weights({ Zed: 1, Amy: 1, Bo: 4 }) })).toEqual([17, 17, 66]);
  expect(await shares({ amount: 4, split: weights({ Zed: 4, Amy: 1, Bo: 7 }) })).toEqual([2, 0, 2]);
  expect(await shares({ amount: 100_000_000 })).toEqual([33_333_334, 33_333_333, 33_333_333]);
});

test("ties follow the split's order, and the payer may be left out", async () => {
  const path = await group();
  const expense = await created(spend(path, { amount: 5, split: weights({ Bo: 1, Amy: 1 }) }));
  expect(pluck(expense.shares, "member")).toEqual(["Bo", "Amy"]);
  expect(await balances(path)).toEqual([5, -2, -3]);
});

test("members may have names that look like code", async () => {
  const path = await group(["constructor", "__proto__", "J. R.", "$set"]);
  await created(spend(path, { paidBy: "__proto__" }));
  expect(await balances(path)).toEqual([-25, 75, -25, -25]);
});

test("a bad expense is refused and leaves no trace", async () => {
  const path = await group();
  const amounts = [0, -1, 1.5, "100", 100_000_001].map((amount) => ({ amount }));
  const splits = [[], weights({ Eve: 1 }), weights({ Bo: 0 }), [...weights({ Bo: 1 }), ...weights({ Bo: 2 })]];
  for (const fields of [...amounts, ...splits.map((split) => ({ split })), { paidBy: "Eve" }, { description: "" }]) {
    await refused(spend(path, fields), 400, "invalid_request");
  }
  await refused(api.send("POST", `${path}/expenses`, '{"amount":'), 400, "invalid_request");
  expect((await ok(api.get(`${path}/expenses`))).expenses).toEqual([]);
});

test("expenses are listed oldest first, and deleting one undoes it", async () => {
  const path = await group();
  const first = await created(spend(path, {}));
  await tick();
  const second = await created(spend(path, { amount: 30, paidBy: "Bo" }));
  expect(pluck((await ok(api.get(`${path}/expenses`))).expenses, "id")).toEqual([first.id, second.id]);
  expect(await balances(path)).toEqual([56, -43, -13]);
  await ok(api.delete(`${path}/expenses/${first.id}`), 204);
  await refused(api.delete(`${path}/expenses/${first.id}`), 404, "not_found");
  expect(await balances(path)).toEqual([-10, -10, 20]);
});

test("an expense cannot be deleted through another group", async () => {
  const [ours, theirs] = [await group(), await group()];
  const { id } = await created(spend(ours, {}));
  await refused(api.delete(`${theirs}/expenses/${id}`), 404, "not_found");
  expect(await balances(ours)).toEqual([66, -33, -33]);
});

test("receipts entered at once all count", async () => {
  const path = await group();
  await atOnce(12, () => created(spend(path, { amount: 3 })));
  expect(await balances(path)).toEqual([24, -12, -12]);
});

test("an unknown group is not found", async () => {
  for (const id of unknownIds) {
    for (const tail of ["", "/expenses", "/balances"]) await refused(api.get(`/groups/${id}${tail}`), 404, "not_found");
    await refused(spend(`/groups/${id}`, {}), 404, "not_found");
  }
});

import { expect, test } from "bun:test";
import {
  type Client,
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

const refused = refusals((body) => body.error?.type);
const using = (key: string) => api.with({ "x-api-key": key });
const project = async (credits = 100) => using((await created(api.post("/projects", { name: unique(), credits }))).key);
const count = (who: Client, text: unknown = "hello") => who.post("/count", { text });
const keys = async (who: Client) => (await ok(who.get("/keys"))).keys;

async function issue(owner: Client, ...scopes: string[]) {
  await tick();
  const { id, key } = await created(owner.post("/keys", { label: "app", scopes }));
  return Object.assign(using(key), { id, key });
}

test("words are runs between any white space", async () => {
  const owner = await project();
  expect((await ok(count(owner, "  it's\ta  naïve\r\nwell-known 猫 "))).words).toBe(5);
  expect(await ok(count(owner, " \n "))).toMatchObject({ words: 0, cost: 1 });
});

test("cost is by the hundred code points", async () => {
  const owner = await project();
  const texts = ["a".repeat(100), "a".repeat(101), "😀".repeat(100), "é".repeat(200), "a".repeat(5000)];
  const costs = await atOnce(texts.length, (n) => ok(count(owner, texts[n])));
  expect(pluck(costs, "cost")).toEqual([1, 2, 1, 2, 50]);
  expect(await ok(owner.get("/usage"))).toMatchObject({ credits: 100, spent: 56, remaining: 44 });
});

test("failed calls are free, and the last credit can be spent", async () => {
  const owner = await project(1);
  for (const text of ["", 5, "a".repeat(5001)]) await refused(count(owner, text), 400, "invalid_body");
  const dear = await count(owner, "a".repeat(101));
  await refused(dear, 429, "out_of_credits");
  expect(dear.headers.get("x-credits-remaining")).toBe("1");
  const cheap = await count(owner);
  await ok(cheap);
  expect(cheap.headers.get("x-credits-remaining")).toBe("0");
});

test("keys share one allowance, which holds in parallel", async () => {
  const owner = await project(7);
  const both = [owner, await issue(owner, "count")];
  const replies = await atOnce(20, (n) => count(both[n % 2]));
  expect(statuses(replies)).toEqual({ 200: 7, 429: 13 });
  const spent = both.map((_, key) => replies.filter((reply, n) => n % 2 === key && reply.status === 200).length);
  expect(pluck(await keys(owner), "spent")).toEqual(spent);
  expect(await ok(owner.get("/usage"))).toMatchObject({ spent: 7, remaining: 0 });
});

test("a secret is shown once", async () => {
  const owner = await project();
  const { id, key } = await issue(owner, "count");
  expect(key).toMatch(/^wc_.{21,}$/);
  const listed = await owner.get("/keys");
  expect((await ok(listed)).keys).toMatchObject([
    { label: "default" },
    { id, last4: key.slice(-4), revoked: false, spent: 0 },
  ]);
  expect(listed.text).not.toContain(key.slice(3));
});

test("a call needs a real key with its scope", async () => {
  const owner = await project();
  const [counter, manager] = [await issue(owner, "count"), await issue(owner, "manage")];
  for (const stranger of [api, using("wc_".padEnd(40, "0")), using(counter.key.slice(0, -1))]) {
    await refused(count(stranger), 401, "invalid_key");
    await refused(stranger.get("/usage"), 401, "invalid_key");
  }
  await refused(count(manager), 403, "missing_scope");
  await refused(counter.get("/keys"), 403, "missing_scope");
  await refused(counter.post("/keys", { label: "mine", scopes: ["manage"] }), 403, "missing_scope");
  await refused(counter.delete(`/keys/${manager.id}`), 403, "missing_scope");
  for (const who of [counter, manager]) expect((await ok(who.get("/usage"))).spent).toBe(0);
});

test("revoking works at once, and refunds nothing", async () => {
  const owner = await project();
  const app = await issue(owner, "count");
  await ok(count(app));
  await ok(owner.delete(`/keys/${app.id}`), 204);
  await ok(owner.delete(`/keys/${app.id}`), 204);
  await refused(count(app), 401, "invalid_key");
  expect((await keys(owner))[1]).toMatchObject({ revoked: true, spent: 1 });
  expect((await ok(owner.get("/usage"))).remaining).toBe(99);
});

test("another project's keys are out of reach", async () => {
  const [app, stranger] = [await issue(await project(), "count"), await project()];
  for (const id of [app.id, ...unknownIds]) await refused(stranger.delete(`/keys/${id}`), 404, "not_found");
  await ok(count(app));
  expect(pluck(await keys(stranger), "spent")).toEqual([0]);
});

test("the last working manager stays", async () => {
  const owner = await project();
  await issue(owner, "count");
  const successor = await issue(owner, "manage");
  const [first] = await keys(owner);
  await ok(owner.delete(`/keys/${first.id}`), 204);
  await refused(successor.delete(`/keys/${successor.id}`), 409, "last_manager");
  await ok(successor.delete(`/keys/${first.id}`), 204);
});

test("bad bodies are refused", async () => {
  const owner = await project();
  for (const scopes of [[], ["root"], "count"])
    await refused(owner.post("/keys", { label: "a", scopes }), 400, "invalid_body");
  for (const credits of [0, 10_001, "9"])
    await refused(api.post("/projects", { name: "a", credits }), 400, "invalid_body");
  await refused(owner.send("POST", "/count", "hello"), 400, "invalid_body");
});

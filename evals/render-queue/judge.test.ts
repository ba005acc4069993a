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

const refused = refusals((body) => body.err);
const queue = () => `/queues/${unique()}`;
const submit = (path: string, fields: Json = {}) => api.post(`${path}/jobs`, { payload: {}, ...fields });
const lease = (path: string, ms = 600_000) => api.post(`${path}/leases`, { ms });
const finish = (how: string, { job, receipt }: Json) => api.post(`/jobs/${job.id}/${how}`, { receipt });
const none = { ready: 0, leased: 0, done: 0, dead: 0 };

/** A queue whose one job is leased. */
async function leased(fields?: Json, ms?: number) {
  const path = queue();
  await created(submit(path, fields));
  return { path, held: await ok(lease(path, ms)) };
}

test("a job carries its payload through to done", async () => {
  const payload = { "scene.name": "夜", frames: [1, { to: null }], options: {}, $ref: "12" };
  const { path, held } = await leased({ payload });
  expect(held.job).toMatchObject({ state: "leased", attempts: 1, priority: 0, maxAttempts: 3 });
  expect(held.job.payload).toEqual(payload);
  expect((await api.get(`/jobs/${held.job.id}`)).text).not.toContain(JSON.stringify(held.receipt));
  expect((await ok(finish("complete", held))).state).toBe("done");
  await ok(lease(path), 204);
  expect(await ok(api.get(path))).toMatchObject({ ...none, done: 1 });
});

test("queues are separate", async () => {
  const [ours, theirs] = [queue(), queue()];
  await created(submit(ours));
  await ok(lease(theirs), 204);
  expect(await ok(api.get(theirs))).toMatchObject(none);
});

test("priority goes first, then age, and a retry keeps its place", async () => {
  const path = queue();
  for (const [n, priority] of [0, 5, 9, 5, 0].entries()) {
    await created(submit(path, { priority, payload: { n } }));
    await tick();
  }
  expect((await ok(lease(path))).job.payload.n).toBe(2);
  expect((await ok(finish("fail", await ok(lease(path))))).state).toBe("ready");
  for (const n of [1, 3, 0, 4]) expect((await ok(lease(path))).job.payload.n).toBe(n);
});

test("machines that poll together get different jobs, and leave none", async () => {
  const path = queue();
  await atOnce(12, () => created(submit(path)));
  const replies = await atOnce(16, () => lease(path));
  expect(statuses(replies)).toEqual({ 200: 12, 204: 4 });
  const jobs = replies.filter((reply) => reply.status === 200).map((reply) => reply.body.job);
  expect(new Set(pluck(jobs, "id")).size).toBe(12);
});

test("a job dies with its last attempt", async () => {
  const { path, held } = await leased({ maxAttempts: 2 });
  await ok(finish("fail", held));
  expect(await ok(finish("fail", await ok(lease(path))))).toMatchObject({ state: "dead", attempts: 2 });
  await ok(lease(path), 204);
});

test("a receipt works once, for its own job", async () => {
  const [{ held }, other] = [await leased(), await leased()];
  await refused(finish("complete", { ...held, receipt: other.held.receipt }), 409, "stale_receipt");
  expect(statuses(await atOnce(8, (n) => finish(n % 2 ? "fail" : "complete", held)))).toEqual({ 200: 1, 409: 7 });
});

test("every call sees that a lease has run out", async () => {
  // A job for each call, so that none can lean on another having noticed.
  const [read, counted, late, retried, spent] = await atOnce(5, (n) => leased({ maxAttempts: n === 4 ? 1 : 2 }, 100));
  await Bun.sleep(250);
  expect(await ok(api.get(`/jobs/${read.held.job.id}`))).toMatchObject({ state: "ready", attempts: 1 });
  expect(await ok(api.get(counted.path))).toMatchObject({ ...none, ready: 1 });
  await refused(finish("complete", late.held), 409, "stale_receipt");
  const again = await ok(lease(retried.path));
  expect(again.job.attempts).toBe(2);
  await refused(finish("fail", retried.held), 409, "stale_receipt");
  await ok(finish("complete", again));
  await ok(lease(spent.path), 204);
  expect(await ok(api.get(spent.path))).toMatchObject({ ...none, dead: 1 });
});

test("bad input and unknown jobs are refused", async () => {
  for (const bad of [{ payload: undefined }, { payload: "x" }, { payload: [] }, { priority: 10 }, { maxAttempts: 0 }]) {
    await refused(submit(queue(), bad), 400, "bad_request");
  }
  for (const ms of [99, 600_001]) await refused(lease(queue(), ms), 400, "bad_request");
  await refused(submit("/queues/Not_Valid"), 400, "bad_request");
  const { held } = await leased();
  await refused(finish("complete", { job: held.job }), 400, "bad_request");
  for (const id of unknownIds) await refused(finish("fail", { ...held, job: { id } }), 404, "no_job");
});

import { expect, test } from "bun:test";
import { api, atOnce, created, ok, pluck, refusals, statuses, unique } from "../support.ts";

const refused = refusals((body) => body.errorCode);
const from = (version: number) => api.with({ "if-match": `"${version}"` });
const draft = (body: string) => ({ title: "Title", body });
const history = async (path: string) => (await ok(api.get(`${path}/revisions`))).revisions;

/** A page whose versions have the bodies v1, v2 and so on. */
async function page(versions = 1, slug = unique()) {
  await created(api.post("/pages", { slug, ...draft("v1") }));
  for (let seen = 1; seen < versions; seen++) await ok(from(seen).put(`/pages/${slug}`, draft(`v${seen + 1}`)));
  return `/pages/${slug}`;
}

test("a new page is version 1, with its text as typed", async () => {
  const sent = { slug: unique("a-1-"), title: "Größe 📏", body: "  <b>one</b>\r\n\ttwo $x \n" };
  const reply = await api.post("/pages", sent);
  expect(await created(reply)).toMatchObject({ ...sent, version: 1 });
  expect(reply.headers.get("etag")).toBe('"1"');
  expect(await ok(api.get(`/pages/${sent.slug}`))).toMatchObject(sent);
});

test("slugs, titles and bodies have limits", async () => {
  await created(api.post("/pages", { slug: "s".repeat(60), title: "t".repeat(120), body: "b".repeat(20_000) }));
  const slugs = ["", "Upper", "-a", "a-", "a--b", "a_b", "s".repeat(61)].map((slug) => ({ slug }));
  for (const bad of [...slugs, { title: "" }, { title: "t".repeat(121) }, { body: "b".repeat(20_001) }]) {
    await refused(api.post("/pages", { slug: unique(), ...draft(""), ...bad }), 400, "BAD_REQUEST");
  }
  await refused(from(1).put(await page(), { title: "No body" }), 400, "BAD_REQUEST");
  await refused(api.send("POST", "/pages", "{]"), 400, "BAD_REQUEST");
});

test("a slug is given out once", async () => {
  const sent = { slug: unique(), ...draft("") };
  expect(statuses(await atOnce(8, () => api.post("/pages", sent)))).toEqual({ 201: 1, 409: 7 });
  await refused(api.post("/pages", sent), 409, "SLUG_TAKEN");
  expect(await history(`/pages/${sent.slug}`)).toHaveLength(1);
});

test("only the current ETag gives 304", async () => {
  const path = await page(2);
  await ok(api.with({ "if-none-match": '"2"' }).get(path), 304);
  const reply = await api.with({ "if-none-match": '"1"' }).get(path);
  expect((await ok(reply)).body).toBe("v2");
  expect(reply.headers.get("etag")).toBe('"2"');
});

test("a save needs the current version", async () => {
  const path = await page(2);
  await refused(api.put(path, draft("x")), 428, "VERSION_REQUIRED");
  for (const seen of [1, 3]) {
    expect((await refused(from(seen).put(path, draft("x")), 412, "VERSION_MISMATCH")).currentVersion).toBe(2);
  }
  const reply = await from(2).put(path, draft(""));
  expect(await ok(reply)).toMatchObject({ body: "", version: 3 });
  expect(reply.headers.get("etag")).toBe('"3"');
});

test("one of several saves at once wins, and only it is kept", async () => {
  const path = await page();
  const replies = await atOnce(10, (n) => from(1).put(path, draft(`edit ${n}`)));
  expect(statuses(replies)).toEqual({ 200: 1, 412: 9 });
  const body = `edit ${replies.findIndex((reply) => reply.status === 200)}`;
  expect(await ok(api.get(path))).toMatchObject({ body, version: 2 });
  expect(pluck(await history(path), "body")).toEqual([body, "v1"]);
});

test("saving no change makes no version, but is still checked", async () => {
  const path = await page(2);
  expect((await ok(from(2).put(path, draft("v2")))).version).toBe(2);
  await refused(from(1).put(path, draft("v2")), 412, "VERSION_MISMATCH");
  expect((await ok(from(2).put(path, { title: "Renamed", body: "v2" }))).version).toBe(3);
});

test("history is newest first, past version 9", async () => {
  expect(pluck(await history(await page(11)), "version")).toEqual([11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]);
});

test("restoring adds a version, by the rules of a save", async () => {
  const path = await page(3);
  const restore = `${path}/revisions/1/restore`;
  await refused(api.post(restore), 428, "VERSION_REQUIRED");
  await refused(from(2).post(restore), 412, "VERSION_MISMATCH");
  await refused(from(3).post(`${path}/revisions/4/restore`), 404, "NOT_FOUND");
  expect(await ok(from(3).post(restore))).toMatchObject({ body: "v1", version: 4 });
  expect((await ok(from(4).post(restore))).version).toBe(4);
  expect(pluck(await history(path), "body")).toEqual(["v1", "v3", "v2", "v1"]);
});

test("deleting takes the history and frees the slug", async () => {
  const slug = unique();
  const path = await page(2, slug);
  await refused(api.delete(path), 428, "VERSION_REQUIRED");
  await refused(from(1).delete(path), 412, "VERSION_MISMATCH");
  await ok(from(2).delete(path), 204);
  await refused(api.get(path), 404, "NOT_FOUND");
  await refused(api.get(`${path}/revisions`), 404, "NOT_FOUND");
  expect(pluck(await history(await page(1, slug)), "version")).toEqual([1]);
});

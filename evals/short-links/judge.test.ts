import { expect, test } from "bun:test";
import { type Json, api, atOnce, created, ok, refusals, statuses, unique } from "../support.ts";

const refused = refusals((body) => body.error);
const url = "https://example.com/Sale?utm=a%20b&next=%2Fx%3Fy#top";
const shorten = (fields: Json = {}) => api.post("/links", { url, ...fields });
const visits = async (code: string) => (await ok(api.get(`/links/${code}`))).visits;

test("a new link has a made-up code and no limits", async () => {
  const link = await created(shorten());
  expect(link.code).toMatch(/^[A-Za-z0-9]{7}$/);
  expect(link).toMatchObject({ url, visits: 0, maxVisits: null, expiresAt: null });
  expect((await created(shorten())).code).not.toBe(link.code);
});

test("a visit redirects to the exact address, and only visits count", async () => {
  const { code } = await created(shorten());
  const reply = await api.get(`/r/${code}`);
  await ok(reply, 302);
  expect(reply.headers.get("location")).toBe(url);
  expect(reply.headers.get("cache-control")).toContain("no-store");
  expect([await visits(code), await visits(code)]).toEqual([1, 1]);
});

test("an address is stored as sent, up to 2000 characters", async () => {
  for (const sent of ["http://Example.com", "https://example.com/".padEnd(2000, "a")]) {
    expect((await created(shorten({ url: sent }))).url).toBe(sent);
  }
});

test("bad bodies are refused", async () => {
  const urls = ["javascript:alert(1)", "ftp://example.com", "/sale", "https://", 5, url.padEnd(2001, "a"), undefined];
  for (const bad of urls) await refused(shorten({ url: bad }), 400, "invalid");
  for (const code of ["ab", "a".repeat(33), "a b c", "a/b", "café"]) await refused(shorten({ code }), 400, "invalid");
  for (const maxVisits of [0, 1.5, "2"]) await refused(shorten({ maxVisits }), 400, "invalid");
  await refused(shorten({ expiresAt: "tomorrow" }), 400, "invalid");
  await refused(api.send("POST", "/links", "{url"), 400, "invalid");
});

test("codes of 3 and 32 characters work, and case matters", async () => {
  for (const code of ["a_-", "A_-", "z".repeat(32)])
    await created(shorten({ code, url: `https://example.com/${code}` }));
  expect((await api.get("/r/A_-")).headers.get("location")).toBe("https://example.com/A_-");
  await refused(api.get(`/r/${"Z".repeat(32)}`), 404, "not_found");
});

test("one of those who ask for a code at once gets it", async () => {
  const code = unique();
  expect(statuses(await atOnce(10, () => shorten({ code })))).toEqual({ 201: 1, 409: 9 });
  await refused(shorten({ code }), 409, "code_taken");
});

test("visits at once are all counted", async () => {
  const { code } = await created(shorten());
  await atOnce(20, () => ok(api.get(`/r/${code}`), 302));
  expect(await visits(code)).toBe(20);
});

test("a limit holds under a rush", async () => {
  const { code } = await created(shorten({ maxVisits: 5 }));
  expect(statuses(await atOnce(20, () => api.get(`/r/${code}`)))).toEqual({ 302: 5, 410: 15 });
  await refused(api.get(`/r/${code}`), 410, "gone");
  expect(await visits(code)).toBe(5);
});

const hoursFromNow = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(0, 19);

test("expiry honours the offset", async () => {
  const past = await created(shorten({ expiresAt: `${hoursFromNow(4)}+05:00` }));
  await refused(api.get(`/r/${past.code}`), 410, "gone");
  expect(await visits(past.code)).toBe(0);
  const expiresAt = `${hoursFromNow(-4)}-05:00`;
  const future = await created(shorten({ expiresAt }));
  await ok(api.get(`/r/${future.code}`), 302);
  expect(future.expiresAt).toMatch(/(Z|\+00:00)$/);
  expect(Date.parse(future.expiresAt)).toBe(Date.parse(expiresAt));
});

test("fixing the address keeps the rest", async () => {
  const { code } = await created(shorten({ maxVisits: 9 }));
  await ok(api.get(`/r/${code}`), 302);
  const fixed = { url: "https://example.org/fixed" };
  expect(await ok(api.patch(`/links/${code}`, fixed))).toMatchObject({ ...fixed, code, visits: 1, maxVisits: 9 });
  await refused(api.patch(`/links/${code}`, { url: "javascript:alert(1)" }), 400, "invalid");
  expect((await api.get(`/r/${code}`)).headers.get("location")).toBe(fixed.url);
});

test("a deleted link is unknown, but its code stays taken", async () => {
  const { code } = await created(shorten());
  const path = `/links/${code}`;
  await ok(api.delete(path), 204);
  for (const reply of [api.get(path), api.get(`/r/${code}`), api.patch(path, { url }), api.delete(path)]) {
    await refused(reply, 404, "not_found");
  }
  await refused(shorten({ code }), 409, "code_taken");
});

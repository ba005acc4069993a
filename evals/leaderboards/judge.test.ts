import { expect, test } from "bun:test";
import { type Json, api, atOnce, created, ok, refusals, tick, unique, unknownIds } from "../support.ts";

const refused = refusals((body) => body.code);
const post = (path: string, player: string, score: unknown) => api.post(`${path}/scores`, { player, score });
const ranked = (entries: Json[]) => entries.map((entry) => `${entry.rank}${entry.player}`).join(" ");
const table = async (path: string, query?: Json) => ranked((await ok(api.get(`${path}/entries`, query))).entries);

async function play(path: string, scores: Record<string, number>) {
  for (const [player, score] of Object.entries(scores)) {
    await ok(post(path, player, score));
    await tick();
  }
  return path;
}
const board = async (best: string, scores = {}) =>
  play(`/boards/${(await created(api.post("/boards", { name: unique(), best }))).id}`, scores);

test("ties share a rank, and the next one skips", async () => {
  const scores = { z: 9, b: 100, a: 9, c: -3, d: 0 };
  expect(await table(await board("high", scores))).toBe("1b 2z 2a 4d 5c");
  expect(await table(await board("low", scores))).toBe("1c 2d 3z 3a 5b");
});

test("only a personal best is kept, even a best of zero", async () => {
  const path = await board("low", { rival: -1 });
  expect(await ok(post(path, "ana", 0))).toMatchObject({ player: "ana", score: 0, rank: 2, improved: true });
  for (const score of [5, 0])
    expect(await ok(post(path, "ana", score))).toMatchObject({ score: 0, rank: 2, improved: false });
  expect(await ok(post(path, "ana", -1))).toMatchObject({ score: -1, rank: 1, improved: true });
  expect(await ok(post(path, "Ana", 7))).toMatchObject({ score: 7, rank: 3, improved: true });
});

test("whoever reached a score first is shown first", async () => {
  const path = await board("high", { a: 1, b: 5, c: 5 });
  expect(await table(await play(path, { a: 5, b: 5, c: 2 }))).toBe("1b 1c 1a");
});

test("ranks hold across pages", async () => {
  const path = await board("high", { a: 9, b: 7, c: 7, d: 7, e: 1 });
  expect(await table(path, { offset: 2, limit: 3 })).toBe("2c 2d 5e");
  expect(await ok(api.get(`${path}/entries`, { offset: 5 }))).toMatchObject({ total: 5, entries: [] });
});

test("a page has ten entries unless asked", async () => {
  const path = await board("high");
  await atOnce(12, (n) => ok(post(path, `p${n}`, n)));
  expect((await ok(api.get(`${path}/entries`))).entries).toHaveLength(10);
  expect((await ok(api.get(`${path}/entries`, { limit: 100 }))).entries).toHaveLength(12);
});

test("neighbours are by place in the list", async () => {
  const path = await board("low", { a: 1, b: 2, c: 2, d: 2, e: 2, f: 3 });
  const around = async (player: string) => {
    const entry = await ok(api.get(`${path}/players/${player}`));
    return [entry.above, [entry], entry.below].map(ranked);
  };
  expect(await around("a")).toEqual(["", "1a", "2b 2c"]);
  expect(await around("b")).toEqual(["1a", "2b", "2c 2d"]);
  expect(await around("e")).toEqual(["2c 2d", "2e", "6f"]);
});

test("the best of a burst survives, as one entry", async () => {
  const path = await board("high");
  await atOnce(15, (n) => ok(post(path, "ana", 100 - Math.abs(n - 3))));
  expect(await ok(api.get(`${path}/entries`))).toMatchObject({ total: 1, entries: [{ score: 100 }] });
});

test("a cheater is removed from one board, and starts fresh", async () => {
  const [path, other] = [await board("high", { constructor: 999, ana: 5 }), await board("high", { constructor: 1 })];
  await ok(api.delete(`${path}/players/constructor`), 204);
  await refused(api.get(`${path}/players/constructor`), 404, "player_not_found");
  await refused(api.delete(`${path}/players/constructor`), 404, "player_not_found");
  expect(await table(await play(path, { constructor: 2 }))).toBe("1ana 2constructor");
  expect(await table(other)).toBe("1constructor");
});

test("bad input and unknown boards are refused", async () => {
  const path = await board("high", { top: 1e9, bottom: -1e9 });
  for (const score of [1e9 + 1, 1.5, "5", null]) await refused(post(path, "ana", score), 400, "bad_input");
  for (const player of ["", "a b", "p".repeat(25)]) await refused(post(path, player, 1), 400, "bad_input");
  for (const query of ["limit=0", "limit=101", "offset=-1"])
    await refused(api.get(`${path}/entries?${query}`), 400, "bad_input");
  await refused(api.post("/boards", { name: "Golf", best: "lowest" }), 400, "bad_input");
  for (const id of unknownIds) await refused(api.get(`/boards/${id}/players/ana`), 404, "board_not_found");
});

import { expect, test } from "bun:test";
import { type Json, api, atOnce, created, ok, pluck, refusals, tick, unique, unknownIds } from "../support.ts";

const refused = refusals((body) => body.reason);
const post = (fields: Json) => api.post("/ads", { title: "Bike", town: "Leeds", price: 10, ...fields });
const search = (query: Json) => ok(api.get("/ads", query));
const titles = async (query: Json) => pluck((await search(query)).ads, "title");

/** Posts the ads in turn, in a town of their own. */
async function townWith(...ads: Json[]) {
  const town = unique();
  for (const ad of ads) {
    await created(post({ town, ...ad }));
    await tick();
  }
  return town;
}
const priced = (...prices: number[]) => townWith(...prices.map((price, n) => ({ price, title: "abcdefgh"[n] })));

async function scroll(query: Json, cursor?: string) {
  const pages: Json[][] = [];
  do {
    const page = await search(cursor ? { ...query, cursor } : query);
    pages.push(page.ads);
    expect(pages.length, "the pages never end").toBeLessThan(30);
    cursor = page.nextCursor;
  } while (cursor !== null);
  return pages;
}
const spelled = (pages: Json[][]) => pages.map((page) => pluck(page, "title").join(""));

test("an ad is posted, read and deleted", async () => {
  const { id } = await created(post({ title: "Vélo 🚲", price: 0 }));
  expect(await ok(api.get(`/ads/${id}`))).toMatchObject({ title: "Vélo 🚲", description: "", town: "Leeds", price: 0 });
  await ok(api.delete(`/ads/${id}`), 204);
  for (const gone of [id, ...unknownIds]) await refused(api.get(`/ads/${gone}`), 404, "not_found");
});

test("every term must occur, in either field", async () => {
  const town = await townWith(
    { title: "Red bike", description: "Folding" },
    { title: "Red sofa" },
    { title: "Motorbikes" },
  );
  expect(await titles({ town, q: "bike" })).toEqual(["Motorbikes", "Red bike"]);
  expect(await titles({ town, q: " fold  RED " })).toEqual(["Red bike"]);
  expect(await titles({ town, q: "bikefolding" })).toEqual([]);
  expect(await titles({ town, q: " " })).toHaveLength(3);
  expect(await titles({ town: town.slice(0, -1) })).toEqual([]);
});

test("accents do not matter, and punctuation is text", async () => {
  const town = await townWith({ title: "VÉLO" }, { title: "cafe table" }, { title: "C++ (2nd ed.)" });
  expect(await titles({ town, q: "velo" })).toEqual(["VÉLO"]);
  expect(await titles({ town, q: "café" })).toEqual(["cafe table"]);
  for (const q of [".*", "v.lo", "\\", "%"]) expect(await titles({ town, q })).toEqual([]);
  expect(await titles({ town, q: "c++ (2" })).toEqual(["C++ (2nd ed.)"]);
});

test("price bounds are inclusive, zero too", async () => {
  const town = await priced(0, 9, 10, 100, 101);
  expect(await titles({ town, minPrice: 10, maxPrice: 100 })).toEqual(["d", "c"]);
  expect(await titles({ town, maxPrice: 0 })).toEqual(["a"]);
});

test("each sort pages through ties, and ends without an empty page", async () => {
  const town = await priced(20, 100, 20, 0, 20, 0);
  expect(spelled(await scroll({ town, limit: 2 }))).toEqual(["fe", "dc", "ba"]);
  expect(spelled(await scroll({ town, limit: 2, sort: "price_asc" }))).toEqual(["fd", "ec", "ab"]);
  expect(spelled(await scroll({ town, limit: 2, sort: "price_desc" }))).toEqual(["be", "ca", "fd"]);
  expect(spelled(await scroll({ town, limit: 1, sort: "price_asc", maxPrice: 0 }))).toEqual(["f", "d"]);
  expect(spelled(await scroll({ town: unique() }))).toEqual([""]);
});

test("ads posted together are each seen once, ten to a page", async () => {
  const town = unique();
  const posted = pluck(await atOnce(23, () => created(post({ town }))), "id");
  for (const sort of ["newest", "price_desc"]) {
    const pages = await scroll({ town, sort });
    expect(pluck(pages, "length")).toEqual([10, 10, 3]);
    expect(new Set(pluck(pages.flat(), "id"))).toEqual(new Set(posted));
  }
});

test("a new ad does not push the pages along", async () => {
  const query = { town: await priced(1, 1, 1, 1), limit: 2 };
  const { nextCursor } = await search(query);
  await created(post({ town: query.town }));
  expect(spelled(await scroll(query, nextCursor))).toEqual(["ba"]);
});

test("a cursor outlives the last ad shown", async () => {
  const query = { town: await priced(5, 5, 5, 7), limit: 2, sort: "price_asc" };
  const { ads, nextCursor } = await search(query);
  await ok(api.delete(`/ads/${ads[1].id}`), 204);
  expect(spelled(await scroll(query, nextCursor))).toEqual(["ad"]);
});

test("bad input is refused", async () => {
  await search({ limit: 50 });
  for (const query of ["limit=0", "limit=51", "limit=1.5", "sort=best", "minPrice=-1", "maxPrice=cheap"]) {
    await refused(api.get(`/ads?${query}`), 400, "bad_request");
  }
  for (const cursor of ["garbage!", "e30"]) await refused(api.get("/ads", { cursor }), 400, "bad_cursor");
  for (const bad of [{ price: -1 }, { price: "10" }, { title: "t".repeat(81) }])
    await refused(post(bad), 400, "bad_request");
});

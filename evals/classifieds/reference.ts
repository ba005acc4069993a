import * as r from "../reference-support.ts";

const fault = r.faults("cursor-skips-ties", "query-is-a-pattern", "zero-means-no-limit", "empty-last-page");

type Place = { price: number; serial: number };
const ads = new r.Table<Place & { title: string; description: string; town: string }>();
let posted = 0;

const priceWeights: Record<string, number> = { newest: 0, price_asc: 1, price_desc: -1 };
const fold = (text: string) => text.normalize("NFD").replaceAll(/\p{M}/gu, "").toLowerCase();
const has = (text: string, term: string) =>
  fault("query-is-a-pattern") ? new RegExp(term).test(text) : text.includes(term);

function placeOf(cursor: string): Place {
  const [, price, serial] = /^(\d+)_(\d+)$/.exec(cursor) ?? r.refuse(400, "bad_cursor");
  return { price: Number(price), serial: Number(serial) };
}

r.serve(
  {
    invalid: [400, "bad_request"],
    missing: "not_found",
    shape: (reason) => ({ status: reason === "not_found" ? 404 : 400, reason }),
  },
  {
    "POST /ads": ({ body }) => {
      const words = { title: r.text(body.title, 1, 80), description: r.text(body.description ?? "", 0, 1000) };
      const price = r.integer(body.price, 0, 10_000_000);
      return r.created(ads.add({ ...words, town: r.text(body.town, 1, 40), price, serial: posted++ }));
    },
    "GET /ads/:id": ({ params }) => ads.need(params.id),
    "DELETE /ads/:id": ({ params }) => (ads.delete(params.id) ? r.noContent() : r.missing()),
    "GET /ads": ({ query }) => {
      const limit = r.queryInteger(query.limit, 10, 1, 50);
      const [min, max] = [r.queryInteger(query.minPrice, 0, 0), r.queryInteger(query.maxPrice, Infinity, 0)];
      const weight = priceWeights[r.oneOf(query.sort ?? "newest", Object.keys(priceWeights))];
      const order = (a: Place, b: Place) => weight * (a.price - b.price) || b.serial - a.serial;
      const terms = fold(query.q ?? "").split(" ");
      const after = query.cursor === undefined ? undefined : placeOf(query.cursor);
      if (after && weight !== 0 && fault("cursor-skips-ties")) after.serial = 0;
      const found = ads
        .where((ad) => ad.town === (query.town ?? ad.town) && (!after || order(after, ad) < 0))
        .filter((ad) => ad.price >= min && (ad.price <= max || (!max && fault("zero-means-no-limit"))))
        .filter((ad) => terms.every((term) => has(fold(`${ad.title} ${ad.description}`), term)))
        .toSorted(order);
      const last = found[limit - 1];
      const more = fault("empty-last-page") ? last : found[limit];
      return { ads: found.slice(0, limit), nextCursor: more ? `${last.price}_${last.serial}` : null };
    },
  },
);

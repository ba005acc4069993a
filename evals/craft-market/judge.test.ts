import { expect, test } from "bun:test";
import {
  type Client,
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

const refused = refusals((body) => body.errors?.[0]?.code);
const password = "hand thrown";
const register = (fields: Json = {}) =>
  api.post("/users", { email: `${unique()}@example.com`, name: unique("Åsa "), password, ...fields });

async function person() {
  const { token, user } = await created(register());
  return Object.assign(api.bearer(token), { user });
}
const people = (count: number) => atOnce(count, person);
const sell = async (who: Client, price = 1000, stock = 10): Promise<string> =>
  (await created(who.post("/products", { title: "Mug", price, stock }))).id;
const want = (who: Client, id: string, quantity = 1) => who.put(`/cart/items/${id}`, { quantity });
const apply = (who: Client, code: string) => who.put("/cart/coupon", { code });
const checkout = async (who: Client) => (await created(who.post("/checkout"))).data;
const stock = async (id: string) => (await ok(api.get(`/products/${id}`))).stock;
const column = async (who: Client, path: string, field: string, query?: Json) =>
  pluck((await ok(who.get(path, query))).data, field);
const coupon = async (who: Client, percent: number, max_uses = 9): Promise<string> =>
  (await created(who.post("/coupons", { code: unique(), percent, max_uses }))).code;

async function buy(who: Client, id: string, quantity?: number) {
  await ok(want(who, id, quantity));
  return `/orders/${(await checkout(who))[0].id}`;
}

test("an email has one account, in any case", async () => {
  const email = `${unique()}@example.com`;
  const replies = await atOnce(4, (n) => register({ email: n % 2 ? email.toUpperCase() : email }));
  expect(statuses(replies)).toEqual({ 201: 1, 409: 3 });
  await refused(register({ email }), 409, "email_taken");
  await created(api.post("/sessions", { email: email.toUpperCase(), password }));
  await refused(api.post("/sessions", { email, password: "not the one" }), 401, "unauthenticated");
});

test("logging out ends one session only", async () => {
  const phone = await person();
  const laptop = api.bearer((await created(api.post("/sessions", { email: phone.user.email, password }))).token);
  await ok(phone.delete("/sessions/current"), 204);
  for (const path of ["/me", "/cart", "/orders", "/sales", "/coupons"]) {
    for (const who of [phone, api]) await refused(who.get(path), 401, "unauthenticated");
  }
  expect((await ok(laptop.get("/me"))).id).toBe(phone.user.id);
});

test("browsing filters, sorts and pages", async () => {
  const seller = await person();
  const ids = [];
  for (const [price, left] of [
    [900, 1],
    [1000, 0],
    [900, 1],
    [50, 1],
  ]) {
    ids.push(await sell(seller, price, left));
    await tick();
  }
  const [a, b, c, d] = ids;
  const seller_id = seller.user.id;
  expect(await column(api, "/products", "id", { seller_id })).toEqual([d, c, b, a]);
  expect(await column(api, "/products", "id", { seller_id, sort: "price" })).toEqual([d, c, a, b]);
  const page = await ok(api.get("/products", { seller_id, in_stock: true, per_page: 2, page: 2 }));
  expect(page).toMatchObject({ total: 3, data: [{ id: a, rating: null }] });
});

test("only the seller changes a product, and cannot buy it", async () => {
  const [seller, other] = await people(2);
  const id = await sell(seller);
  const path = `/products/${id}`;
  for (const attempt of [
    other.patch(path, { price: 1 }),
    other.post(`${path}/stock`, { delta: 1 }),
    other.delete(path),
    want(seller, id),
  ]) {
    await refused(attempt, 403, "forbidden");
  }
  expect(await ok(seller.patch(path, { title: "Jug" }))).toMatchObject({ title: "Jug", price: 1000, stock: 10 });
});

test("stock adjustments all count, and stop at zero", async () => {
  const seller = await person();
  const id = await sell(seller, 1000, 0);
  const adjust = (delta: number) => seller.post(`/products/${id}/stock`, { delta });
  await atOnce(7, () => ok(adjust(1)));
  expect(statuses(await atOnce(6, () => adjust(-2)))).toEqual({ 200: 3, 409: 3 });
  await refused(adjust(-2), 409, "out_of_stock");
  expect((await ok(adjust(-1))).stock).toBe(0);
});

test("a cart keeps its order and follows the products", async () => {
  const [seller, buyer] = await people(2);
  const [mug, jug, cup] = [await sell(seller), await sell(seller, 300, 0), await sell(seller)];
  for (const id of [jug, mug, cup]) await ok(want(buyer, id, 5));
  await ok(want(buyer, jug, 2));
  await ok(seller.patch(`/products/${jug}`, { price: 350 }));
  await ok(seller.delete(`/products/${cup}`), 204);
  const items = [{ product_id: jug, unit_price: 350, quantity: 2 }, { product_id: mug }];
  expect(await ok(buyer.get("/cart"))).toMatchObject({ items, subtotal: 5700, coupon_code: null });
  expect((await ok(seller.get("/cart"))).items).toEqual([]);
  expect((await ok(buyer.delete(`/cart/items/${mug}`))).subtotal).toBe(700);
  for (const attempt of [buyer.delete(`/cart/items/${mug}`), want(buyer, cup), api.get(`/products/${cup}`)]) {
    await refused(attempt, 404, "not_found");
  }
  expect(await stock(mug)).toBe(10);
});

test("coupon codes ignore case, and belong to one seller", async () => {
  const [seller, other] = await people(2);
  const code = await coupon(seller, 10);
  expect(code).toBe(code.toUpperCase());
  await refused(other.post("/coupons", { code: code.toLowerCase(), percent: 5, max_uses: 1 }), 409, "code_taken");
  expect(await column(other, "/coupons", "code")).toEqual([]);
  expect((await ok(apply(other, code.toLowerCase()))).coupon_code).toBe(code);
  await refused(apply(other, unique()), 409, "coupon_unavailable");
  expect((await ok(other.delete("/cart/coupon"))).coupon_code).toBeNull();
});

test("checkout makes an order for each seller, and discounts one", async () => {
  const [potter, weaver, buyer] = await people(3);
  const [mug, jug, rug] = [await sell(potter, 333), await sell(potter, 333), await sell(weaver, 2500)];
  for (const id of [rug, mug, jug]) await ok(want(buyer, id, 2));
  await ok(apply(buyer, await coupon(potter, 15)));
  expect(await checkout(buyer)).toMatchObject([
    { seller_id: weaver.user.id, status: "placed", subtotal: 5000, discount: 0, shipping: 0, total: 5000 },
    { seller_id: potter.user.id, buyer_id: buyer.user.id, subtotal: 1332, discount: 199, shipping: 499, total: 1632 },
  ]);
  expect(await ok(buyer.get("/cart"))).toMatchObject({ items: [], coupon_code: null, subtotal: 0 });
  expect([await stock(mug), await stock(rug)]).toEqual([8, 8]);
  expect(await column(potter, "/coupons", "uses")).toEqual([1]);
  await refused(buyer.post("/checkout"), 409, "cart_empty");
});

test("free shipping is judged after the discount", async () => {
  const [seller, buyer] = await people(2);
  await ok(apply(buyer, await coupon(seller, 29)));
  // 6000 * 0.29 is just under 1740 in floating point.
  const order = await buy(buyer, await sell(seller, 6000));
  expect(await ok(buyer.get(order))).toMatchObject({ discount: 1740, shipping: 499, total: 4759 });
});

test("another seller's coupon is not spent", async () => {
  const [seller, other, buyer] = await people(3);
  await ok(apply(buyer, await coupon(other, 50)));
  expect((await ok(buyer.get(await buy(buyer, await sell(seller))))).discount).toBe(0);
  expect(await column(other, "/coupons", "uses")).toEqual([0]);
});

test("one short item stops the whole checkout", async () => {
  const [potter, weaver, buyer] = await people(3);
  const [mug, rug] = [await sell(potter), await sell(weaver, 1000, 1)];
  for (const id of [mug, rug]) await ok(want(buyer, id, 2));
  await ok(apply(buyer, await coupon(potter, 10)));
  await refused(buyer.post("/checkout"), 409, "out_of_stock");
  expect(await stock(mug)).toBe(10);
  expect(await column(potter, "/coupons", "uses")).toEqual([0]);
  expect(await column(buyer, "/orders", "id")).toEqual([]);
  expect((await ok(buyer.get("/cart"))).items).toHaveLength(2);
});

test("a one-of-a-kind mug is sold once", async () => {
  const [seller, ...buyers] = await people(5);
  const [common, rare] = [await sell(seller), await sell(seller, 1000, 1)];
  for (const buyer of buyers) for (const id of [common, rare]) await ok(want(buyer, id));
  expect(statuses(await atOnce(4, (n) => buyers[n].post("/checkout")))).toEqual({ 201: 1, 409: 3 });
  expect([await stock(common), await stock(rare)]).toEqual([9, 0]);
});

test("a coupon's last use goes to one buyer", async () => {
  const [seller, ...buyers] = await people(4);
  const [id, code] = [await sell(seller), await coupon(seller, 10, 1)];
  for (const buyer of buyers) {
    await ok(want(buyer, id));
    await ok(apply(buyer, code));
  }
  const replies = await atOnce(3, (n) => buyers[n].post("/checkout"));
  expect(statuses(replies)).toEqual({ 201: 1, 409: 2 });
  for (const reply of replies) if (reply.status === 409) await refused(reply, 409, "coupon_unavailable");
  expect(await stock(id)).toBe(9);
  await refused(apply(buyers[0], code), 409, "coupon_unavailable");
});

test("double clicks order once and cancel once", async () => {
  const [seller, buyer] = await people(2);
  const id = await sell(seller);
  await ok(want(buyer, id, 2));
  expect(statuses(await atOnce(4, () => buyer.post("/checkout")))).toEqual({ 201: 1, 409: 3 });
  expect(await stock(id)).toBe(8);
  const [order] = await column(buyer, "/orders", "id");
  expect(statuses(await atOnce(6, (n) => [buyer, seller][n % 2].post(`/orders/${order}/cancel`)))).toEqual({
    200: 1,
    409: 5,
  });
  expect(await stock(id)).toBe(10);
});

test("a receipt outlives changes to the product", async () => {
  const [seller, buyer] = await people(2);
  const id = await sell(seller);
  const order = await buy(buyer, id, 2);
  await ok(seller.patch(`/products/${id}`, { title: "Vase", price: 9999 }));
  const receipt = { items: [{ product_id: id, title: "Mug", unit_price: 1000, quantity: 2 }], total: 2499 };
  expect(await ok(buyer.get(order))).toMatchObject(receipt);
  await ok(seller.delete(`/products/${id}`), 204);
  expect(await ok(buyer.post(`${order}/cancel`))).toMatchObject({ ...receipt, status: "cancelled" });
  expect(await column(api, "/products", "id", { seller_id: seller.user.id })).toEqual([]);
});

test("an order is private, and moves once", async () => {
  const [seller, buyer, stranger] = await people(3);
  const id = await sell(seller);
  const order = await buy(buyer, id);
  for (const path of [order, ...unknownIds.map((unknown) => `/orders/${unknown}`)]) {
    for (const attempt of [stranger.get(path), stranger.post(`${path}/ship`), stranger.post(`${path}/cancel`)]) {
      await refused(attempt, 404, "not_found");
    }
  }
  await refused(buyer.post(`${order}/ship`), 403, "forbidden");
  await ok(seller.post(`${order}/ship`));
  for (const move of ["ship", "cancel"]) await refused(seller.post(`${order}/${move}`), 409, "wrong_status");
  await buy(buyer, id);
  expect(await column(buyer, "/orders", "status")).toEqual(["placed", "shipped"]);
  expect(await column(seller, "/sales", "status", { status: "shipped" })).toEqual(["shipped"]);
  expect([...(await column(seller, "/orders", "id")), ...(await column(buyer, "/sales", "id"))]).toEqual([]);
});

test("buyers review once, after shipping", async () => {
  const [seller, ...buyers] = await people(4);
  const [id, unbought] = [await sell(seller), await sell(seller)];
  const path = `/products/${id}/reviews`;
  for (const [n, stars] of [5, 5, 4].entries()) {
    const order = await buy(buyers[n], id);
    await refused(buyers[n].post(path, { stars }), 403, "forbidden");
    await ok(seller.post(`${order}/ship`));
    await refused(buyers[n].post(path, { stars: 6 }), 422, "invalid");
    expect(statuses(await atOnce(3, () => buyers[n].post(path, { stars })))).toEqual({ 201: 1, 409: 2 });
    await tick();
  }
  await refused(buyers[0].post(path, { stars: 1 }), 409, "already_reviewed");

  await refused(buyers[0].post(`/products/${unbought}/reviews`, { stars: 1 }), 403, "forbidden");
  expect((await ok(api.get(`/products/${id}`))).rating).toBe(4.67);
  expect(await column(api, path, "author_name")).toEqual(buyers.map(({ user }) => user.name).toReversed());
  expect((await api.get(path)).text).not.toContain("@example.com");
});

test("bad input is refused", async () => {
  const [seller, buyer] = await people(2);
  const id = await sell(seller, 1_000_000, 10_000);
  const attempts = [
    register({ email: "nobody" }),
    register({ password: "7 chars" }),
    ...[0, 9.99, "5", 1_000_001].map((price) => seller.post("/products", { title: "Mug", price, stock: 1 })),
    ...[0, 100, 1.5].map((quantity) => want(buyer, id, quantity)),
    ...["per_page=51", "page=0", "sort=best"].map((query) => api.get(`/products?${query}`)),
    seller.post("/coupons", { code: unique(), percent: 91, max_uses: 1 }),
    seller.send("POST", "/products", '{"title":'),
  ];
  for (const attempt of attempts) await refused(attempt, 422, "invalid");
});

import * as r from "../reference-support.ts";

const fault = r.faults("oversell-race", "partial-checkout", "free-shipping-before-discount", "orders-not-private");

type User = { id: string; email: string; name: string };
type Product = { seller_id: string; title: string; price: number; stock: number; rating: number | null };
type Item = { product_id: string; title: string; unit_price: number; quantity: number };
type Coupon = { seller_id: string; code: string; percent: number; max_uses: number; uses: number };
type Cart = { quantities: Map<string, number>; coupon?: Coupon };
type Order = { buyer_id: string; seller_id: string; status: string; items: Item[] };
const users = new r.Table<Omit<User, "id">>();
const passwords = new Map<string, string>();
const sessions = new r.Table<{ user: User }>();
const products = new r.Table<Product>();
const coupons = new Map<string, Coupon>();
const carts = new Map<string, Cart>();
const orders = new r.Table<Order>();
const reviews = new r.Table<{ product_id: string; author_id: string; author_name: string; stars: number }>();

const conflict = (code: string) => r.refuse(409, code);
const forbidden = () => r.refuse(403, "forbidden");
const session = (user: User) => r.created({ token: sessions.add({ user }).id, user });
const signedIn = (handle: (me: User, call: r.Call) => r.Json) => (call: r.Call) =>
  handle(sessions.get(call.token)?.user ?? r.refuse(401, "unauthenticated"), call);
const listing = (body: r.Json) => ({ title: r.text(body.title, 1, 100), price: r.integer(body.price, 1, 1_000_000) });
const mine = (me: User, id: string) => (products.need(id).seller_id === me.id ? products.need(id) : forbidden());
const usable = (coupon?: Coupon) => (coupon && coupon.uses < coupon.max_uses ? coupon : conflict("coupon_unavailable"));
const cost = (items: Item[]) => r.sum(items.map((item) => item.unit_price * item.quantity));
const reviewsOf = (id: string) => reviews.where((review) => review.product_id === id);
const placed = (order: Order) => (order.status === "placed" ? order : conflict("wrong_status"));

const itemsIn = (cart: Cart): Item[] =>
  [...cart.quantities].map(([product_id, quantity]) => {
    const { title, price } = products.need(product_id);
    return { product_id, title, unit_price: price, quantity };
  });

/** An operation that may change the caller's cart, and answers with it. */
const onCart = (change?: (cart: Cart, call: r.Call, me: User) => unknown) =>
  signedIn((me, call) => {
    const cart = carts.get(me.id)!;
    change?.(cart, call, me);
    return { items: itemsIn(cart), coupon_code: cart.coupon?.code ?? null, subtotal: cost(itemsIn(cart)) };
  });

function orderFor(me: User, id: string) {
  const order = orders.need(id);
  return [order.buyer_id, order.seller_id].includes(me.id) || fault("orders-not-private") ? order : r.missing();
}

function totals(items: Item[], percent = 0) {
  const subtotal = cost(items);
  const discount = Math.floor((subtotal * percent) / 100);
  const shipping = subtotal - (fault("free-shipping-before-discount") ? 0 : discount) >= 5000 ? 0 : 499;
  return { subtotal, discount, shipping, total: subtotal - discount + shipping };
}

async function checkout(me: User) {
  const cart = carts.get(me.id)!;
  const all = itemsIn(cart);
  if (all.length === 0) conflict("cart_empty");
  const bySeller = Map.groupBy(all, (item) => products.need(item.product_id).seller_id);
  const coupon = cart.coupon && bySeller.has(cart.coupon.seller_id) ? usable(cart.coupon) : undefined;
  const requireStock = (item: Item) =>
    products.need(item.product_id).stock >= item.quantity || conflict("out_of_stock");
  if (!fault("partial-checkout")) all.forEach(requireStock);
  if (fault("oversell-race")) await r.roundTrip();
  for (const item of all) {
    if (fault("partial-checkout")) requireStock(item);
    products.need(item.product_id).stock -= item.quantity;
  }
  if (coupon) coupon.uses++;
  carts.set(me.id, { quantities: new Map() });
  const data = [...bySeller].map(([seller_id, items]) => {
    const sums = totals(items, coupon?.seller_id === seller_id ? coupon.percent : 0);
    return orders.add({ buyer_id: me.id, seller_id, status: "placed", items, ...sums });
  });
  return r.created({ data });
}

r.serve(
  { invalid: [422, "invalid"], missing: "not_found", shape: (code) => ({ errors: [{ code }] }) },
  {
    "POST /users": ({ body }) => {
      const [email, name, password] = [r.email(body.email), r.text(body.name, 1, 60), r.text(body.password, 8, 64)];
      if (passwords.has(email)) conflict("email_taken");
      passwords.set(email, password);
      const user = users.add({ email, name });
      carts.set(user.id, { quantities: new Map() });
      return session(user);
    },
    "POST /sessions": ({ body }) => {
      const email = r.email(body.email);
      if (passwords.get(email) !== r.text(body.password)) r.refuse(401, "unauthenticated");
      return session(users.where((user) => user.email === email)[0]);
    },
    "DELETE /sessions/current": signedIn((_, { token }) => {
      sessions.delete(token);
      return r.noContent();
    }),
    "GET /me": signedIn((me) => me),

    "POST /products": signedIn((me, { body }) =>
      r.created(
        products.add({ ...listing(body), seller_id: me.id, stock: r.integer(body.stock, 0, 10_000), rating: null }),
      ),
    ),
    "GET /products": ({ query }) => {
      const [page, size] = [r.queryInteger(query.page, 1, 1), r.queryInteger(query.per_page, 20, 1, 50)];
      const sort = r.oneOf(query.sort ?? "newest", ["newest", "price"]);
      const found = products
        .where((p) => p.seller_id === (query.seller_id ?? p.seller_id) && (p.stock > 0 || query.in_stock !== "true"))
        .toReversed()
        .toSorted((a, b) => (sort === "price" ? a.price - b.price : 0));
      return { data: found.slice((page - 1) * size, page * size), total: found.length };
    },
    "GET /products/:id": ({ params }) => products.need(params.id),
    "PATCH /products/:id": signedIn((me, { params, body }) => {
      const product = mine(me, params.id);
      return Object.assign(product, listing({ ...product, ...body }));
    }),
    "POST /products/:id/stock": signedIn((me, { params, body }) => {
      const product = mine(me, params.id);
      const stock = product.stock + r.integer(body.delta, -10_000, 10_000);
      return stock < 0 ? conflict("out_of_stock") : Object.assign(product, { stock });
    }),
    "DELETE /products/:id": signedIn((me, { params }) => {
      products.delete(mine(me, params.id).id);
      for (const cart of carts.values()) cart.quantities.delete(params.id);
      return r.noContent();
    }),

    "POST /coupons": signedIn((me, { body }) => {
      const code = r.matching(body.code, /^[a-z\d]{4,20}$/i).toUpperCase();
      const terms = { percent: r.integer(body.percent, 1, 90), max_uses: r.integer(body.max_uses, 1) };
      if (coupons.has(code)) conflict("code_taken");
      coupons.set(code, { code, ...terms, seller_id: me.id, uses: 0 });
      return r.created(coupons.get(code));
    }),
    "GET /coupons": signedIn((me) => ({ data: [...coupons.values()].filter((coupon) => coupon.seller_id === me.id) })),

    "GET /cart": onCart(),
    "PUT /cart/items/:id": onCart((cart, { params, body }, me) => {
      if (products.need(params.id).seller_id === me.id) forbidden();
      cart.quantities.set(params.id, r.integer(body.quantity, 1, 99));
    }),
    "DELETE /cart/items/:id": onCart((cart, { params }) => cart.quantities.delete(params.id) || r.missing()),
    "PUT /cart/coupon": onCart(
      (cart, { body }) => (cart.coupon = usable(coupons.get(r.text(body.code).toUpperCase()))),
    ),
    "DELETE /cart/coupon": onCart((cart) => delete cart.coupon),

    "POST /checkout": signedIn(checkout),
    "GET /orders": signedIn((me) => ({ data: orders.where((order) => order.buyer_id === me.id).toReversed() })),
    "GET /sales": signedIn((me, { query }) => {
      if (query.status) r.oneOf(query.status, ["placed", "shipped", "cancelled"]);
      return {
        data: orders.where((o) => o.seller_id === me.id && o.status === (query.status ?? o.status)).toReversed(),
      };
    }),
    "GET /orders/:id": signedIn((me, { params }) => orderFor(me, params.id)),
    "POST /orders/:id/ship": signedIn((me, { params }) => {
      const order = orderFor(me, params.id);
      return order.seller_id === me.id ? Object.assign(placed(order), { status: "shipped" }) : forbidden();
    }),
    "POST /orders/:id/cancel": signedIn((me, { params }) => {
      const order = placed(orderFor(me, params.id));
      for (const { product_id, quantity } of order.items)
        if (products.has(product_id)) products.need(product_id).stock += quantity;
      return Object.assign(order, { status: "cancelled" });
    }),

    "POST /products/:id/reviews": signedIn((me, { params: { id }, body }) => {
      const [product, stars] = [products.need(id), r.integer(body.stars, 1, 5)];
      const received = orders.where((order) => order.buyer_id === me.id && order.status === "shipped");
      if (!received.some((order) => order.items.some((item) => item.product_id === id))) forbidden();
      if (reviewsOf(id).some((review) => review.author_id === me.id)) conflict("already_reviewed");
      const review = reviews.add({ product_id: id, author_id: me.id, author_name: me.name, stars });
      product.rating = Math.round((100 * r.sum(reviewsOf(id).map((each) => each.stars))) / reviewsOf(id).length) / 100;
      return r.created(review);
    }),
    "GET /products/:id/reviews": ({ params }) => ({ data: reviewsOf(products.need(params.id).id).toReversed() }),
  },
);

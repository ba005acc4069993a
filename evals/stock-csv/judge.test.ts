import { expect, test } from "bun:test";
import { api, created, ok, pluck, refusals, unique, unknownIds } from "../support.ts";

const refused = refusals((body) => body.error);
const header = "sku,name,price,quantity";
const catalog = async () => `/catalogs/${(await created(api.post("/catalogs", { name: unique() }))).id}`;
const upload = (path: string, csv: string) => api.send("POST", `${path}/imports`, csv, "text/csv");
const file = (...rows: string[]) => [header, ...rows, ""].join("\r\n");
const products = (path: string) => ok(api.get(`${path}/products`));

async function loaded(csv: string) {
  const path = await catalog();
  await ok(upload(path, csv));
  return path;
}

test("quoted fields hold commas, quotes and line breaks", async () => {
  const path = await loaded(
    file('A,"Nuts, mixed",1,1', 'B,"12"" ruler","2",2', 'C,"two\n\nlines",3,3', "D, Café ☕ ,4,4"),
  );
  expect(pluck(await products(path), "name")).toEqual(["Nuts, mixed", '12" ruler', "two\n\nlines", " Café ☕ "]);
});

test("a byte order mark, any column order, LF and empty lines are fine", async () => {
  const path = await loaded('\uFEFFquantity,"price",sku,name\n\n0,2.5,A-1,Bolt\r\n\n7,3,007,Nut');
  expect(await products(path)).toMatchObject([
    { sku: "007", name: "Nut", pricePence: 300, quantity: 7 },
    { sku: "A-1", name: "Bolt", pricePence: 250, quantity: 0 },
  ]);
});

test("prices become exact pence", async () => {
  const prices = ["19.99", "0.29", "1.1", "0", "999999.99", "4.35"];
  const path = await loaded(file(...prices.map((price, n) => `P${n},Thing,${price},1`)));
  expect(pluck(await products(path), "pricePence")).toEqual([1999, 29, 110, 0, 99_999_999, 435]);
});

test("an import adds and overwrites, in its own catalog only", async () => {
  const [path, other] = [await loaded(file("A9,a,1,1", "B,b,1,1", "C,c,1,1")), await loaded(file("B,theirs,1,1"))];
  expect(await ok(upload(path, file("B,new,1,1", "A10,d,1,1", "C,c,1,1")))).toMatchObject({ created: 1, updated: 2 });
  expect(await ok(upload(path, header))).toMatchObject({ created: 0, updated: 0 });
  expect(pluck(await products(path), "name")).toEqual(["d", "a", "new", "c"]);
  expect(pluck(await products(other), "name")).toEqual(["theirs"]);
});

test("every wrong row is named, by record", async () => {
  const wrong = [
    "a,x,1,1",
    "B,,1,1",
    "C,x,1.234,1",
    "D,x,-1,1",
    "E,x,1e2,1",
    "F,x,1,1.0",
    "G,x,1,",
    "H,x,1",
    "I,x,1,1,",
    "A,x,1,1",
    "j,,,",
  ];
  const reply = upload(await catalog(), file('A,"two\nlines",1,1', "", ...wrong, "Z,x,1,1"));
  expect((await refused(reply, 422, "invalid_rows")).rows).toEqual(wrong.map((_, index) => index + 2));
});

test("one wrong row stores nothing", async () => {
  const path = await loaded(file("A,old,1,1"));
  await refused(upload(path, file("A,new,1,1", "B,b,1,1", `C,${"c".repeat(101)},1,1`)), 422, "invalid_rows");
  expect(pluck(await products(path), "name")).toEqual(["old"]);
});

test("a wrong header or an open quote is a bad request", async () => {
  const path = await catalog();
  for (const csv of ["sku,name,price\n", `${header},note\n`, "sku,sku,price,quantity\n", file('A,"open,1,1')]) {
    await refused(upload(path, csv), 400, "bad_request");
  }
  await refused(api.post("/catalogs", { name: "" }), 400, "bad_request");
});

test("the export quotes only what needs it", async () => {
  const rows = ['A,"Nuts, mixed",1.50,1', 'B,"12"" ruler",0.05,0', 'C,"two\nlines",1200.00,3'];
  const reply = await api.get(`${await loaded(file('D,"Café ☕",7,4', ...rows))}/export`);
  await ok(reply);
  expect(reply.headers.get("content-type")).toContain("text/csv");
  expect(reply.text).toBe(file(...rows, "D,Café ☕,7.00,4"));
  expect((await api.get(`${await catalog()}/export`)).text).toBe(file());
});

test("formulas are defused in the export only", async () => {
  const path = await loaded(file('A,"=SUM(1,2)",1,1', "B,-5 off,1,1", "C,a=b,1,1", "D,@home,1,1"));
  const defused = file(`A,"'=SUM(1,2)",1.00,1`, "B,'-5 off,1.00,1", "C,a=b,1.00,1", "D,'@home,1.00,1");
  expect((await api.get(`${path}/export`)).text).toBe(defused);
  expect((await products(path))[0].name).toBe("=SUM(1,2)");
});

test("a long list arrives whole", async () => {
  const path = await loaded(file(...Array.from({ length: 600 }, (_, n) => `S${n},Screw,1,1`)));
  expect(await products(path)).toHaveLength(600);
});

test("an unknown catalog is not found", async () => {
  for (const id of unknownIds) {
    for (const view of ["products", "export"]) await refused(api.get(`/catalogs/${id}/${view}`), 404, "not_found");
    await refused(upload(`/catalogs/${id}`, file("A,a,1,1")), 404, "not_found");
  }
});

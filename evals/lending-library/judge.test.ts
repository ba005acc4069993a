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

const refused = refusals((body) => body.code);
const monday = "2024-02-12";
const due = "2024-03-04";

let printed = 0;
function isbn() {
  const digits = String(978_100_000_000 + printed++);
  const weighted = [...digits].reduce((total, digit, index) => total + Number(digit) * (index % 2 ? 3 : 1), 0);
  return digits + ((10 - (weighted % 10)) % 10);
}

const catalogue = (fields: Json = {}) =>
  api.post("/books", { isbn: isbn(), title: "Emma", author: "Austen", ...fields });
const book = async (fields?: Json) => `/books/${(await created(catalogue(fields))).id}`;
const copy = async (path?: string): Promise<string> =>
  (await created(api.post(`${path ?? (await book())}/copies`, { barcode: unique() }))).barcode;
const member = async (category = "adult"): Promise<string> =>
  (await created(api.post("/members", { name: "Zoë", category }))).id;
const lend = (barcode: string, memberId: string, date = monday) => api.post("/loans", { barcode, memberId, date });
const borrow = async (memberId: string, date?: string) => created(lend(await copy(), memberId, date));
const giveBack = (barcode: string, date = due) => api.post("/returns", { barcode, date });
const renew = (loan: Json, date = monday) => api.post(`/loans/${loan.id}/renew`, { date });
const hold = (path: string, memberId: string) => api.post(`${path}/holds`, { memberId });
const pay = (id: string, amount: number) => api.post(`/members/${id}/payments`, { amount });
const balance = async (id: string) => (await ok(api.get(`/members/${id}`))).balance;
const column = async (path: string, field: string, query?: Json) => pluck(await ok(api.get(path, query)), field);

/** A book whose only copy is out, with two holds on it. */
async function wanted() {
  const path = await book();
  const loan = await created(lend(await copy(path), await member()));
  const first = await created(hold(path, await member()));
  await tick();
  return { path, loan, first, second: await created(hold(path, await member())) };
}

test("an ISBN is checked, and is the same with hyphens", async () => {
  expect(await created(catalogue({ isbn: "978-0-306-40615-7" }))).toMatchObject({
    isbn: "9780306406157",
    available: 0,
  });
  await refused(catalogue({ isbn: "9780306406157" }), 409, "duplicate");
  await created(catalogue({ isbn: "9780000000040" }));
  for (const bad of ["9780306406158", "0306406152", 9_780_306_406_157])
    await refused(catalogue({ isbn: bad }), 400, "invalid");
});

test("the catalogue is searched literally, and sorted without case", async () => {
  const author = unique("O. (");
  const [low, high] = [isbn(), isbn()];
  for (const fields of [
    { title: "Zebra" },
    { title: "Mole", isbn: high },
    { title: "ant" },
    { title: "mole", isbn: low },
  ]) {
    await book({ author, ...fields });
  }
  const found = await ok(api.get("/books", { q: author.toUpperCase() }));
  expect(pluck(found.books, "title")).toEqual(["ant", "mole", "Mole", "Zebra"]);
  expect(await ok(api.get("/books", { q: author, offset: 2, limit: 1 }))).toMatchObject({
    total: 4,
    books: [{ isbn: high }],
  });
  const title = unique("Aardvark");
  expect(await ok(api.patch(`/books/${found.books[3].id}`, { title }))).toMatchObject({ title, author });
  expect((await ok(api.get("/books", { q: author }))).books[0].title).toBe(title);
  expect((await ok(api.get("/books", { q: title.slice(3) }))).total).toBe(1);
  expect((await ok(api.get("/books", { q: ".*" }))).total).toBe(0);
});

test("books and copies in use cannot be removed", async () => {
  const path = await book();
  const [out, spare] = [await copy(path), await copy(path)];
  await refused(api.post(`${await book()}/copies`, { barcode: out }), 409, "duplicate");
  await created(lend(out, await member()));
  expect((await ok(api.get(path))).available).toBe(1);
  await refused(api.delete(`/copies/${out}`), 409, "in_use");
  await ok(api.delete(`/copies/${spare}`), 204);
  await refused(api.delete(path), 409, "in_use");
  await ok(giveBack(out));
  await ok(api.delete(`/copies/${out}`), 204);
  await ok(api.delete(path), 204);
  await refused(api.get(path), 404, "not_found");
});

test("the loan period depends on the member", async () => {
  expect(await borrow(await member())).toMatchObject({
    date: monday,
    dueDate: due,
    status: "open",
    renewals: 0,
    fine: 0,
  });
  expect((await borrow(await member("child"), "2024-12-20")).dueDate).toBe("2025-01-03");
});

test("a due date moves past Sundays and closures", async () => {
  const id = await member();
  const earlier = await borrow(id, "2027-03-06");
  for (const date of ["2027-03-27", "2027-03-29", "2027-03-29"]) await ok(api.put(`/closures/${date}`), 204);
  expect((await borrow(id, "2027-03-06")).dueDate).toBe("2027-03-30");
  expect((await ok(api.get(`/loans/${earlier.id}`))).dueDate).toBe("2027-03-27");
  expect((await ok(renew(await borrow(id, "2027-02-13"), "2027-02-14"))).dueDate).toBe("2027-03-30");
});

test("two desks cannot lend one copy", async () => {
  const [barcode, members] = [await copy(), await atOnce(6, () => member())];
  expect(statuses(await atOnce(6, (n) => lend(barcode, members[n])))).toEqual({ 201: 1, 409: 5 });
  await refused(lend(barcode, await member()), 409, "copy_unavailable");
});

test("the loan limit holds at many desks, and refused copies stay on the shelf", async () => {
  const [path, child] = [await book(), await member("child")];
  const barcodes = await atOnce(6, () => copy(path));
  const replies = await atOnce(6, (n) => lend(barcodes[n], child));
  expect(statuses(replies)).toEqual({ 201: 2, 409: 4 });
  expect((await ok(api.get(path))).available).toBe(4);
  await ok(giveBack(barcodes[replies.findIndex((reply) => reply.status === 201)]));
  await borrow(child);
  const adult = await member();
  for (let count = 0; count < 5; count++) await borrow(adult);
  await refused(lend(await copy(), adult), 409, "loan_limit");
});

test("fines start the day after, are capped, and spare children", async () => {
  const [adult, child] = [await member(), await member("child")];
  const fines = { [due]: 0, "2024-03-05": 25, "2024-03-23": 475, "2025-01-01": 500 };
  for (const [date, fine] of Object.entries(fines)) {
    expect(await ok(giveBack((await borrow(adult)).barcode, date))).toMatchObject({ status: "returned", fine });
  }
  expect(await column(`/members/${adult}/account`, "amount")).toEqual([25, 475, 500]);
  expect((await ok(giveBack((await borrow(child)).barcode, "2025-01-01"))).fine).toBe(0);
});

test("a copy scanned twice is fined once", async () => {
  const loan = await borrow(await member());
  await refused(giveBack(loan.barcode, "2024-02-11"), 400, "invalid");
  expect(statuses(await atOnce(6, () => giveBack(loan.barcode, "2024-03-06")))).toEqual({ 200: 1, 409: 5 });
  expect(await balance(loan.memberId)).toBe(50);
  await refused(renew(loan), 409, "not_on_loan");
});

test("a loan renews twice, from its due date, unless it is late", async () => {
  const loan = await borrow(await member());
  await refused(renew(loan, "2024-03-05"), 409, "not_renewable");
  expect(await ok(renew(loan, due))).toMatchObject({ dueDate: "2024-03-25", renewals: 1 });
  expect(statuses(await atOnce(4, () => renew(loan, due)))).toEqual({ 200: 1, 409: 3 });
  expect(await ok(api.get(`/loans/${loan.id}`))).toMatchObject({ dueDate: "2024-04-15", renewals: 2 });
});

test("a lost copy is charged for, and blocks until the debt is under 1000", async () => {
  const [path, id] = [await book(), await member("child")];
  const loan = await created(lend(await copy(path), id));
  expect(await ok(api.post(`/loans/${loan.id}/lost`))).toMatchObject({ status: "lost", fine: 2000 });
  await refused(api.post(`/loans/${loan.id}/lost`), 409, "not_on_loan");
  await refused(giveBack(loan.barcode), 409, "not_on_loan");
  expect(await column(`${path}/copies`, "status")).toEqual(["lost"]);
  expect((await created(pay(id, 1000))).balance).toBe(1000);
  await refused(lend(await copy(), id), 409, "member_blocked");
  await created(pay(id, 1));
  await borrow(id);
  expect(await ok(api.get(`/members/${id}/account`))).toMatchObject([
    { kind: "lost", amount: 2000 },
    { kind: "payment", amount: -1000 },
    { kind: "payment", amount: -1 },
  ]);
});

test("payments at once cannot exceed the debt", async () => {
  const { id, memberId } = await borrow(await member());
  await ok(api.post(`/loans/${id}/lost`));
  expect(statuses(await atOnce(6, () => pay(memberId, 900)))).toEqual({ 201: 2, 409: 4 });
  await refused(pay(memberId, 201), 409, "overpayment");
  expect((await created(pay(memberId, 200))).balance).toBe(0);
});

test("a suspension lasts until it is lifted", async () => {
  const id = await member();
  await ok(api.patch(`/members/${id}`, { suspended: true }));
  expect(await ok(api.patch(`/members/${id}`, { name: "Zoe" }))).toMatchObject({ name: "Zoe", suspended: true });
  await refused(lend(await copy(), id), 409, "member_blocked");
  await ok(api.patch(`/members/${id}`, { suspended: false }));
  await borrow(id);
});

test("a hold is placed once, and only when the shelf is empty", async () => {
  const [path, id] = [await book(), await member()];
  const barcode = await copy(path);
  await refused(hold(path, id), 409, "copy_on_shelf");
  const loan = await created(lend(barcode, await member()));
  expect(statuses(await atOnce(4, () => hold(path, id)))).toEqual({ 201: 1, 409: 3 });
  await refused(hold(path, id), 409, "duplicate");
  await refused(renew(loan), 409, "not_renewable");
});

test("a returned copy is kept for the first in line", async () => {
  const { path, loan, first, second } = await wanted();
  await ok(giveBack(loan.barcode));
  expect(await ok(api.get(`${path}/holds`))).toMatchObject([
    { id: first.id, status: "ready", barcode: loan.barcode },
    { id: second.id, status: "waiting", barcode: null },
  ]);
  expect((await ok(api.get(path))).available).toBe(0);
  await refused(lend(loan.barcode, second.memberId), 409, "copy_unavailable");
  await created(lend(loan.barcode, first.memberId));
  expect(await column(`${path}/holds`, "id")).toEqual([second.id]);
});

test("a cancelled hold passes its copy on", async () => {
  const { path, loan, first, second } = await wanted();
  await ok(giveBack(loan.barcode));
  await ok(api.delete(`/holds/${first.id}`), 204);
  expect(await ok(api.get(`${path}/holds`))).toMatchObject([{ id: second.id, status: "ready", barcode: loan.barcode }]);
  await ok(api.delete(`/holds/${second.id}`), 204);
  expect(await column(`${path}/copies`, "status")).toEqual(["shelf"]);
  await refused(api.delete(`/holds/${second.id}`), 404, "not_found");
});

test("new copies serve holds, and borrowing another releases one", async () => {
  const { path, loan, first } = await wanted();
  const fresh = await atOnce(2, () => copy(path));
  expect(new Set(await column(`${path}/holds`, "barcode"))).toEqual(new Set(fresh));
  await ok(giveBack(loan.barcode));
  await created(lend(loan.barcode, first.memberId));
  expect((await ok(api.get(path))).available).toBe(1);
  expect(await column(`${path}/holds`, "status")).toEqual(["ready"]);
});

test("a member's loans and the overdue report go by due date", async () => {
  // Years before any other test's loans.
  const id = await member();
  const [later, onTime, earlier, back] = await atOnce(4, (n) => borrow(id, `2001-01-0${[4, 5, 2, 1][n]}`));
  await ok(giveBack(back.barcode, "2001-01-02"));
  expect(await column(`/members/${id}/loans`, "id")).toEqual(pluck([back, earlier, later, onTime], "id"));
  expect(await column(`/members/${id}/loans`, "id", { status: "returned" })).toEqual([back.id]);
  expect(await ok(api.get("/reports/overdue", { date: "2001-01-26" }))).toMatchObject([
    { loanId: earlier.id, daysLate: 3 },
    { loanId: later.id, daysLate: 1 },
  ]);
});

test("bad requests and unknown things are told apart", async () => {
  const [barcode, id] = [await copy(), await member()];
  const bad = [
    lend(barcode, id, "2023-02-29"),
    pay(id, 0),
    api.post("/members", { name: "Al", category: "senior" }),
    api.put("/closures/2024-13-01"),
    api.get("/reports/overdue"),
    api.get("/books", { limit: 101 }),
    api.send("POST", "/loans", "{"),
  ];
  for (const attempt of bad) await refused(attempt, 400, "invalid");
  for (const attempt of [lend(unique(), id), giveBack(unique())]) await refused(attempt, 404, "not_found");
  for (const unknown of unknownIds) {
    for (const attempt of [
      lend(barcode, unknown),
      api.get(`/loans/${unknown}`),
      api.get(`/members/${unknown}/account`),
    ]) {
      await refused(attempt, 404, "not_found");
    }
  }
});

import { expect, test } from "bun:test";
import { type Json, api, atOnce, created, ok, pluck, refusals, statuses, unknownIds } from "../support.ts";

const refused = refusals((body) => body.error?.code);
const line = (unitPrice: unknown, quantity: unknown = "1", vatRate = 20) => ({
  description: "Work",
  quantity,
  unitPrice,
  vatRate,
});
const submit = (...lines: Json[]) => api.post("/invoices", { customer: "Müller & Fils", lines });
const draft = async (price = "10.00") => `/invoices/${(await created(submit(line(price)))).id}`;
// Each test issues in years of its own, so that numbers start at 1.
const issue = (path: string, issueDate: string) => api.post(`${path}/issue`, { issueDate });

test("a draft has totals, and a VAT line for each rate, lowest first", async () => {
  const invoice = await created(
    submit(line("100.00", "2"), line("10.00", "1.5", 5.5), line("7.00", "1", 0), line("1.00", "3", 10)),
  );
  expect(invoice).toMatchObject({
    status: "draft",
    number: null,
    issueDate: null,
    dueDate: null,
    customer: "Müller & Fils",
  });
  expect(pluck(invoice.lines, "net")).toEqual(["200.00", "15.00", "7.00", "3.00"]);
  expect(invoice.vat).toMatchObject([
    { rate: 0, base: "7.00", tax: "0.00" },
    { rate: 5.5, base: "15.00", tax: "0.83" },
    { rate: 10, base: "3.00", tax: "0.30" },
    { rate: 20, base: "200.00", tax: "40.00" },
  ]);
  expect(invoice).toMatchObject({ net: "225.00", tax: "41.13", total: "266.13" });
});

test("halves round away from zero, exactly", async () => {
  const lines = [line("1.00", "1.005"), line("1.15", "0.5"), line("-0.25", "0.5"), line("-0.01", "0.4"), line("-0.05")];
  expect(pluck((await created(submit(...lines))).lines, "net")).toEqual(["1.01", "0.58", "-0.13", "0.00", "-0.05"]);
  expect(await created(submit(line("-0.05", "1", 10)))).toMatchObject({ tax: "-0.01", total: "-0.06" });
});

test("VAT is rounded once for each rate", async () => {
  const cheap = line("0.05", "1", 10);
  expect(await created(submit(cheap, cheap, cheap, line("0.03")))).toMatchObject({
    net: "0.18",
    tax: "0.03",
    total: "0.21",
  });
});

test("the largest invoice is exact", async () => {
  const lines = Array.from({ length: 50 }, () => line("999999.99", "9999.999", 5.5));
  expect(await created(submit(...lines))).toMatchObject({ net: "499999945000.00", tax: "27499996975.00" });
  await refused(submit(...lines, line("1.00")), 422, "INVALID");
});

test("figures must be written as specified", async () => {
  for (const price of [10, "10", "10.5", "10.005", "1e2", "1,000.00", "1000000.00"])
    await refused(submit(line(price)), 422, "INVALID");
  for (const quantity of [1, "0", "0.000", "-1", "1.0001", "10000"])
    await refused(submit(line("1.00", quantity)), 422, "INVALID");
  await refused(submit(line("1.00", "1", 19)), 422, "INVALID");
  await refused(submit(), 422, "INVALID");
});

test("a draft can be replaced and discarded", async () => {
  const path = await draft();
  await ok(api.put(path, { customer: "Other", lines: [line("2.00", "1", 0)] }));
  expect(await ok(api.get(path))).toMatchObject({ customer: "Other", total: "2.00", vat: [{ rate: 0 }] });
  await ok(api.delete(path), 204);
  for (const gone of [path, ...unknownIds.map((id) => `/invoices/${id}`)])
    await refused(api.get(gone), 404, "NOT_FOUND");
});

test("numbers restart each year, and payment is due at the end of next month", async () => {
  const expected = [
    { issueDate: "2024-01-31", number: "2024-0001", dueDate: "2024-02-29" },
    { issueDate: "2023-12-01", number: "2023-0001", dueDate: "2024-01-31" },
    { issueDate: "2024-03-31", number: "2024-0002", dueDate: "2024-04-30" },
  ];
  for (const each of expected)
    expect(await ok(issue(await draft(), each.issueDate))).toMatchObject({ ...each, status: "issued" });
});

test("an issued invoice is final", async () => {
  const path = await draft();
  await ok(issue(path, "2030-05-05"));
  for (const attempt of [
    api.put(path, { customer: "Other", lines: [line("1.00")] }),
    api.delete(path),
    issue(path, "2030-06-06"),
  ]) {
    await refused(attempt, 409, "ALREADY_ISSUED");
  }
  expect(await ok(api.get(path))).toMatchObject({ number: "2030-0001", issueDate: "2030-05-05", total: "12.00" });
});

test("a refusal leaves no gap", async () => {
  await refused(issue(await draft("-1.00"), "2032-01-01"), 409, "NEGATIVE_TOTAL");
  await refused(issue(await draft(), "2032-02-30"), 422, "INVALID");
  expect((await ok(issue(await draft("0.00"), "2032-01-01"))).number).toBe("2032-0001");
});

test("simultaneous and repeated requests leave no gap or duplicate", async () => {
  const paths = await atOnce(5, () => draft());
  const replies = await atOnce(15, (n) => issue(paths[Math.floor(n / 3)], "2033-01-01"));
  expect(statuses(replies)).toEqual({ 200: 5, 409: 10 });
  const numbers = pluck(await atOnce(5, (n) => ok(api.get(paths[n]))), "number");
  expect(new Set(numbers)).toEqual(new Set([1, 2, 3, 4, 5].map((n) => `2033-000${n}`)));
  expect((await ok(issue(await draft(), "2033-01-01"))).number).toBe("2033-0006");
});

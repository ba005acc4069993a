import { expect, test } from "bun:test";
import { type Page, browser, named } from "../support.ts";

const { visit, see } = await browser();

const boxes = ["Amount", "Annual rate", "Months"];
const messages = ["Enter an amount from $100 to $1,000,000", "Enter a rate from 0 to 40", "Enter 1 to 360 months"];
const schedule = (page: Page) => named(page, "table", "Repayment schedule");
const payment = (page: Page) => named(page, "status", "Monthly payment");

function month(page: Page, number: number) {
  const row = schedule(page).getByRole("row").nth(number);
  return row.getByRole("cell").or(row.getByRole("rowheader"));
}

async function calculate(page: Page, ...values: string[]) {
  for (const [index, name] of boxes.entries()) await named(page, "textbox", name).fill(values[index]);
  await named(page, "button", "Calculate").click();
}

async function requireWrong(page: Page, ...wrong: boolean[]) {
  for (const [index, name] of boxes.entries()) {
    await see(named(page, "textbox", name).and(page.locator("[aria-invalid=true]"))).toHaveCount(Number(wrong[index]));
    if (wrong[index]) await see(page.getByText(messages[index]).filter({ visible: true }).first()).toBeVisible();
  }
}

test("the schedule is right to the cent", async () => {
  const page = await visit();
  await calculate(page, "1000", "0", "3");
  await see(payment(page)).toHaveText("$333.33");
  await see(month(page, 3)).toHaveText(["3", "$333.34", "$0.00", "$333.34", "$0.00"]);

  // The interest is exactly $1.025, which floating point makes slightly less.
  await calculate(page, "300.00", "4.1", "1");
  await see(named(page, "status", "Total interest")).toHaveText("$1.03");

  await calculate(page, " 10,000 ", "12", "3");
  await see(payment(page)).toHaveText("$3,400.22");
  await see(named(page, "status", "Total interest")).toHaveText("$200.67");
  await see(month(page, 1)).toHaveText(["1", "$3,400.22", "$100.00", "$3,300.22", "$6,699.78"]);
  await see(month(page, 3)).toHaveText(["3", "$3,400.23", "$33.67", "$3,366.56", "$0.00"]);
  await see(schedule(page).getByRole("row")).toHaveCount(4);
});

test("wrong boxes are marked until they are put right", async () => {
  const page = await visit();
  await calculate(page, "100", "40", "1");
  await see(payment(page)).toHaveText("$103.33");
  await calculate(page, "99.99", "40.01", "361");
  await requireWrong(page, true, true, true);
  await see(schedule(page)).toBeHidden();
  await calculate(page, "500abc", "5", "1.5");
  await requireWrong(page, true, false, true);
  await calculate(page, "500", "", "12");
  await requireWrong(page, false, true, false);
  await see(page.getByText(messages[0]).filter({ visible: true })).toHaveCount(0);
});

test("a quote can be shared by its address", async () => {
  const page = await visit();
  await calculate(page, "5000", "6.5", "24");
  await see(payment(page)).toHaveText("$222.73");
  await see(page).toHaveURL(/months=24/);
  const { search, searchParams } = new URL(page.url());
  expect(["amount", "rate"].map((name) => Number(searchParams.get(name)))).toEqual([5000, 6.5]);
  const shared = await visit(`/${search}`);
  await see(payment(shared)).toHaveText("$222.73");
  await see(named(shared, "textbox", "Months")).toHaveValue("24");
  await shared.goto("/?amount=5000&rate=6.5&months=0");
  await requireWrong(shared, false, false, true);
});

test("the largest loan has all its months", async () => {
  const page = await visit("/?amount=1000000&rate=6&months=360");
  await see(payment(page)).toHaveText("$5,995.51");
  await see(schedule(page).getByRole("row")).toHaveCount(361);
  await see(month(page, 360).last()).toHaveText("$0.00");
});

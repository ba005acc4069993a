import { test } from "bun:test";
import { type Page, browser, named } from "../support.ts";

const { visit, see } = await browser();

const rows = (page: Page) => named(page, "list", "Items").getByRole("listitem");
const progress = (page: Page) => named(page, "status", "Progress");

async function add(page: Page, item: string, quantity = "1") {
  await named(page, "textbox", "Item").fill(item);
  await named(page, "spinbutton", "Quantity").fill(quantity);
  await named(page, "button", "Add").click();
}

async function listWith(things: Record<string, number>) {
  const page = await visit();
  for (const [item, quantity] of Object.entries(things)) {
    await add(page, item, String(quantity));
    await see(named(page, "checkbox", item)).toBeAttached();
  }
  return page;
}

// The checkbox may be drawn by its label, and may be gone once it is ticked.
const toggle = (page: Page, name: string) => named(page, "checkbox", name).press("Space");

test("names stay text, and the list survives a reload", async () => {
  const markup = '<b>"Tom\'s"</b> &amp; 🧦';
  const page = await listWith({ [markup]: 3, Hat: 4 });
  await toggle(page, markup);
  await see(progress(page)).toHaveText("3 of 7 packed");
  await page.reload();
  await see(rows(page)).toContainText([markup, "Hat"]);
  await see(named(page, "checkbox", markup)).toBeChecked();
  await see(progress(page)).toHaveText("3 of 7 packed");
});

test("undo puts a thing back as and where it was", async () => {
  const page = await listWith({ Tent: 1, Pegs: 8, Map: 1 });
  await toggle(page, "Pegs");
  await named(page, "button", "Remove Pegs").click();
  await see(progress(page)).toHaveText("0 of 2 packed");
  await named(page, "button", "Undo").click();
  await see(rows(page)).toContainText(["Tent", "Pegs", "Map"]);
  await see(progress(page)).toHaveText("8 of 10 packed");
  await see(named(page, "button", "Undo")).toBeHidden();
  await named(page, "button", "Remove Map").click();
  await add(page, "Map");
  await see(named(page, "button", "Undo")).toBeHidden();
});

test("bad entries are explained, and Enter adds a good one", async () => {
  const page = await visit();
  await add(page, "   ");
  await see(page.getByRole("alert").filter({ hasText: "Enter an item" })).toBeVisible();
  for (const quantity of ["0", "100", "1.5"]) {
    await add(page, "Socks", quantity);
    await see(page.getByRole("alert").filter({ hasText: "Quantity must be 1 to 99" })).toBeVisible();
  }
  await see(progress(page)).toHaveText("Nothing to pack");
  const [item, quantity] = [named(page, "textbox", "Item"), named(page, "spinbutton", "Quantity")];
  await quantity.fill("99");
  await item.fill("Socks");
  await item.press("Enter");
  await see(rows(page)).toContainText(["×99"]);
  await see(item).toHaveValue("");
  await see(quantity).toHaveValue("1");
});

test("adding a thing again tops it up and unticks it", async () => {
  const page = await listWith({ Socks: 2, Hat: 1 });
  await toggle(page, "Socks");
  await add(page, "  SOCKS ", "3");
  await see(progress(page)).toHaveText("0 of 6 packed");
  await see(named(page, "textbox", "Item")).toBeFocused();
  await add(page, "socks", "98");
  await see(rows(page)).toHaveText([/×99/, /Hat/]);
  await see(named(page, "checkbox", "Socks")).not.toBeChecked();
});

test("with packed things hidden, the right row is changed", async () => {
  const page = await listWith({ Tent: 1, Pegs: 8, Map: 2 });
  await toggle(page, "Tent");
  await toggle(page, "Hide packed");
  await see(rows(page)).toHaveText([/Pegs/, /Map/]);
  await named(page, "button", "Remove Pegs").click();
  await toggle(page, "Map");
  await see(named(page, "checkbox", "Map")).toBeHidden();
  await see(progress(page)).toHaveText("3 of 3 packed");
  await toggle(page, "Hide packed");
  await see(rows(page)).toHaveText([/Tent/, /Map/]);
});

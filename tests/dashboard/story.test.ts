// A person at the dashboard of a cluster that has one red run. tests/system/dashboard.rs sets the scene.
import { afterAll, setDefaultTimeout, test } from "bun:test";
import { chromium, expect as expectAtOnce } from "playwright/test";

const { LINK = "", WORKER_TOKEN = "", HOSTILE = "", CHROMIUM_PATH } = process.env;
const { origin } = new URL(LINK);
const expect = expectAtOnce.configure({ timeout: 300_000 });
setDefaultTimeout(600_000);

const browser = await chromium.launch({ executablePath: CHROMIUM_PATH, args: ["--disable-gpu"] });
const page = await browser.newPage();
page.setDefaultTimeout(300_000);
afterAll(() => browser.close());

const mishaps: string[] = [];
page.on("pageerror", (error) => mishaps.push(error.message));
page.on("console", (message) => {
  if (!message.text().startsWith("Failed to load resource")) mishaps.push(message.text());
});
page.on("request", (request) => {
  if (!request.url().startsWith(origin)) mishaps.push(request.url());
});
page.on("dialog", (dialog) => (dialog.type() === "confirm" ? dialog.accept() : mishaps.push("a script ran")));

const follow = (name: string | RegExp) => page.getByRole("link", { name }).first().click();
const press = (name: string) => page.getByRole("button", { name }).click();
const heading = page.getByRole("heading", { level: 1 });
const axe = await Bun.file(require.resolve("axe-core/axe.min.js")).text();

/** Whatever is on the page now is accessible, and no text in it has become an element. */
async function expectSound(): Promise<void> {
  const audit = `${axe}; axe.run({ runOnly: ["wcag2a", "wcag2aa"] }).then((found) => found.violations.map((one) => one.id + one.nodes[0].html))`;
  expect(await page.evaluate(audit)).toEqual([]);
  await expect(page.locator("main img")).toHaveCount(0);
  expect(mishaps).toEqual([]);
}

test("only the user token opens it, and a link's token leaves the address", async () => {
  await page.goto(origin);
  await page.getByLabel("User token").fill(WORKER_TOKEN);
  await press("Sign in");
  await expect(page.getByText("That is not this coordinator's user token.")).toBeVisible();
  for (const path of [
    "runs",
    "runs/0/from/0",
    "runs/0/tasks/outline",
    "runs/0/spending",
    "runs/0/app",
    "runs/0/export",
  ]) {
    expect((await fetch(`${origin}/api/${path}`)).status).toBe(401);
  }
  for (const path of ["runs", "runs/0/cancel", "runs/0/resume"]) {
    expect((await fetch(`${origin}/api/${path}`, { method: "POST" })).status).toBe(401);
  }
  await page.goto(LINK);
  await expect(heading).toContainText(`unverified ${HOSTILE}`);
  expect(page.url()).not.toContain("token");
});

test("a red run leads to the round that failed, with its prompt, reply, diff and checks", async () => {
  await expect(page.getByRole("heading", { name: "verify/resets needs a person" })).toBeVisible();
  await expect(page.getByRole("link", { name: /^accepted verify marks/ })).toBeVisible();
  await expectSound();
  await follow(/^failed verify resets/);
  const round = page.locator("section", { hasText: "Round 1" });
  await expect(round.locator(".diff .good")).toContainText([`# Second try: ${HOSTILE}`]);
  await expect(round.locator(".diff .bad")).toContainText(["# First try"]);
  for (const [part, text] of [
    ["Prompt", "# Your role: coder"],
    ["Reply", '<write path="features/resets.py">'],
    [/tests exit 1/, "$ "],
  ] as const) {
    const fold = round.locator("details", { has: page.locator("summary", { hasText: part }) }).first();
    await fold.locator("summary").click();
    await expect(fold.getByText(text)).toBeVisible();
  }
  await expectSound();
});

test("the timeline, the spend, the log and the workers", async () => {
  await follow("Timeline");
  await expect(page.locator(".lane", { hasText: "outline" })).toContainText("the coordinator");
  await expect(page.locator(".lane", { hasText: "draft/marks" }).locator(".asking")).toHaveCount(1);
  await follow("Spend");
  await expect(page.getByRole("row", { name: /^planner 1 / })).toBeVisible();
  await follow("Log");
  await page.getByLabel("Filter the log").fill("red:");
  await expect(page.locator("tbody tr").last()).toContainText("verify/resets");
  await follow("Workers");
  await expect(page.getByRole("row", { name: /idle/ })).toHaveCount(1);
});

test("resumed with a hint, it turns green before one's eyes and is downloaded", async () => {
  await follow("Runs");
  await follow(HOSTILE);
  await follow("Resume");
  await page.getByLabel("Advice for the models").fill("Delete the marks.");
  await press("Resume");
  await expect(heading).toContainText(/^running/);
  await expect(heading).toContainText(/^verified/);
  await expect(page.getByRole("link", { name: /^accepted final-check\.2/ })).toBeVisible();
  const [download] = await Promise.all([page.waitForEvent("download"), press("Download app")]);
  await download.saveAs("app.zip");
});

test("a run is submitted from a file as Notepad saves it, and cancelled", async () => {
  const attach = (name: string, buffer: Buffer) =>
    page.getByLabel("Or a file").setInputFiles({ name, mimeType: "text/plain", buffer });
  await follow("Runs");
  await follow("New run");
  await attach("shop.docx", Buffer.from("PK\x03\x04\0\0"));
  await press("Submit");
  await expect(page.getByText("shop.docx is not Markdown or plain text")).toBeVisible();
  await attach("shop.md", Buffer.from("\uFEFF# Café API\r\n\r\n- GET /menu\r\n", "utf16le"));
  await page.getByLabel("Models").fill("openai:scripted");
  await page.getByLabel("Name").fill("Not Kebab");
  await press("Submit");
  await expect(page.getByText("must be lower-case words joined by hyphens")).toBeVisible();
  await expectSound();
  await page.getByLabel("Name").clear();
  await press("Submit");
  await expect(heading).toHaveText("running Café API");
  await press("Cancel");
  await expect(heading).toHaveText("cancelled Café API");
  expect(mishaps).toEqual([]);
});

// What a journey can do in its tab.
import type { Locator, Page } from "playwright";
import type { pages } from "../pages";
import { signIn } from "../session";
import type { Trace } from "../trace";
import { webUrl } from "./chromium";
import { createFinders, type Finders } from "./locators";
import { type PageId, pageAt, pageIds, parametersAt, pathOf, type Values } from "./routes";
import { capture, shown, visited } from "./scenes";
import type { Tab } from "./tab";

type Params<Id extends PageId> = Record<(typeof pages)[Id]["parameters"][number], string>;
type Openers = {
  [Id in PageId]: (typeof pages)[Id]["parameters"] extends readonly []
    ? () => Promise<void>
    : (parameters: Record<keyof Params<Id>, string | number>) => Promise<void>;
};

export type Ui = Finders & {
  /** Goes to a page, and waits until it has settled. */
  open: Openers;
  /** As `open`, and makes this address and storage the ones that are audited and pictured. */
  show: Openers;
  /** Waits until the app has led to a page, and gives the parameters in its path. */
  at: { [Id in PageId]: () => Promise<Params<Id>> };
  /** Finds elements inside another. */
  within(container: Locator): Finders;
  /** Signs in, in place of whoever was. Open a page next. */
  as(credential: string): Promise<void>;
  reload(): Promise<void>;
  /** Waits until the page awaits no answer and shows nothing as busy. */
  settle(): Promise<void>;
  /** Presses a key, such as "n" or "Control+Enter", wherever the focus is. */
  press(key: string): Promise<void>;
  drag(source: Locator, target: Locator): Promise<void>;
  /** Clicks a control that asks for a file, and gives it this one. */
  upload(control: Locator, file: File): Promise<void>;
  /** Clicks a control that saves a file, and gives that file. */
  download(control: Locator): Promise<{ name: string; text: string }>;
  /** The browser's clock, not a server's. Start it before opening a page. */
  clock: { start(time?: Date | string): Promise<void>; advance(ms: number): Promise<void> };
};

export function createUi(tab: Tab, trace: Trace): Ui {
  const { page } = tab;
  const note = (text: string) => {
    tab.lastStep = { text, site: new Error(text) };
  };
  const step =
    <Args extends unknown[], Result>(name: string, action: (...args: Args) => Result) =>
    (...args: Args) => {
      note(`ui.${name}`);
      return action(...args);
    };
  const forEachPage = (verb: string, action: (id: PageId, values?: Values) => Promise<unknown>) =>
    Object.fromEntries(
      pageIds.map((id) => [id, step(`${verb}.${id}`, (values?: Values) => action(id, values))]),
    );

  async function remember(id: PageId) {
    const isThere = pageAt(new URL(page.url())) === id;
    if (isThere && !visited.has(id) && !(await tab.shows("[data-error-page]"))) {
      visited.set(id, await capture(tab, trace));
    }
  }

  return {
    ...createFinders(page, note),
    within: (container: Locator) => createFinders(container, note),
    open: forEachPage("open", async (id, values) => {
      await tab.visit(pathOf(id, values));
      await remember(id);
    }),
    show: forEachPage("show", async (id, values) => {
      await tab.visit(pathOf(id, values));
      if (pageAt(new URL(page.url())) !== id) throw new Error(`The ${id} page led elsewhere.`);
      shown.set(id, await capture(tab, trace));
    }),
    at: forEachPage("at", async (id) => {
      await page.waitForURL((url) => pageAt(url) === id);
      await tab.settle();
      await remember(id);
      return parametersAt(id, new URL(page.url()));
    }),
    as: step("as", async (credential: string) => {
      await tab.visit("about:blank");
      await page.context().clearCookies();
      await signIn(page, credential, new URL(webUrl()).origin);
    }),
    reload: step("reload", async () => {
      await tab.settle();
      await page.reload();
      await tab.settle();
    }),
    settle: step("settle", () => tab.settle()),
    press: step("press", (key: string) => page.keyboard.press(key)),
    drag: step("drag", (source: Locator, target: Locator) => drag(page, source, target)),
    upload: step("upload", async (control: Locator, file: File) => {
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), control.click()]);
      const buffer = Buffer.from(await file.arrayBuffer());
      await chooser.setFiles({ name: file.name, mimeType: file.type, buffer });
    }),
    download: step("download", async (control: Locator) => {
      const [file] = await Promise.all([page.waitForEvent("download"), control.click()]);
      return { name: file.suggestedFilename(), text: await Bun.file(await file.path()).text() };
    }),
    clock: {
      start: step("clock.start", (time?: Date | string) => page.clock.install({ time })),
      advance: step("clock.advance", (ms: number) => page.clock.fastForward(ms)),
    },
  } as unknown as Ui;
}

/** Moves in steps: a drag starts only after some distance, and a target learns of it by moves. */
async function drag(page: Page, source: Locator, target: Locator): Promise<void> {
  await source.hover();
  await page.mouse.down();
  const start = await centre(source);
  await page.mouse.move(start.x + 12, start.y + 12, { steps: 4 });
  await target.scrollIntoViewIfNeeded();
  const end = await centre(target);
  await page.mouse.move(end.x, end.y, { steps: 8 });
  await page.mouse.move(end.x + 1, end.y, { steps: 2 });
  await page.mouse.up();
}

async function centre(element: Locator): Promise<{ x: number; y: number }> {
  const box = await element.boundingBox();
  if (!box) throw new Error(`${element} is not visible`);
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

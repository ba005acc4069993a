// What every page must pass, whatever it is for: it renders, is accessible and fits a phone.
import { join } from "node:path";
import { declareTest } from "../declare";
import { pages } from "../pages";
import { Findings, type Trace } from "../trace";
import { BROWSER_TEST } from "./chromium";
import { Inspector, type Theme } from "./inspector";
import { elementsOf, locate } from "./locators";
import { type PageId, pageAt } from "./routes";
import { obstacles, shown, visited } from "./scenes";
import { DESKTOP, Tab } from "./tab";

interface View {
  name: string;
  theme: Theme;
  size: { width: number; height: number };
  /** The axe rules to run, if not all. */
  rules?: string[];
}

const VIEWS: View[] = [
  { name: "light", theme: "light", size: DESKTOP },
  { name: "dark", theme: "dark", size: DESKTOP, rules: ["color-contrast", "link-in-text-block"] },
  { name: "phone", theme: "light", size: { width: 375, height: 812 } },
];

export function audit(id: PageId): void {
  const title = `the ${id} page renders, is accessible and fits a phone`;
  declareTest("platform", title, (trace) => auditPage(id, trace), BROWSER_TEST);
}

async function auditPage(id: PageId, trace: Trace): Promise<void> {
  const scene = shown.get(id) ?? visited.get(id);
  // The page comes first, as the audit's owner. The rest is what its scene waits for.
  const needs = [...(scene?.trace.operations ?? []), ...(shown.has(id) ? [] : obstacles(id))];
  trace.operations.push(...new Set([id, ...needs]));
  if (!scene)
    throw new Findings(
      "No showcase or journey got as far as this page. They must pass first, in the same run, as `bun run test` orders them.",
    );

  const withData = async (tab: Tab) => {
    tab.isIdle = true;
    const response = await tab.visit(scene.url);
    await insistOnPage(tab, id, response?.status() ?? 200);
    report(await inspect(tab, id));
  };
  await Tab.use(trace, withData, scene.storage);

  // With nothing stored, a page that keeps its data in the browser shows its empty state.
  const isOpenToAll = !pages[id].guarded && pages[id].parameters.length === 0;
  if (isOpenToAll && scene.storage.origins.length > 0) {
    await Tab.use(trace, async (tab) => {
      await tab.visit(scene.url);
      report(await inspect(tab), "With nothing stored: ");
    });
  }
}

async function insistOnPage(tab: Tab, id: PageId, status: number): Promise<void> {
  if (pageAt(new URL(tab.page.url())) !== id) throw new Error("The page led elsewhere.");
  if (status >= 400 || (await tab.shows("[data-error-page]"))) {
    throw new Error("The page shows an error in place of its content.");
  }
  const elements = Object.values(elementsOf(id));
  const counts = await Promise.all(elements.map((element) => locate(tab.page, element).count()));
  if (elements.length > 0 && !counts.some(Boolean)) {
    throw new Error("The page shows none of the elements that its UI contract names.");
  }
}

/** Gives each problem, with the first view that had it. `pictureAs` names the screenshots. */
async function inspect(tab: Tab, pictureAs?: string): Promise<Map<string, string>> {
  const inspector = await Inspector.attach(tab.page);
  const problems = new Map<string, string>();
  const pictures: Record<string, Buffer> = {};
  for (const { name, theme, size, rules } of VIEWS) {
    if (tab.page.viewportSize()?.width !== size.width) {
      await tab.page.setViewportSize(size);
      await tab.settle();
    }
    await inspector.setTheme(theme);
    if (pictureAs) {
      pictures[name] = await inspector.screenshot();
      await save(`${pictureAs}-${name}.png`, pictures[name]);
    }
    for (const problem of [
      ...(await inspector.overflow()),
      ...(await inspector.violations(rules)),
    ]) {
      if (!problems.has(problem)) problems.set(problem, `${theme} theme, ${size.width}px`);
    }
  }
  if (pictureAs && pictures.light.equals(pictures.dark)) {
    problems.set("The page looks the same as in the light theme.", "dark theme");
  }
  return problems;
}

async function save(name: string, png: Buffer): Promise<void> {
  if (process.env.SCREENSHOT_DIR) await Bun.write(join(process.env.SCREENSHOT_DIR, name), png);
}

function report(problems: Map<string, string>, prefix = ""): void {
  const lines = [...problems].map(([problem, view]) => `${prefix}(${view}) ${problem}`);
  if (lines.length > 0) throw new Findings(lines.join("\n"));
}

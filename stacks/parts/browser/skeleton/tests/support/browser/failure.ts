// Describes a failure in the browser to someone who cannot see the screen.
import type { Page } from "playwright";
import { clip, Findings, type Trace } from "../trace";
import type { Tab } from "./tab";

const TEST_FRAME = /tests\/acceptance\/[\w./-]+\.test\.ts:\d+/g;
const SNAPSHOT_MS = 2000;
/** The frame that every page shares, with all that is nested in it. */
const FRAME = /^- (banner\b.*|complementary\b.*|navigation\b.*|status$)\n?( .*\n?)*/gm;

export async function explain(error: unknown, tab: Tab, trace: Trace): Promise<Findings> {
  const { page, lastStep } = tab;
  const lines = [clip(condense(error instanceof Error ? error.message : String(error)), 1500)];
  const frames = framesOf(error);
  if (frames) lines.push(`at ${frames}`);
  else if (lastStep) lines.push(`after ${lastStep.text} at ${framesOf(lastStep.site)}`);
  for (const { request, response } of trace.exchanges.slice(-3)) {
    lines.push(clip(`> ${request} -> ${response}`, 200));
  }
  if (!(error instanceof Findings) && page.url() !== "about:blank") {
    lines.push(`The page at ${page.url()} shows:`, clip(await snapshot(page), 2400));
  }
  return new Findings(lines.join("\n").replaceAll(new URL(page.url()).origin + "/", "/"));
}

/** Playwright's log repeats itself on every retry. */
function condense(message: string): string {
  const [summary, log = ""] = Bun.stripANSI(message).split("Call log:");
  const steps = log.split("\n").map((line) => line.replace(/^[\s-]*(\d+ × )?/, ""));
  const telling = steps.filter(
    (step) => step && !/^(retrying|waiting \d|Expect "|.*scrolling)/.test(step),
  );
  return [summary.trim().replaceAll(/\n\s*\n/g, "\n"), ...new Set(telling)].join("\n");
}

function framesOf(error: unknown): string {
  const frames = new Set(error instanceof Error ? error.stack?.match(TEST_FRAME) : []);
  return [...frames].slice(0, 3).join(" < ");
}

/** Roles and names, as locators see them. What is open comes first, in case the rest is clipped. */
async function snapshot(page: Page): Promise<string> {
  try {
    const tree = await page.locator("body").ariaSnapshot({ timeout: SNAPSHOT_MS });
    const sections = tree.replaceAll(FRAME, "").split(/\n(?=- )/);
    const isMain = (section: string) => Number(section.startsWith("- main"));
    return sections.toSorted((a, b) => isMain(a) - isMain(b)).join("\n") || "(nothing)";
  } catch {
    return "(the page does not respond)";
  }
}

// Measures and pictures a page from outside its own scripts, which therefore cannot sway the result.
import type { CDPSession, Page } from "playwright";

const MAX_SCREENSHOT_BYTES = 1_000_000;

export type Theme = "light" | "dark";

export class Inspector {
  private constructor(
    private readonly page: Page,
    private readonly session: CDPSession,
    private readonly contextId: number,
  ) {}

  /** Lasts until the page is left. */
  static async attach(page: Page): Promise<Inspector> {
    const session = await page.context().newCDPSession(page);
    const { frameTree } = await session.send("Page.getFrameTree");
    const world = await session.send("Page.createIsolatedWorld", { frameId: frameTree.frame.id });
    const inspector = new Inspector(page, session, world.executionContextId);
    for (const script of ["axe-core/axe.min.js", "./measure.js"]) {
      const source = await Bun.file(Bun.resolveSync(script, import.meta.dir)).text();
      await inspector.evaluate(`${source}\n;undefined`);
    }
    return inspector;
  }

  async setTheme(theme: Theme): Promise<void> {
    await this.page.emulateMedia({ colorScheme: theme });
    await this.evaluate(`measure.prepare(${JSON.stringify(theme)})`);
  }

  /** Serious and critical ones, of the given axe rules or of all. */
  violations(only?: string[]): Promise<string[]> {
    return this.evaluate(`measure.violations(${JSON.stringify(only)})`);
  }

  overflow(): Promise<string[]> {
    return this.evaluate("measure.overflow()");
  }

  /** A PNG of the viewport, scaled down if it would be too large to keep. */
  async screenshot(): Promise<Buffer> {
    let png = await this.page.screenshot();
    for (let scale = 0.75; png.length >= MAX_SCREENSHOT_BYTES; scale *= 0.75) {
      const clip = { x: 0, y: 0, ...this.page.viewportSize()!, scale };
      const { data } = await this.session.send("Page.captureScreenshot", { clip });
      png = Buffer.from(data, "base64");
    }
    return png;
  }

  private async evaluate<Result>(expression: string): Promise<Result> {
    const { result, exceptionDetails } = await this.session.send("Runtime.evaluate", {
      expression,
      contextId: this.contextId,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(`The audit broke: ${result.description}`);
    return result.value;
  }
}

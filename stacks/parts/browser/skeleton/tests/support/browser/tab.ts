// A test's own browser context. It traces what the pages do, and ends the test soon after a fault.
import type { BrowserContext, Page, Request, Response } from "playwright";
import type { Trace } from "../trace";
import { browser, STEP_MS, webUrl } from "./chromium";
import { explain } from "./failure";
import { operationAt, pageAt } from "./routes";

export type Storage = Awaited<ReturnType<BrowserContext["storageState"]>>;

export const DESKTOP = { width: 1280, height: 800 };
/** A page may send the user there, to sign in with a provider. */
const FAKES_ORIGIN = "http://127.0.0.1:4100";
const POLL_MS = 20;
/** Faults come in bunches, and each one left unsaid costs its coder a round. */
const GATHER_MS = 300;

export class Tab {
  /** What the test last asked for, and an error whose stack says where. */
  lastStep?: { text: string; site: Error };

  /** Set while nobody is acting, when a refused request can only be the page's own mistake. */
  isIdle = false;

  private readonly origin = new URL(webUrl()).origin;
  private readonly unanswered = new Set<Request>();
  private readonly faults = new Set<string>();
  private readonly fault = Promise.withResolvers<never>();

  private constructor(
    readonly page: Page,
    private readonly trace: Trace,
  ) {
    const context = page.context();
    context.on("weberror", (event) => this.fail(`Uncaught ${describeError(event.error())}`));
    context.on("console", (message) => {
      // The browser's own notes of failed requests have no arguments. Those are judged below.
      const isNote = message.args().length === 0 && message.text().startsWith("Failed to load");
      if (isNote || !["error", "assert"].includes(message.type())) return;
      const { url, lineNumber } = message.location();
      this.fail(`Console error: ${message.text()} (${url}:${lineNumber + 1})`);
    });
    context.on("dialog", (dialog) => {
      if (dialog.type() === "beforeunload") void dialog.accept();
      else this.fail(`The page called ${dialog.type()}(), which blocks it. Ask within the page.`);
    });
    context.on("request", (request) => this.onRequest(request));
    context.on("response", (response) => this.onResponse(response));
    context.on("requestfailed", (request) => this.onRequestFailed(request));
    page.on("crash", () => this.fail("The page crashed."));
    page.on("framenavigated", () => this.touch(pageAt(new URL(page.url()))));
  }

  /** Runs `work` in a new context. A failure says what the page showed at the time. */
  static async use(trace: Trace, work: (tab: Tab) => Promise<unknown>, storageState?: Storage) {
    const context = await (
      await browser()
    ).newContext({
      baseURL: webUrl(),
      storageState,
      viewport: DESKTOP,
      locale: "en-US",
      timezoneId: "UTC",
      reducedMotion: "reduce",
      permissions: ["clipboard-read", "clipboard-write"],
    });
    context.setDefaultTimeout(STEP_MS);
    context.setDefaultNavigationTimeout(3 * STEP_MS);
    const tab = new Tab(await context.newPage(), trace);
    try {
      await Promise.race([work(tab).then(() => tab.settle()), tab.fault.promise]);
      if (tab.faults.size > 0) await tab.fault.promise;
    } catch (error) {
      // A fault explains more than the step that it upset.
      const cause = tab.faults.size > 0 ? await tab.fault.promise.catch((fault) => fault) : error;
      throw await explain(cause, tab, trace);
    } finally {
      await context.close();
    }
  }

  /** Leaves only once the last page has finished, so that nothing it was saving is cut off. */
  async visit(address: string): Promise<Response | null> {
    await this.settle();
    // A change of fragment alone would not load the page again.
    if (this.page.url().includes("#") || address.includes("#")) await this.page.goto("about:blank");
    const response = await this.page.goto(address);
    await this.settle();
    return response;
  }

  /** Waits until the page has loaded, awaits no answer and shows nothing as busy. */
  async settle(): Promise<void> {
    if (this.page.url() === "about:blank") return;
    const timer = setTimeout(() => {
      const [request] = this.unanswered;
      const cause = request
        ? `${this.describe(request)} has no answer`
        : 'it still shows aria-busy="true", or its script never yields';
      this.fail(`The page did not settle: ${cause}.`);
    }, 2 * STEP_MS);
    try {
      // Twice in a row, since one answer often starts the next request.
      for (let quiet = 0; quiet < 2; quiet = (await this.isQuiet()) ? quiet + 1 : 0) {
        await Bun.sleep(POLL_MS);
      }
    } finally {
      clearTimeout(timer);
    }
    if (await this.shows("[data-stub]")) throw new Error("This page is still a stub.");
  }

  async shows(selector: string): Promise<boolean> {
    return this.page.locator(selector).filter({ visible: true }).first().isVisible();
  }

  private async isQuiet(): Promise<boolean> {
    await this.page.waitForLoadState();
    // Asking the page would only slow it down while it has answers to come.
    if (this.unanswered.size > 0) return false;
    return !(await this.shows('[aria-busy="true"]')) && this.unanswered.size === 0;
  }

  private onRequest(request: Request): void {
    const url = new URL(request.url());
    const isSignIn = url.origin === FAKES_ORIGIN && request.isNavigationRequest();
    if (url.protocol.startsWith("http") && url.origin !== this.origin && !isSignIn) {
      this.fail(`Request to another host: ${url.href}. Pages may use only their own origin.`);
    }
    this.unanswered.add(request);
    this.touch(operationAt(request.method(), url));
  }

  private onResponse(response: Response): void {
    const [request, status] = [response.request(), response.status()];
    // The requests of a page that has been left are not always reported as ended.
    if (request.isNavigationRequest()) this.unanswered.clear();
    else this.unanswered.delete(request);

    if (operationAt(request.method(), new URL(request.url()))) {
      const sent = `${this.describe(request)} ${request.postData() ?? ""}`.trim();
      this.trace.exchanges.push({ request: `browser: ${sent}`, response: String(status) });
    }
    // A page may always ask whether anybody is signed in.
    const mayBeRefused = this.isIdle ? status === 401 : status < 500;
    const isRefusal = mayBeRefused && ["fetch", "xhr", "document"].includes(request.resourceType());
    const isStagedOutage = status === 502 && this.trace.fakes.size > 0;
    if (status >= 400 && !isRefusal && !isStagedOutage) {
      this.fail(`Failed request: ${this.describe(request)} answered ${status}.`);
    }
  }

  private onRequestFailed(request: Request): void {
    this.unanswered.delete(request);
    const reason = request.failure()?.errorText;
    if (reason !== "net::ERR_ABORTED") {
      this.fail(`Failed request: ${this.describe(request)} ended in ${reason}.`);
    }
  }

  private touch(id: string | undefined): void {
    if (id && !this.trace.operations.includes(id)) this.trace.operations.push(id);
  }

  private describe(request: Request): string {
    return `${request.method()} ${request.url()}`;
  }

  private fail(message: string): void {
    this.faults.add(message);
    void this.gatherFaults();
  }

  /** On a busy machine, a page that is loading has more faults to come. */
  private async gatherFaults(): Promise<void> {
    await Bun.sleep(GATHER_MS);
    await this.page.waitForLoadState("load", { timeout: STEP_MS }).catch(() => undefined);
    this.fault.reject(new Error([...this.faults].join("\n")));
  }
}

function describeError({ name, message, stack }: Error): string {
  const frames = stack?.match(/^\s+at .*/gm) ?? [];
  return [`${name}: ${message}`, ...frames.slice(0, 3)].join("\n");
}

import { BROWSER_TEST } from "./browser/chromium";
import type { PageId } from "./browser/routes";
import { Tab } from "./browser/tab";
import { declareTest } from "./declare";
import type { Trace } from "./trace";

/** Declares a test that a page loads from its file with no error and no failed request. */
export function opensFromDisk(id: PageId, path: string): void {
  const run = async (trace: Trace) => {
    trace.operations.push(id);
    // Known without the cost of starting a browser.
    if ((await Bun.file(path).text()).includes("data-stub")) throw new Error(`${path} is a stub`);
    return Tab.use(trace, (tab) => tab.visit(Bun.pathToFileURL(path).href));
  };
  declareTest("platform", `the ${id} page opens from disk`, run, BROWSER_TEST);
}

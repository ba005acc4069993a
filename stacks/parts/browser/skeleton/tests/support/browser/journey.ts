// Tests that use the app as a person does, each in a fresh browser context.
import { type Backend, connectBackend } from "../backend";
import { declareShowcase, declareTest, type Run } from "../declare";
import { type Demo, demoAccount, isPreview } from "../demo";
import { BROWSER_TEST } from "./chromium";
import { inert } from "./inert";
import { noteFailure } from "./scenes";
import { Tab } from "./tab";
import { createUi, type Ui } from "./ui";

type Body<Extra = unknown> = (tools: Backend & { ui: Ui } & Extra) => Promise<unknown>;

/** Declares a test of the given requirements, such as "R3 R4". It runs alongside the others. */
export function journey(requirements: string, title: string, body: Body): void {
  declareTest(requirements, title, inBrowser(body), BROWSER_TEST);
}

/** Declares a test that makes realistic data, and shows each of its slice's pages with it. */
export function showcase(requirements: string, body: Body<{ demo: Demo }>): void {
  const run = inBrowser((tools) => body({ ...tools, demo: demoAccount() }));
  declareShowcase(requirements, run, BROWSER_TEST);
}

function inBrowser(body: Body): Run {
  const file = Bun.main;
  return async (trace) => {
    const backend = connectBackend(trace);
    if (isPreview) return body({ ...backend, ui: inert });
    try {
      return await Tab.use(trace, (tab) => body({ ...backend, ui: createUi(tab, trace) }));
    } catch (error) {
      noteFailure(file, trace);
      throw error;
    }
  };
}

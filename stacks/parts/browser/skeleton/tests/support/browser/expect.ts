// One `expect` for both kinds of subject: Playwright's, which waits, for locators, and Bun's for values.
import { expect as expectValue } from "bun:test";
import type { Locator } from "playwright";
import type { Expect } from "playwright/test";
import { playwright, STEP_MS } from "./chromium";
import { inert } from "./inert";

declare const playwrightExpect: Expect;
type LocatorAssertions = ReturnType<typeof playwrightExpect<Locator>>;
/** `any` would otherwise pass for a locator. */
type NotAny<T> = 0 extends 1 & T ? never : T;
type ExpectLocator = <T extends Locator>(locator: NotAny<T>, message?: string) => LocatorAssertions;

export const expect = new Proxy(expectValue, {
  get: (_, key) => {
    const member = Reflect.get(expectValue, key);
    return typeof member === "function" ? member.bind(expectValue) : member;
  },
  apply: (_, __, [subject, ...rest]) => {
    if (subject === inert) return inert;
    if (typeof subject?.getByRole !== "function") return expectValue(subject, ...rest);
    return playwright().expect.configure({ timeout: STEP_MS })(subject, ...rest);
  },
}) as ExpectLocator & typeof expectValue;

// All that a judge knows of the app: an address to send requests to, or one to open in a browser.
import { afterAll, expect, setDefaultTimeout } from "bun:test";
import type { Page } from "playwright/test";

export type { Page };

/** What an app sent. It has no type, since its shape is what the judge is there to check. */
export type Json = any;

export interface Reply {
  request: string;
  status: number;
  headers: Headers;
  text: string;
  body: Json;
}

// No PRD sets a speed, and an app may hash passwords on a busy machine.
setDefaultTimeout(180_000);

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`set ${name} to the address of the app to judge`);
  return value.split(",")[0].replace(/\/$/, "");
}

function parsed(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export class Client {
  constructor(private readonly headers: Record<string, string> = {}) {}

  with = (headers: Record<string, string>) => new Client({ ...this.headers, ...headers });
  bearer = (token: string) => this.with({ authorization: `Bearer ${token}` });

  get = (path: string, query?: Record<string, string | number | boolean>) => {
    const pairs = Object.entries(query ?? {}).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
    return this.send("GET", pairs.length > 0 ? `${path}?${pairs.join("&")}` : path);
  };
  post = (path: string, body?: Json) => this.send("POST", path, JSON.stringify(body));
  put = (path: string, body?: Json) => this.send("PUT", path, JSON.stringify(body));
  patch = (path: string, body?: Json) => this.send("PATCH", path, JSON.stringify(body));
  delete = (path: string) => this.send("DELETE", path);

  /** Sends a body exactly as given. Redirects are not followed. */
  async send(method: string, path: string, body?: string, type = "application/json"): Promise<Reply> {
    const headers = body === undefined ? this.headers : { "content-type": type, ...this.headers };
    const response = await fetch(setting("API_URLS") + path, { method, headers, body, redirect: "manual" });
    const text = await response.text();
    return {
      request: `${method} ${path}`,
      status: response.status,
      headers: response.headers,
      text,
      body: parsed(text),
    };
  }
}

export const api = new Client();

const summary = (reply: Reply) => `${reply.request} answered ${reply.status} ${reply.text.slice(0, 300)}`;

/** Requires a status, and gives the body. */
export async function ok(pending: Reply | Promise<Reply>, status = 200): Promise<Json> {
  const reply = await pending;
  expect(reply.status, summary(reply)).toBe(status);
  return reply.body;
}

export const created = (pending: Reply | Promise<Reply>) => ok(pending, 201);

/** Makes the check for a PRD's errors, given where its error shape keeps the code. */
export function refusals(codeOf: (body: Json) => unknown) {
  return async (pending: Reply | Promise<Reply>, status: number, code: string): Promise<Json> => {
    const reply = await pending;
    const body = await ok(reply, status);
    expect(codeOf(body ?? {}), summary(reply)).toBe(code);
    return body;
  };
}

/** Starts all the calls before it waits for any. */
export const atOnce = <T>(count: number, call: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => call(index)));

/** How many replies had each status, as in `{ 201: 1, 409: 9 }`. */
export function statuses(replies: Reply[]): Record<number, number> {
  const counts: Record<number, number> = {};
  for (const { status } of replies) counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}

export const pluck = (rows: Json[], field: string): Json[] => rows.map((row) => row[field]);

/** Lower-case letters and digits that no other test uses. */
export const unique = (prefix = "x") => prefix + crypto.randomUUID().replaceAll("-", "").slice(0, 10);

/** Ids that name nothing, in the forms that apps commonly use and in one that none does. */
export const unknownIds = ["0123456789abcdef01234567", "3f2b8c1e-7a4d-4e9b-9c55-0d6f1a2b3c4d", "nothing"];

/** Lets the clock move on, so that an app may order by a time in milliseconds. */
export const tick = () => Bun.sleep(3);

/** The element with this role and exactly this accessible name. */
export const named = (page: Page, role: Parameters<Page["getByRole"]>[0], name: string) =>
  page.getByRole(role, { name, exact: true });

/** Starts Chromium for this file's tests. Each `visit` is a first visit, with empty storage. */
export async function browser() {
  // Imported here because an API's sandbox has no Playwright.
  const playwright = await import("playwright/test");
  const chromium = await playwright.chromium.launch({
    executablePath: process.env.CHROMIUM_PATH,
    args: ["--disable-gpu"],
  });
  afterAll(() => chromium.close());
  return {
    see: playwright.expect.configure({ timeout: 10_000 }),
    async visit(path = "/"): Promise<Page> {
      await Promise.all(chromium.contexts().map((context) => context.close()));
      const page = await chromium.newPage({ baseURL: setting("WEB_URL"), locale: "en-US" });
      page.setDefaultTimeout(30_000);
      await page.goto(path);
      return page;
    },
  };
}

// What passing tests sent and got, appended to TRAFFIC_FILE as JSON lines when that is set.
// ./collection is made from it.
import { appendFileSync } from "node:fs";
import { type Exchange, succeeded } from "./recordings";

/** A request that succeeded. A file in its body is an `Upload`. */
export interface Noted {
  operation: string;
  method: string;
  path: string;
  input: { params?: object; query?: object; headers?: object; body?: unknown };
  sentAt: number;
  answer: { status: number; headers?: object; body: unknown };
}

export interface Upload {
  $file: string;
  type: string;
}

/** One with no `test` is an aside, which any test may draw on. */
export interface Traffic {
  test?: string;
  requests: Noted[];
}

const MOST_REQUESTS = 80;
const LONGEST_BODY = 4000;
const LONGEST_ANSWER = 50_000;

export async function noteTest(test: string, exchanges: Exchange[]): Promise<void> {
  if (!process.env.TRAFFIC_FILE) return;
  const noted = exchanges.filter(succeeded).slice(0, MOST_REQUESTS).map(note);
  const settled = await Promise.allSettled(noted);
  const requests = settled.flatMap((one) => (one.status === "fulfilled" && one.value) || []);
  append({ test, requests });
}

/** For a POST that tests depend on although the contract does not have it. */
export function noteAside(operation: string, path: string, body: object, answer: Noted["answer"]) {
  const input = { body };
  append({ requests: [{ operation, method: "POST", path, input, sentAt: Date.now(), answer }] });
}

async function note({ call, sentAt, answer }: Exchange): Promise<Noted | undefined> {
  const { endpoint, method, path, params, query, headers } = call;
  // Raw requests are left out: they have no parameters to tell apart.
  if (!endpoint || !params || !answer) return undefined;
  const body = await plain(call.body);
  if ((JSON.stringify(body) ?? "").length > LONGEST_BODY) return undefined;
  const isKept = answer.text.length < LONGEST_ANSWER && !(answer.body instanceof Uint8Array);
  return {
    operation: endpoint.id,
    method,
    path,
    input: { headers, params, query, body },
    sentAt,
    answer: {
      status: answer.status,
      headers: answer.headers.toJSON(),
      body: isKept ? answer.body : undefined,
    },
  };
}

/** A collection holds only text, so other bytes give way to some, and the app may refuse it. */
async function plain(value: unknown): Promise<unknown> {
  if (value instanceof Uint8Array) return "sample";
  if (value instanceof Blob) {
    const text = await value.text();
    const $file = /^[^\0-\b\ufffd]{1,2000}$/.test(text) ? text : "sample";
    return { $file, type: value.type || "application/octet-stream" } satisfies Upload;
  }
  if (Array.isArray(value)) return Promise.all(value.map(plain));
  if (value?.constructor !== Object) return value;
  const fields = Object.entries(value).map(async ([name, item]) => [name, await plain(item)]);
  return Object.fromEntries(await Promise.all(fields));
}

function append(traffic: Traffic): void {
  const file = process.env.TRAFFIC_FILE;
  try {
    if (file) appendFileSync(file, `${JSON.stringify(traffic)}\n`);
  } catch {
    // No test fails for the sake of documentation.
  }
}

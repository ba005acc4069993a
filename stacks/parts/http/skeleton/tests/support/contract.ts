// Judges a response against the contract, so that no test has to.
import type { TSchema } from "@sinclair/typebox";
import { errorSchema } from "../../contract/conventions";
import { contentAt, type Operation } from "../../contract/lib/operation";
import { conform, summarize } from "../../contract/lib/conform";
import type { Result } from "./transport";

/** What is wrong with the response, if anything. `operation` is absent for other routes. */
export function findViolation(
  operation: Operation | undefined,
  { status, headers, body }: Result,
  serviceMayFail = false,
) {
  if (status === 501) return "not implemented";
  const isExpected = operation?.errors.includes(status) || (status === 502 && serviceMayFail);
  if (status >= 500 && !isExpected) return "the server failed";
  if (status >= 400) return mismatch(errorSchema, body);
  if (!operation) return undefined;

  if (!operation.statuses.includes(status)) return `status ${status} is not in the contract`;
  if (status > 300 && status !== 304 && !headers.has("location"))
    return "a redirect needs a Location";
  const content = contentAt(operation, status);
  if (!content) return body === undefined ? undefined : "the response should have no body";
  return content.schema && mismatch(content.schema, body);
}

function mismatch(schema: TSchema, body: unknown): string | undefined {
  const { value, problems } = conform(schema, body, "response");
  if (problems.length > 0) return `the body breaks its schema (${summarize(problems)})`;
  return Bun.deepEquals(value, body) ? undefined : "the body's fields differ from its schema's";
}

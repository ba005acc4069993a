// A fake of a JSON API. Like the real one, it refuses a wrong key and a request of the wrong shape.
import { conform, summarize } from "../../../contract/lib/conform";
import { fromPairs } from "../../../contract/lib/fields";
import { matchesPath, pathParameters } from "../../../contract/lib/paths";
import type { HttpService } from "../../../contract/lib/service";
import { byPrecedence } from "../endpoints";
import type { Trace } from "../trace";
import { controls, receive } from "./scripts";
import { refuse, serveFake } from "./server";

interface Setup {
  key?: string;
  /** By call: what it answers unless a test says otherwise. */
  examples: Record<string, unknown>;
}

export function serveHttpService(service: HttpService, { key, examples }: Setup): void {
  const calls = Object.entries(service.calls).toSorted(([, a], [, b]) => byPrecedence(a, b));
  serveFake(service.name, async (request, path) => {
    if (!hasKey(request, service, key)) return refuse(401, "Wrong API key");
    const match = calls.find(
      ([, call]) => call.method === request.method && matchesPath(call.path, path),
    );
    if (!match) return refuse(404, "No such call");

    const [id, call] = match;
    const search = new URL(request.url).searchParams;
    const query = call.query && conform(call.query, fromPairs(search), "text");
    const body = call.body && conform(call.body, await readJson(request), "response");
    const problems = [query, body].flatMap((part) => part?.problems ?? []);
    if (problems.length > 0) return refuse(400, summarize(problems));

    const params = call.path.includes("{") ? pathParameters(call.path, path) : undefined;
    // Through JSON, so that a test sees date-times as text and no absent parts.
    const input = JSON.parse(JSON.stringify({ params, query: query?.value, body: body?.value }));
    const script = receive(`${service.name}.${id}`, input);
    if (script && script.status !== 200) return refuse(script.status, "The test asked for this");
    if (!call.response) return new Response(null, { status: 204 });
    return Response.json(script ? script.body : examples[id]);
  });
}

export function httpControls<Input, Output>(service: string, call: string, trace: Trace) {
  return controls<Input, Output>(`${service}.${call}`, () => trace.fakes.add(service));
}

function hasKey(request: Request, { key: place }: HttpService, key?: string): boolean {
  if (!place) return true;
  if ("query" in place) return new URL(request.url).searchParams.get(place.query) === key;
  return request.headers.get(place.header) === (place.scheme ? `${place.scheme} ${key}` : key);
}

/** Undefined for anything but JSON, which validation then reports. */
function readJson(request: Request): Promise<unknown> {
  return request.json().catch(() => undefined);
}

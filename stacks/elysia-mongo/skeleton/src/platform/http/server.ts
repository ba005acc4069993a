// The Elysia app. Elysia routes and serves; validation is done here, because the contract wants
// guards before validation, no coercion in JSON, and a bad response to count as the server's fault.
import { Elysia } from "elysia";
import type { Db } from "mongodb";
import { health } from "../../../contract/conventions";
import type { Settings } from "../../settings";
import { httpError, notFound } from "../errors";
import { log } from "../log";
import { docs } from "./docs";
import { routerPattern } from "./paths";
import { authenticate, type Limits, readInput } from "./request";
import { failure, success } from "./response";
import type { Reply, Route } from "./route";

const PING_TIMEOUT_MS = 2000;

export function createServer(routes: Route[], database: Db, settings: Settings) {
  const app = new Elysia({
    serve: {
      // Bun's development error page shows source code to the client.
      development: false,
      // Bun's own refusal has no error envelope, so `readInput` enforces the limits.
      maxRequestBodySize: Number.MAX_SAFE_INTEGER,
      // Otherwise a second instance would silently share the port.
      reusePort: false,
      // Past this many seconds without a byte, Bun cuts off even a request that is being answered.
      idleTimeout: 120,
    },
  });
  app.onError(({ code, error, request }) =>
    failure(code === "NOT_FOUND" ? notFound("No such route") : error, request),
  );

  for (const [path, respond] of Object.entries(docs)) app.get(path, respond);
  app.get(health.path, ({ request }) => checkHealth(database, request));

  for (const route of routes) {
    const { method, path } = route.operation;
    const handle = async ({ request }: { request: Request }) => {
      const started = performance.now();
      const response = await run(route, request, settings);
      const ms = Math.round(performance.now() - started);
      // Logs the path's template, because the path itself may hold a secret.
      if (settings.LOG_REQUESTS) log.info("request", { method, path, status: response.status, ms });
      return response;
    };
    app.route(method, routerPattern(path), handle, { parse: "none" });
  }
  return app;
}

async function checkHealth(database: Db, request: Request): Promise<Response> {
  try {
    // A signal, because `timeoutMS` does not shorten the wait for a server that is down.
    await database.command({ ping: 1 }, { signal: AbortSignal.timeout(PING_TIMEOUT_MS) });
    return Response.json(health.body);
  } catch (error) {
    log.error("health check", error);
    return failure(httpError(503, "The database is unreachable"), request);
  }
}

async function run(route: Route, request: Request, limits: Limits) {
  const headers = new Headers();
  let [status] = route.operation.statuses;
  const reply: Reply = {
    status(chosen) {
      status = chosen;
    },
    header(name, value) {
      // A header carries only ASCII, but a redirect's target or a file's name may hold anything.
      const text = String(value)
        .toWellFormed()
        .replaceAll(/[^ -~]+/g, encodeURIComponent);
      if (name.toLowerCase() === "set-cookie") headers.append(name, text);
      else headers.set(name, text);
    },
  };
  try {
    const caller = await authenticate(route, request);
    const input = await readInput(route, request, limits);
    const result = await route.handle({ ...input, caller, reply });
    return success(route.operation, result, status, headers);
  } catch (error) {
    return failure(error, request, headers);
  }
}

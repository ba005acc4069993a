// Serves the fakes of outside services from the test process, each under its own first segment.

export type Responder = (request: Request, path: string) => Response | Promise<Response>;

/** The settings that the app has under test point here. */
const ADDRESS = { hostname: "127.0.0.1", port: 4100 };

const responders = new Map<string, Responder>();

export function hasFakes(): boolean {
  return responders.size > 0;
}

export function serveFake(name: string, responder: Responder): void {
  if (!hasFakes()) Bun.serve({ ...ADDRESS, development: false, fetch: dispatch }).unref();
  responders.set(name, responder);
}

export function refuse(status: number, error: string): Response {
  return Response.json({ error }, { status });
}

function dispatch(request: Request) {
  const [, name, ...rest] = new URL(request.url).pathname.split("/");
  return responders.get(name)?.(request, `/${rest.join("/")}`) ?? refuse(404, "No such service");
}

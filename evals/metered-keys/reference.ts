import * as r from "../reference-support.ts";

const fault = r.faults("utf16-length", "overspend-race", "revokes-any-key");

type Key = { projectId: string; label: string; scopes: string[]; key: string; revoked: boolean; spent: number };
const projects = new r.Table<{ name: string; credits: number }>();
const keys = new r.Table<Key>();
const keysOf = (projectId: string) => keys.where((key) => key.projectId === projectId);
const issue = (projectId: string, label: string, scopes: string[]) =>
  keys.add({ projectId, label, scopes, key: `wc_${crypto.randomUUID()}`, revoked: false, spent: 0 });

function caller({ headers }: r.Call, scope?: string) {
  const [key] = keys.where((known) => known.key === headers.get("x-api-key") && !known.revoked);
  if (!key) r.refuse(401, "invalid_key");
  return !scope || key.scopes.includes(scope) ? key : r.refuse(403, "missing_scope");
}

function usage({ projectId }: Key) {
  const { credits } = projects.need(projectId);
  const spent = r.sum(keysOf(projectId).map((key) => key.spent));
  return { credits, spent, remaining: credits - spent };
}

const shape = (type: string) => ({ error: { type, message: type } });

r.serve(
  { invalid: [400, "invalid_body"], missing: "not_found", shape },
  {
    "POST /projects": ({ body }) => {
      const project = projects.add({ name: r.text(body.name, 1, 50), credits: r.integer(body.credits, 1, 10_000) });
      return r.created({ ...project, key: issue(project.id, "default", ["manage", "count"]).key });
    },
    "POST /count": async (call) => {
      const [me, text] = [caller(call, "count"), r.text(call.body.text, 1, 5000)];
      const cost = Math.ceil((fault("utf16-length") ? text : [...text]).length / 100);
      const answer = (status: number, body: r.Json) =>
        Response.json(body, { status, headers: { "x-credits-remaining": String(usage(me).remaining) } });
      if (cost > usage(me).remaining) return answer(429, shape("out_of_credits"));
      if (fault("overspend-race")) await r.roundTrip();
      me.spent += cost;
      return answer(200, { words: text.match(/[^ \t\r\n]+/g)?.length ?? 0, cost });
    },
    "GET /usage": (call) => usage(caller(call)),
    "POST /keys": (call) => {
      const { projectId } = caller(call, "manage");
      const scopes = r.list(call.body.scopes, 1).map((scope) => r.oneOf(scope, ["manage", "count"]));
      return r.created(issue(projectId, r.text(call.body.label, 1, 50), scopes));
    },
    "GET /keys": (call) => ({
      keys: keysOf(caller(call, "manage").projectId).map(({ key, ...rest }) => ({ ...rest, last4: key.slice(-4) })),
    }),
    "DELETE /keys/:id": (call) => {
      const [{ projectId }, key] = [caller(call, "manage"), keys.need(call.params.id)];
      if (key.projectId !== projectId && !fault("revokes-any-key")) r.missing();
      const left = keysOf(projectId).filter((other) => other !== key && !other.revoked);
      if (!left.some((other) => other.scopes.includes("manage"))) r.refuse(409, "last_manager");
      key.revoked = true;
      return r.noContent();
    },
  },
);

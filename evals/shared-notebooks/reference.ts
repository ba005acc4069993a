import * as r from "../reference-support.ts";

const fault = r.faults("strangers-get-403", "editors-rename", "last-owner-race");

type Notebook = { id: string; title: string; text: string; roles: Map<string, string> };
const passwords = new Map<string, string>();
const sessions = new r.Table<{ handle: string }>();
const notebooks = new r.Table<Omit<Notebook, "id">>();

const forbidden = () => r.refuse(403, "forbidden");
const caller = ({ token }: r.Call) => sessions.get(token)?.handle ?? r.refuse(401, "unauthorized");
const show = ({ roles, ...fields }: Notebook, me: string) => ({
  ...fields,
  myRole: roles.get(me),
  members: [...roles.keys()].toSorted().map((handle) => ({ handle, role: roles.get(handle) })),
});

function open(call: r.Call) {
  const [me, notebook] = [caller(call), notebooks.need(call.params.id)];
  const role = notebook.roles.get(me) ?? (fault("strangers-get-403") ? forbidden() : r.missing());
  return { me, notebook, role };
}

function requireOwnerBesides(handle: string, { roles }: Notebook) {
  if (![...roles].some(([other, role]) => other !== handle && role === "owner")) r.refuse(409, "last_owner");
}

r.serve(
  { invalid: [422, "invalid"], missing: "not_found", shape: (error) => ({ error }) },
  {
    "POST /signup": ({ body }) => {
      const [handle, password] = [r.matching(body.handle, /^[a-z\d]{3,20}$/), r.text(body.password, 8, 64)];
      if (passwords.has(handle)) r.refuse(409, "handle_taken");
      passwords.set(handle, password);
      return r.created({ token: sessions.add({ handle }).id });
    },
    "POST /login": ({ body }) => {
      if (passwords.get(r.text(body.handle)) !== r.text(body.password)) r.refuse(401, "unauthorized");
      return { token: sessions.add({ handle: body.handle }).id };
    },
    "POST /notebooks": (call) => {
      const [me, title] = [caller(call), r.text(call.body.title, 1, 100)];
      return r.created(show(notebooks.add({ title, text: "", roles: new Map([[me, "owner"]]) }), me));
    },
    "GET /notebooks": (call) => {
      const me = caller(call);
      return notebooks.where((notebook) => notebook.roles.has(me)).map((notebook) => show(notebook, me));
    },
    "GET /notebooks/:id": (call) => show(open(call).notebook, caller(call)),
    "PATCH /notebooks/:id": (call) => {
      const { me, notebook, role } = open(call);
      const { title = notebook.title, text = notebook.text } = call.body;
      if (role === "viewer" || (role === "editor" && "title" in call.body && !fault("editors-rename"))) forbidden();
      return show(Object.assign(notebook, { title: r.text(title, 1, 100), text: r.text(text, 0, 10_000) }), me);
    },
    "PUT /notebooks/:id/members/:handle": (call) => {
      const [{ me, notebook, role }, { handle }] = [open(call), call.params];
      if (role !== "owner") forbidden();
      if (!passwords.has(handle)) r.missing();
      if (r.oneOf(call.body.role, ["owner", "editor", "viewer"]) !== "owner") requireOwnerBesides(handle, notebook);
      notebook.roles.set(handle, call.body.role);
      return show(notebook, me);
    },
    "DELETE /notebooks/:id/members/:handle": async (call) => {
      const [{ me, notebook, role }, { handle }] = [open(call), call.params];
      if (role !== "owner" && handle !== me) forbidden();
      requireOwnerBesides(handle, notebook);
      if (fault("last-owner-race")) await r.roundTrip();
      return notebook.roles.delete(handle) ? r.noContent() : r.missing();
    },
  },
);

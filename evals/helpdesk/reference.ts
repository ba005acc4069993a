import * as r from "../reference-support.ts";

const fault = r.faults("notes-leak", "foreign-tags", "numbering-race", "role-kept-in-token");

const staff = ["admin", "agent"];
const roles = [...staff, "customer"];
const priorities = ["urgent", "high", "normal", "low"];
const moves: Record<string, string[]> = {
  open: ["pending", "solved"],
  pending: ["open", "solved"],
  solved: ["open", "closed"],
  closed: [],
};

type User = { id: string; workspace: string; email: string; name: string; role: string; active: boolean };
interface Ticket {
  workspace: string;
  number: number;
  subject: string;
  description: string;
  priority: string;
  status: string;
  requesterId: string;
  assigneeId: string | null;
  tagIds: string[];
  rating: number | null;
}
const users = new r.Table<Omit<User, "id">>();
const passwords = new Map<string, string>();
const sessions = new r.Table<{ userId: string; role: string }>();
const tickets = new r.Table<Ticket>();
const comments = new r.Table<{ ticketId: string; authorId: string; body: string; internal: boolean }>();
const tags = new r.Table<{ workspace: string; name: string }>();

const conflict = () => r.refuse(409, "invalid_state");
const forbidden = () => r.refuse(403, "forbidden");
const beside = (me: User) => (row: { workspace: string }) => row.workspace === me.workspace;
const own = <T extends { workspace: string }>(me: User, row: T) => (beside(me)(row) ? row : r.missing());
const sees = (me: User) => (ticket: Ticket) =>
  beside(me)(ticket) && (me.role !== "customer" || ticket.requesterId === me.id);
const session = (user: User) => r.created({ token: sessions.add({ userId: user.id, role: user.role }).id, user });
const show = (ticket: Ticket) => ({
  ...ticket,
  tags: tags
    .where((tag) => ticket.tagIds.includes(tag.id))
    .map((tag) => tag.name)
    .toSorted(),
});

function register(body: r.Json, workspace: string, role: string) {
  const [email, name, password] = [r.email(body.email), r.text(body.name, 1, 80), r.text(body.password, 8, 64)];
  if (passwords.has(email)) r.refuse(409, "duplicate");
  passwords.set(email, password);
  return users.add({ workspace, email, name, role, active: true });
}

const by = (allowed: string[], handle: (me: User, call: r.Call) => r.Json) => (call: r.Call) => {
  const issued = sessions.get(call.token);
  const me = issued && users.get(issued.userId);
  if (!me?.active) r.refuse(401, "unauthenticated");
  return allowed.includes(fault("role-kept-in-token") ? issued!.role : me.role) ? handle(me, call) : forbidden();
};

const ticketFor = (me: User, id: string) => (sees(me)(tickets.need(id)) ? tickets.need(id) : r.missing());

/** An operation by which staff change a ticket that is not closed. */
const edit = (changes: (ticket: Ticket, body: r.Json, me: User) => Partial<Ticket>) =>
  by(staff, (me, { params, body }) => {
    const ticket = ticketFor(me, params.id);
    return ticket.status === "closed" ? conflict() : show(Object.assign(ticket, changes(ticket, body, me)));
  });

function tagName(me: User, value: r.Json, self?: string) {
  const name = r.matching(value, /^[a-z]{1,30}$/);
  return tags.where(beside(me)).some((tag) => tag.name === name && tag.id !== self) ? r.refuse(409, "duplicate") : name;
}

r.serve(
  { invalid: [400, "validation"], missing: "not_found", shape: (code) => ({ error: { code, message: code } }) },
  {
    "POST /workspaces": ({ body }) => {
      r.text(body.workspaceName, 1, 80);
      return session(register(body, crypto.randomUUID(), "admin"));
    },
    "POST /sessions": ({ body }) => {
      const [email, password] = [r.email(body.email), r.text(body.password)];
      const [user] = users.where((u) => u.email === email && u.active);
      return user && passwords.get(email) === password ? session(user) : r.refuse(401, "unauthenticated");
    },
    "GET /me": by(roles, (me) => me),
    "POST /users": by(["admin"], (me, { body }) => r.created(register(body, me.workspace, r.oneOf(body.role, roles)))),
    "GET /users": by(staff, (me) => ({ items: users.where(beside(me)) })),
    "PATCH /users/:id": by(["admin"], (me, { params, body }) => {
      const user = own(me, users.need(params.id));
      const changes = { role: r.oneOf(body.role ?? user.role, roles), active: r.flag(body.active ?? user.active) };
      return user === me ? conflict() : Object.assign(user, changes);
    }),

    "POST /tickets": by(roles, async (me, { body }) => {
      const sent = {
        subject: r.text(body.subject, 1, 150),
        description: r.text(body.description, 1, 5000),
        priority: r.oneOf(body.priority ?? "normal", priorities),
      };
      const number = tickets.where(beside(me)).length + 1;
      if (fault("numbering-race")) await r.roundTrip();
      const fresh = { status: "open", assigneeId: null, tagIds: [], rating: null };
      return r.created(show(tickets.add({ ...sent, ...fresh, number, workspace: me.workspace, requesterId: me.id })));
    }),
    "GET /tickets/:id": by(roles, (me, { params }) => show(ticketFor(me, params.id))),
    "GET /tickets": by(roles, (me, { query }) => {
      const [page, size] = [r.queryInteger(query.page, 1, 1), r.queryInteger(query.pageSize, 20, 1, 50)];
      if (query.status) r.oneOf(query.status, Object.keys(moves));
      const found = tickets
        .where(sees(me))
        .filter((t) => t.status === (query.status ?? t.status) && t.assigneeId === (query.assigneeId ?? t.assigneeId))
        .filter((t) => t.subject.toLowerCase().includes(query.q?.toLowerCase() ?? ""))
        .toSorted((a, b) => priorities.indexOf(a.priority) - priorities.indexOf(b.priority));
      return { items: found.slice((page - 1) * size, page * size).map(show), total: found.length };
    }),
    "PATCH /tickets/:id": edit((ticket, body) => ({
      subject: r.text(body.subject ?? ticket.subject, 1, 150),
      priority: r.oneOf(body.priority ?? ticket.priority, priorities),
    })),
    "PUT /tickets/:id/assignee": edit((_, body, me) => {
      const able = users.where(beside(me)).filter((user) => user.active && staff.includes(user.role));
      return { assigneeId: r.oneOf(body.userId, [null, ...able.map((user) => user.id)]) };
    }),
    "POST /tickets/:id/claim": edit((ticket, _, me) => (ticket.assigneeId ? conflict() : { assigneeId: me.id })),
    "POST /tickets/:id/status": edit((ticket, { status }) =>
      moves[ticket.status].includes(r.oneOf(status, Object.keys(moves))) ? { status } : conflict(),
    ),
    "PUT /tickets/:id/tags": edit((_, body, me) => {
      const known = tags.where(fault("foreign-tags") ? undefined : beside(me)).map((tag) => tag.id);
      return { tagIds: r.list(body.tagIds).map((id) => r.oneOf(id, known)) };
    }),
    "POST /tickets/:id/rating": by(roles, (me, { params, body }) => {
      const [ticket, rating] = [ticketFor(me, params.id), r.integer(body.score, 1, 5)];
      if (ticket.requesterId !== me.id) forbidden();
      if (ticket.rating || !["solved", "closed"].includes(ticket.status)) conflict();
      return show(Object.assign(ticket, { rating }));
    }),

    "POST /tickets/:id/comments": by(roles, (me, { params, body }) => {
      const ticket = ticketFor(me, params.id);
      const sent = { body: r.text(body.body, 1, 5000), internal: r.flag(body.internal ?? false) };
      if (sent.internal && me.role === "customer") forbidden();
      if (ticket.status === "closed") conflict();
      if (me.role === "customer") ticket.status = "open";
      return r.created(comments.add({ ...sent, ticketId: ticket.id, authorId: me.id }));
    }),
    "GET /tickets/:id/comments": by(roles, (me, { params }) => {
      const { id } = ticketFor(me, params.id);
      const insider = me.role !== "customer" || fault("notes-leak");
      return { items: comments.where((comment) => comment.ticketId === id && (insider || !comment.internal)) };
    }),

    "POST /tags": by(staff, (me, { body }) =>
      r.created(tags.add({ workspace: me.workspace, name: tagName(me, body.name) })),
    ),
    "GET /tags": by(staff, (me) => ({ items: tags.where(beside(me)).toSorted((a, b) => r.compare(a.name, b.name)) })),
    "PATCH /tags/:id": by(staff, (me, { params, body }) =>
      Object.assign(own(me, tags.need(params.id)), { name: tagName(me, body.name, params.id) }),
    ),
    "DELETE /tags/:id": by(staff, (me, { params }) => {
      tags.delete(own(me, tags.need(params.id)).id);
      return r.noContent();
    }),

    "GET /reports/summary": by(["admin"], (me) => {
      const all = tickets.where(beside(me));
      const scores = all.flatMap((ticket) => ticket.rating ?? []);
      const counts = Object.keys(moves).map((status) => [status, all.filter((t) => t.status === status).length]);
      const averageRating = scores.length > 0 ? Math.round((10 * r.sum(scores)) / scores.length) / 10 : null;
      return { byStatus: Object.fromEntries(counts), averageRating };
    }),
  },
);

import { expect, test } from "bun:test";
import {
  type Client,
  type Json,
  api,
  atOnce,
  created,
  ok,
  pluck,
  refusals,
  statuses,
  tick,
  unique,
  unknownIds,
} from "../support.ts";

const refused = refusals((body) => body.error?.code);
const password = "correct horse";
const details = () => ({ name: "Søren", email: `${unique()}@example.com`, password });

type Person = Client & { id: string; email: string };
const person = ({ token, user }: Json): Person => Object.assign(api.bearer(token), { id: user.id, email: user.email });
const workspace = async () => person(await created(api.post("/workspaces", { workspaceName: unique(), ...details() })));

async function join(admin: Client, role: string) {
  const { email } = await created(admin.post("/users", { ...details(), role }));
  return person(await created(api.post("/sessions", { email, password })));
}

async function team() {
  const admin = await workspace();
  return { admin, agent: await join(admin, "agent"), customer: await join(admin, "customer") };
}

const submit = (who: Client, fields: Json = {}) =>
  who.post("/tickets", { subject: "Help", description: "Broken", ...fields });
const raise = async (who: Client, fields?: Json) => `/tickets/${(await created(submit(who, fields))).id}`;
const items = async (who: Client, path: string, field: string, query?: Json) =>
  pluck((await ok(who.get(path, query))).items, field);
const tag = async (who: Client, name: string): Promise<string> => (await created(who.post("/tags", { name }))).id;

async function move(who: Client, ticket: string, ...steps: string[]) {
  for (const status of steps) expect((await ok(who.post(`${ticket}/status`, { status }))).status).toBe(status);
}

test("emails ignore case, and passwords stay secret", async () => {
  const email = `${unique("Ann")}@Example.com`;
  const reply = await api.post("/workspaces", { workspaceName: "Acme", ...details(), email });
  expect((await created(reply)).user).toMatchObject({ email: email.toLowerCase(), role: "admin", active: true });
  const admin = person(await created(api.post("/sessions", { email: email.toUpperCase(), password })));
  const me = await admin.get("/me");
  expect((await ok(me)).id).toBe(reply.body.user.id);
  for (const { text } of [reply, me, await admin.get("/users")])
    expect(text).not.toMatch(/correct horse|\$argon2|\$2[aby]\$/);
  await refused((await workspace()).post("/users", { ...details(), email, role: "agent" }), 409, "duplicate");
});

test("an email is registered once, even in a race", async () => {
  const sent = { workspaceName: "Acme", ...details() };
  expect(statuses(await atOnce(4, () => api.post("/workspaces", sent)))).toEqual({ 201: 1, 409: 3 });
});

test("bad credentials are refused", async () => {
  const { email } = await workspace();
  await refused(api.post("/sessions", { email, password: "wrong password" }), 401, "unauthenticated");
  await refused(api.post("/sessions", { email: details().email, password }), 401, "unauthenticated");
  for (const path of ["/me", "/users", "/tickets", "/tags", "/reports/summary"]) {
    for (const who of [api, api.bearer("made-up")]) await refused(who.get(path), 401, "unauthenticated");
  }
});

test("malformed input is refused", async () => {
  const admin = await workspace();
  for (const bad of [{ password: "7 chars" }, { role: "owner" }, { name: "" }]) {
    await refused(admin.post("/users", { ...details(), role: "agent", ...bad }), 400, "validation");
  }
  for (const bad of [{ subject: "s".repeat(151) }, { description: "" }, { priority: "asap" }, { subject: 1 }]) {
    await refused(submit(admin, bad), 400, "validation");
  }
  for (const query of ["page=0", "pageSize=51", "pageSize=x", "status=lost"]) {
    await refused(admin.get(`/tickets?${query}`), 400, "validation");
  }
  await refused(admin.send("POST", "/tickets", '{"subject"'), 400, "validation");
  expect((await created(submit(admin, { subject: "s".repeat(150) }))).number).toBe(1);
});

test("each role is kept to its own operations", async () => {
  const { admin, agent, customer } = await team();
  const ticket = await raise(customer);
  const attempts = [
    agent.post("/users", { ...details(), role: "admin" }),
    agent.patch(`/users/${customer.id}`, { role: "admin" }),
    agent.get("/reports/summary"),
    customer.get("/users"),
    customer.get("/tags"),
    customer.post("/tags", { name: "mine" }),
    customer.patch(ticket, { priority: "urgent" }),
    customer.put(`${ticket}/assignee`, { userId: admin.id }),
    customer.put(`${ticket}/tags`, { tagIds: [] }),
    customer.post(`${ticket}/claim`),
    customer.post(`${ticket}/status`, { status: "solved" }),
  ];
  for (const attempt of attempts) await refused(attempt, 403, "forbidden");
  expect(await items(agent, "/users", "id")).toEqual([admin.id, agent.id, customer.id]);
});

test("a change to a user applies to tokens already issued", async () => {
  const { admin, agent } = await team();
  await ok(admin.patch(`/users/${agent.id}`, { role: "customer" }));
  await refused(agent.get("/users"), 403, "forbidden");
  expect(await ok(admin.patch(`/users/${agent.id}`, { active: false }))).toMatchObject({
    role: "customer",
    active: false,
  });
  await refused(agent.get("/me"), 401, "unauthenticated");
  await refused(api.post("/sessions", { email: agent.email, password }), 401, "unauthenticated");
  await refused(admin.patch(`/users/${admin.id}`, { active: false }), 409, "invalid_state");
});

test("workspaces see nothing of each other", async () => {
  const [ours, theirs] = [await workspace(), await workspace()];
  const [ticket, tagId, own] = [await raise(ours), await tag(ours, "billing"), await raise(theirs)];
  const attempts = [
    theirs.get(ticket),
    theirs.patch(ticket, { subject: "Mine" }),
    theirs.get(`${ticket}/comments`),
    theirs.post(`${ticket}/comments`, { body: "Hi" }),
    theirs.post(`${ticket}/claim`),
    theirs.post(`${ticket}/status`, { status: "solved" }),
    theirs.patch(`/users/${ours.id}`, { active: false }),
    theirs.patch(`/tags/${tagId}`, { name: "mine" }),
    theirs.delete(`/tags/${tagId}`),
    ...unknownIds.map((id) => theirs.get(`/tickets/${id}`)),
  ];
  for (const attempt of attempts) await refused(attempt, 404, "not_found");
  await refused(theirs.put(`${own}/tags`, { tagIds: [tagId] }), 400, "validation");
  await refused(theirs.put(`${own}/assignee`, { userId: ours.id }), 400, "validation");
  expect(await items(theirs, "/tickets", "number")).toEqual([1]);
  expect(await items(theirs, "/tags", "name")).toEqual([]);
  await tag(theirs, "billing");
});

test("a customer sees only their own tickets", async () => {
  const { admin, customer } = await team();
  const other = await join(admin, "customer");
  const ticket = await raise(customer);
  const fresh = {
    status: "open",
    priority: "normal",
    requesterId: customer.id,
    assigneeId: null,
    rating: null,
    tags: [],
  };
  expect(await ok(customer.get(ticket))).toMatchObject(fresh);
  for (const path of [ticket, `${ticket}/comments`]) await refused(other.get(path), 404, "not_found");
  await refused(other.post(`${ticket}/comments`, { body: "Me too" }), 404, "not_found");
  expect(await ok(other.get("/tickets", { q: "Help" }))).toMatchObject({ items: [], total: 0 });
});

test("tickets that arrive together are numbered in turn, and paged by 20", async () => {
  const admin = await workspace();
  await atOnce(21, () => raise(admin));
  expect(await items(admin, "/tickets", "number")).toEqual(Array.from({ length: 20 }, (_, n) => n + 1));
  expect(await ok(admin.get("/tickets", { page: 2 }))).toMatchObject({ items: [{ number: 21 }], total: 21 });
  expect(await ok(admin.get("/tickets", { page: 3 }))).toMatchObject({ items: [], total: 21 });
});

test("the queue is by urgency, then number", async () => {
  const admin = await workspace();
  const first = await raise(admin);
  for (const priority of ["low", "high", "normal", "urgent", "high"]) await raise(admin, { priority });
  expect(await items(admin, "/tickets", "number")).toEqual([5, 3, 6, 1, 4, 2]);
  expect(await ok(admin.patch(first, { priority: "urgent" }))).toMatchObject({ subject: "Help" });
  expect(await ok(admin.patch(first, { subject: "Fire" }))).toMatchObject({ priority: "urgent" });
  expect(await items(admin, "/tickets", "number", { page: 2, pageSize: 2 })).toEqual([3, 6]);
});

test("filters combine, and search is literal", async () => {
  const admin = await workspace();
  const first = await raise(admin, { subject: "C++ (beta) crash" });
  await raise(admin, { subject: "Another CRASH" });
  await raise(admin, { subject: "Invoice", description: "crash" });
  await ok(admin.post(`${first}/claim`));
  await move(admin, first, "pending");
  const found = (query: Json) => items(admin, "/tickets", "number", query);
  expect(await found({ q: "crash" })).toEqual([1, 2]);
  expect(await found({ q: "c++ (" })).toEqual([1]);
  expect(await found({ q: ".*" })).toEqual([]);
  expect(await found({ q: "crash", status: "open" })).toEqual([2]);
  expect(await found({ assigneeId: admin.id })).toEqual([1]);
});

test("only active staff can be assigned", async () => {
  const { admin, agent, customer } = await team();
  const path = `${await raise(customer)}/assignee`;
  expect((await ok(admin.put(path, { userId: agent.id }))).assigneeId).toBe(agent.id);
  expect((await ok(admin.put(path, { userId: null }))).assigneeId).toBeNull();
  await ok(admin.patch(`/users/${agent.id}`, { active: false }));
  for (const userId of [agent.id, customer.id, ...unknownIds])
    await refused(admin.put(path, { userId }), 400, "validation");
});

test("one claim wins", async () => {
  const { admin, agent } = await team();
  const ticket = await raise(admin);
  const replies = await atOnce(8, (n) => [admin, agent][n % 2].post(`${ticket}/claim`));
  expect(statuses(replies)).toEqual({ 200: 1, 409: 7 });
  const winner = [admin, agent][replies.findIndex((reply) => reply.status === 200) % 2];
  expect((await ok(admin.get(ticket))).assigneeId).toBe(winner.id);
});

test("statuses move only as allowed", async () => {
  const admin = await workspace();
  const ticket = await raise(admin);
  const barred = async (...targets: string[]) => {
    for (const status of targets) await refused(admin.post(`${ticket}/status`, { status }), 409, "invalid_state");
  };
  await barred("open", "closed");
  await move(admin, ticket, "pending");
  await barred("pending", "closed");
  await move(admin, ticket, "open", "solved");
  await barred("pending", "solved");
  await move(admin, ticket, "open", "pending", "solved", "closed");
  await barred("open", "pending", "solved", "closed");
});

test("a closed ticket is frozen", async () => {
  const admin = await workspace();
  const [ticket, tagId] = [await raise(admin), await tag(admin, "late")];
  await move(admin, ticket, "solved", "closed");
  const attempts = [
    admin.patch(ticket, { subject: "New" }),
    admin.put(`${ticket}/assignee`, { userId: admin.id }),
    admin.post(`${ticket}/claim`),
    admin.put(`${ticket}/tags`, { tagIds: [tagId] }),
    admin.post(`${ticket}/comments`, { body: "PS" }),
  ];
  for (const attempt of attempts) await refused(attempt, 409, "invalid_state");
});

test("internal notes never reach a customer", async () => {
  const { agent, customer } = await team();
  const path = `${await raise(customer)}/comments`;
  expect(await created(customer.post(path, { body: "one" }))).toMatchObject({ authorId: customer.id, internal: false });
  await tick();
  await created(agent.post(path, { body: "two", internal: true }));
  await tick();
  await created(agent.post(path, { body: "three" }));
  await refused(customer.post(path, { body: "four", internal: true }), 403, "forbidden");
  expect(await items(agent, path, "body")).toEqual(["one", "two", "three"]);
  expect(await items(customer, path, "body")).toEqual(["one", "three"]);
});

test("only a customer's comment reopens a ticket", async () => {
  const { agent, customer } = await team();
  const ticket = await raise(customer);
  for (const status of ["pending", "solved"]) {
    await move(agent, ticket, status);
    await created(agent.post(`${ticket}/comments`, { body: "Any news?" }));
    expect((await ok(agent.get(ticket))).status).toBe(status);
    await created(customer.post(`${ticket}/comments`, { body: "Still broken" }));
    expect((await ok(agent.get(ticket))).status).toBe("open");
  }
});

test("the requester rates a finished ticket once", async () => {
  const { agent, customer } = await team();
  const ticket = await raise(customer);
  const rate = (who: Client, score: number) => who.post(`${ticket}/rating`, { score });
  await refused(rate(customer, 5), 409, "invalid_state");
  await move(agent, ticket, "solved", "closed");
  await refused(rate(agent, 5), 403, "forbidden");
  for (const score of [0, 6, 4.5]) await refused(rate(customer, score), 400, "validation");
  expect(statuses(await atOnce(4, () => rate(customer, 4)))).toEqual({ 200: 1, 409: 3 });
  expect((await ok(agent.get(ticket))).rating).toBe(4);
});

test("tickets follow their tags through renaming and deletion", async () => {
  const admin = await workspace();
  const [ticket, vip, bug] = [await raise(admin), await tag(admin, "vip"), await tag(admin, "bug")];
  expect(await items(admin, "/tags", "name")).toEqual(["bug", "vip"]);
  await refused(admin.post("/tags", { name: "bug" }), 409, "duplicate");
  await refused(admin.patch(`/tags/${vip}`, { name: "bug" }), 409, "duplicate");
  await refused(admin.post("/tags", { name: "Bug" }), 400, "validation");
  expect((await ok(admin.put(`${ticket}/tags`, { tagIds: [vip, bug, vip] }))).tags).toEqual(["bug", "vip"]);
  await ok(admin.patch(`/tags/${vip}`, { name: "ace" }));
  expect((await ok(admin.get(ticket))).tags).toEqual(["ace", "bug"]);
  await move(admin, ticket, "solved", "closed");
  await ok(admin.delete(`/tags/${bug}`), 204);
  expect(await items(admin, "/tickets", "tags")).toEqual([["ace"]]);
});

test("the summary counts zeros and rounds halves up", async () => {
  const admin = await workspace();
  const byStatus = { open: 0, pending: 0, solved: 0, closed: 0 };
  expect(await ok(admin.get("/reports/summary"))).toMatchObject({ byStatus, averageRating: null });
  await raise(admin);
  for (const score of [5, 4, 4, 4]) {
    const ticket = await raise(admin);
    await move(admin, ticket, "solved");
    await ok(admin.post(`${ticket}/rating`, { score }));
  }
  const summary = { byStatus: { ...byStatus, open: 1, solved: 4 }, averageRating: 4.3 };
  expect(await ok(admin.get("/reports/summary"))).toMatchObject(summary);
});

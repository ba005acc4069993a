import { expect, test } from "bun:test";
import {
  type Client,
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

const refused = refusals((body) => body.error);
const password = "lab notebook";
const signUp = (handle: string) => api.post("/signup", { handle, password });
const start = async (who: Client, title = "Lab") =>
  `/notebooks/${(await created(who.post("/notebooks", { title }))).id}`;

async function person(prefix?: string) {
  const handle = unique(prefix);
  return Object.assign(api.bearer((await created(signUp(handle))).token), { handle });
}
type Person = Awaited<ReturnType<typeof person>>;
const grant = (who: Client, path: string, to: Person, role: string) =>
  who.put(`${path}/members/${to.handle}`, { role });
const remove = (who: Client, path: string, member: Person) => who.delete(`${path}/members/${member.handle}`);

async function lab() {
  const [owner, editor, viewer] = await Promise.all([person("p"), person("t"), person("a")]);
  const path = await start(owner);
  await ok(grant(owner, path, editor, "editor"));
  await ok(grant(owner, path, viewer, "viewer"));
  return { owner, editor, viewer, path };
}

test("a handle is taken once, and needs its password", async () => {
  const handle = unique();
  expect(statuses(await atOnce(4, () => signUp(handle)))).toEqual({ 201: 1, 409: 3 });
  await refused(signUp(handle), 409, "handle_taken");
  await refused(api.post("/login", { handle, password: "not the one" }), 401, "unauthorized");
  await refused(api.post("/login", { handle: unique(), password }), 401, "unauthorized");
  const { token } = await ok(api.post("/login", { handle, password }));
  expect(await ok(api.bearer(token).get("/notebooks"))).toEqual([]);
  for (const who of [api, api.bearer(handle)]) await refused(who.get("/notebooks"), 401, "unauthorized");
});

test("members see the notebook with their own role", async () => {
  const { owner, editor, viewer, path } = await lab();
  const members = Object.entries({ viewer, owner, editor }).map(([role, { handle }]) => ({ handle, role }));
  expect(await ok(viewer.get(path))).toMatchObject({ title: "Lab", text: "", myRole: "viewer", members });
  await tick();
  await start(viewer, "Audit");
  expect(pluck(await ok(viewer.get("/notebooks")), "myRole")).toEqual(["viewer", "owner"]);
});

test("to a stranger it does not exist", async () => {
  const [owner, stranger] = [await person(), await person()];
  for (const path of [await start(owner), ...unknownIds.map((id) => `/notebooks/${id}`)]) {
    const attempts = [
      stranger.get(path),
      stranger.patch(path, { text: "x" }),
      grant(stranger, path, stranger, "owner"),
      remove(stranger, path, owner),
    ];
    for (const attempt of attempts) await refused(attempt, 404, "not_found");
  }
  expect(await ok(stranger.get("/notebooks"))).toEqual([]);
});

test("an editor changes the text and nothing else", async () => {
  const { owner, editor, viewer, path } = await lab();
  await ok(editor.patch(path, { text: "pH 7" }));
  await refused(editor.patch(path, { title: "Tom's", text: "lost" }), 403, "forbidden");
  await refused(viewer.patch(path, { text: "" }), 403, "forbidden");
  expect(await ok(owner.patch(path, { title: "Lab 2" }))).toMatchObject({ title: "Lab 2", text: "pH 7" });
  expect(await ok(editor.patch(path, { text: "" }))).toMatchObject({ title: "Lab 2", text: "" });
});

test("only owners manage members", async () => {
  const { owner, editor, viewer, path } = await lab();
  for (const who of [editor, viewer]) {
    await refused(grant(who, path, who, "owner"), 403, "forbidden");
    await refused(remove(who, path, owner), 403, "forbidden");
  }
  await refused(remove(editor, path, viewer), 403, "forbidden");
});

test("demotion, removal and leaving apply at once", async () => {
  const { owner, editor, viewer, path } = await lab();
  expect((await ok(grant(owner, path, editor, "viewer"))).members).toHaveLength(3);
  await refused(editor.patch(path, { text: "x" }), 403, "forbidden");
  await ok(remove(owner, path, editor), 204);
  await ok(remove(viewer, path, viewer), 204);
  for (const who of [editor, viewer]) await refused(who.get(path), 404, "not_found");
  await refused(remove(owner, path, editor), 404, "not_found");
});

test("the last owner can neither leave nor step down", async () => {
  const { owner, editor, path } = await lab();
  await refused(remove(owner, path, owner), 409, "last_owner");
  await refused(grant(owner, path, owner, "editor"), 409, "last_owner");
  await ok(grant(owner, path, owner, "owner"));
  await ok(grant(owner, path, editor, "owner"));
  await ok(remove(editor, path, owner), 204);
  await refused(owner.get(path), 404, "not_found");
});

test("of two owners who leave at once, one stays", async () => {
  const owners = [await person(), await person()];
  await atOnce(4, async () => {
    const path = await start(owners[0]);
    await ok(grant(owners[0], path, owners[1], "owner"));
    expect(statuses(await Promise.all(owners.map((who) => remove(who, path, who))))).toEqual({ 204: 1, 409: 1 });
  });
});

test("bad input is refused", async () => {
  const { owner, editor, path } = await lab();
  for (const handle of ["ab", "a b c", "h".repeat(21)]) await refused(signUp(handle), 422, "invalid");
  await refused(api.post("/signup", { handle: unique(), password: "7 chars" }), 422, "invalid");
  await refused(grant(owner, path, editor, "admin"), 422, "invalid");
  for (const bad of [{ title: "" }, { text: "t".repeat(10_001) }])
    await refused(owner.patch(path, bad), 422, "invalid");
  await refused(owner.put(`${path}/members/${unique()}`, { role: "viewer" }), 404, "not_found");
});

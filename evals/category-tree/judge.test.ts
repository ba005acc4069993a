import { expect, test } from "bun:test";
import { type Json, api, atOnce, created, ok, pluck, refusals, statuses, unique, unknownIds } from "../support.ts";

const refused = refusals((body) => body.code);
const create = (name: unknown, parentId?: string | null) => api.post("/categories", { name, parentId });
const add = async (name = unique(), parentId?: string): Promise<string> => (await created(create(name, parentId))).id;
const read = (id: string) => api.get(`/categories/${id}`);
const rename = (id: string, name: string) => api.patch(`/categories/${id}`, { name });
const move = (id: string, parentId: Json, position?: number) =>
  api.post(`/categories/${id}/move`, { parentId, position });
const children = async (id: string) => pluck((await ok(api.get(`/categories/${id}/tree`))).children, "name").join("");

/** The ids of a new root and of a line of descendants with these names. */
async function line(...names: string[]) {
  const ids = [await add()];
  for (const name of names) ids.push(await add(name, ids.at(-1)));
  return ids;
}

test("the tree is nested, in order of creation", async () => {
  const [root, z] = await line("z", "leaf");
  await add("a", root);
  expect(await ok(api.get(`/categories/${root}/tree`))).toMatchObject({
    id: root,
    children: [
      { id: z, name: "z", children: [{ name: "leaf", children: [] }] },
      { name: "a", children: [] },
    ],
  });
  expect((await ok(read(root))).parentId).toBeNull();
});

test("paths follow renames and moves", async () => {
  const [, audio, , plugs] = await line("Audio", " In/Out ", "Plugs");
  await ok(rename(audio, "Hi-Fi (new)"));
  expect((await ok(read(plugs))).path.slice(1)).toEqual(["Hi-Fi (new)", "In/Out", "Plugs"]);
  expect((await ok(move(audio, null))).parentId).toBeNull();
  expect((await ok(read(plugs))).path).toEqual(["Hi-Fi (new)", "In/Out", "Plugs"]);
});

test("siblings' names differ by more than case", async () => {
  const [[root, summer], [, cousin]] = [await line("Été"), await line("été")];
  const other = await add("É.é", root);
  await refused(create(" éTÉ ", root), 409, "name_clash");
  await refused(rename(other, "été"), 409, "name_clash");
  await refused(move(cousin, root), 409, "name_clash");
  expect((await ok(rename(summer, "ÉTÉ"))).name).toBe("ÉTÉ");
  await add("Ete", root);
  expect(await children(root)).toBe("ÉTÉÉ.éEte");
});

test("a root's name is given out once", async () => {
  const name = unique();
  expect(statuses(await atOnce(8, (n) => create(name, n % 2 ? null : undefined)))).toEqual({ 201: 1, 409: 7 });
});

test("a category cannot move under itself", async () => {
  const ids = await line("a", "b", "c");
  for (const target of ids.slice(1)) await refused(move(ids[1], target), 409, "cycle");
  expect((await ok(read(ids[3]))).path).toHaveLength(4);
});

test("two moves at once cannot make a loop", async () => {
  await atOnce(4, async () => {
    const [a, b] = [await add(), await add()];
    expect(statuses(await Promise.all([move(a, b), move(b, a)]))).toEqual({ 200: 1, 409: 1 });
  });
});

test("depth stops at 5, counting what a move brings along", async () => {
  const deep = await line("2", "3", "4", "5");
  await refused(create("6", deep[4]), 409, "too_deep");
  const [, branch, leaf] = await line("branch", "leaf");
  await refused(move(branch, deep[3]), 409, "too_deep");
  await ok(move(branch, deep[2]));
  expect((await ok(read(leaf))).path).toHaveLength(5);
});

test("position is where a category ends up", async () => {
  const [root, a] = await line("a");
  const [b, c, d] = [await add("b", root), await add("c", root), await add("d", root)];
  const [, e] = await line("e");
  const steps = [
    [a, 2, "bcad"],
    [d, 0, "dbca"],
    [b, 99, "dcab"],
    [d, undefined, "cabd"],
    [e, 1, "ceabd"],
  ] as const;
  for (const [id, position, order] of steps) {
    await ok(move(id, root, position));
    expect(await children(root)).toBe(order);
  }
  await ok(api.delete(`/categories/${c}`), 204);
  await add("f", root);
  await ok(move(e, root, 3));
  expect(await children(root)).toBe("abdef");
});

test("deleting a branch needs cascade, and takes all of it", async () => {
  const [root, ...branch] = await line("a", "b", "c");
  await add("ab", root);
  for (const query of ["", "?cascade=false"])
    await refused(api.delete(`/categories/${branch[0]}${query}`), 409, "not_empty");
  await ok(api.delete(`/categories/${branch[0]}?cascade=true`), 204);
  for (const id of branch) await refused(read(id), 404, "not_found");
  expect(await children(root)).toBe("ab");
});

test("bad bodies and unknown ids are refused", async () => {
  const root = await add();
  await add(` ${"n".repeat(40)} `, root);
  for (const name of ["   ", "n".repeat(41), 3]) await refused(create(name, root), 400, "invalid");
  await refused(move(root, undefined), 400, "invalid");
  await refused(move(root, null, -1), 400, "invalid");
  for (const id of unknownIds) {
    for (const reply of [read(id), create("a", id), move(root, id)]) await refused(reply, 404, "not_found");
  }
});

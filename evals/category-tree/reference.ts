import * as r from "../reference-support.ts";

const fault = r.faults("depth-ignores-descendants", "cycle-checks-parent-only", "cascade-leaves-orphans");

type Category = { id: string; name: string; parentId: string | null; rank: number };
const categories = new r.Table<Omit<Category, "id">>();

const under = (id: string | null) => categories.where((c) => c.parentId === id).toSorted((a, b) => a.rank - b.rank);
const height = (id: string): number => 1 + Math.max(0, ...under(id).map((child) => height(child.id)));
const tree = ({ id, name }: Category): r.Json => ({ id, name, children: under(id).map(tree) });
const show = (category: Category) => ({ ...category, path: lineage(category.id).map((step) => step.name) });
const parent = (value: r.Json) => (value === null ? null : categories.need(r.text(value)).id);

function lineage(id: string | null): Category[] {
  const category = categories.get(id ?? "");
  return category ? [...lineage(category.parentId), category] : [];
}

function requireRoom(parentId: string | null, name: string, levels: number, self?: Category) {
  if (lineage(parentId).length + levels > 5) r.refuse(409, "too_deep");
  if (under(parentId).some((c) => c !== self && c.name.toLowerCase() === name.toLowerCase()))
    r.refuse(409, "name_clash");
}

function place(category: Category, parentId: string | null, position = Infinity) {
  const siblings = under(parentId).filter((sibling) => sibling !== category);
  for (const [rank, each] of siblings.toSpliced(position, 0, category).entries())
    Object.assign(each, { rank, parentId });
  return show(category);
}

function remove(id: string) {
  if (!fault("cascade-leaves-orphans")) for (const child of under(id)) remove(child.id);
  categories.delete(id);
}

r.serve(
  { invalid: [400, "invalid"], missing: "not_found", shape: (code) => ({ code, message: code }) },
  {
    "POST /categories": ({ body }) => {
      const [name, parentId] = [r.trimmed(body.name, 40), parent(body.parentId ?? null)];
      requireRoom(parentId, name, 1);
      return r.created(place(categories.add({ name, parentId, rank: 0 }), parentId));
    },
    "GET /categories/:id": ({ params }) => show(categories.need(params.id)),
    "GET /categories/:id/tree": ({ params }) => tree(categories.need(params.id)),
    "PATCH /categories/:id": ({ params, body }) => {
      const [category, name] = [categories.need(params.id), r.trimmed(body.name, 40)];
      requireRoom(category.parentId, name, 1, category);
      return show(Object.assign(category, { name }));
    },
    "POST /categories/:id/move": ({ params, body }) => {
      const [category, parentId] = [categories.need(params.id), parent(body.parentId)];
      const position = r.optional(body.position, (value) => r.integer(value, 0), Infinity);
      const above = lineage(parentId).slice(fault("cycle-checks-parent-only") ? -2 : 0);
      if (above.includes(category)) r.refuse(409, "cycle");
      requireRoom(parentId, category.name, fault("depth-ignores-descendants") ? 1 : height(category.id), category);
      return place(category, parentId, position);
    },
    "DELETE /categories/:id": ({ params, query }) => {
      if (under(categories.need(params.id).id).length > 0 && query.cascade !== "true") r.refuse(409, "not_empty");
      remove(params.id);
      return r.noContent();
    },
  },
);

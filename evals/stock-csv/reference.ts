import * as r from "../reference-support.ts";

const fault = r.faults("splits-on-commas", "truncated-pence", "partial-import", "formulas-exported");

type Product = { sku: string; name: string; pricePence: number; quantity: number };
const catalogs = new r.Table<{ name: string; products: Map<string, Product> }>();
const columns = { sku: /^[A-Z\d-]{1,20}$/, name: /^.{1,100}$/su, price: /^\d{1,6}(\.\d\d?)?$/, quantity: /^\d{1,6}$/ };
const names = Object.keys(columns);
const sorted = (id: string) => [...catalogs.need(id).products.values()].toSorted((a, b) => r.compare(a.sku, b.sku));

function records(csv: string): string[][] {
  if (fault("splits-on-commas"))
    return csv
      .trim()
      .split(/\r?\n/)
      .map((line) => line.split(","));
  const field = /(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r?\n|$)/y;
  const found: string[][] = [];
  while (field.lastIndex < csv.length) {
    const record = [];
    let match;
    do {
      match = field.exec(csv) ?? r.invalid();
      record.push(match[1]?.replaceAll('""', '"') ?? match[2]);
    } while (match[3] === ",");
    if (record.length > 1 || match[2] !== "") found.push(record);
  }
  return found;
}

function cell(name: string) {
  const safe = fault("formulas-exported") ? name : name.replace(/^[=+@-]/, "'$&");
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

r.serve(
  { invalid: [400, "bad_request"], missing: "not_found", shape: (error, details) => ({ error, ...details }) },
  {
    "POST /catalogs": ({ body }) => r.created(catalogs.add({ name: r.text(body.name, 1, 60), products: new Map() })),
    "POST /catalogs/:id/imports": ({ params, raw }) => {
      const { products } = catalogs.need(params.id);
      const [header = [], ...rows] = records(raw.replace(/^\uFEFF/, ""));
      if (header.length !== 4 || names.some((name) => !header.includes(name))) r.invalid();
      const [good, wrong, seen] = [[] as Product[], [] as number[], new Set<string>()];
      for (const [index, fields] of rows.entries()) {
        const row = Object.fromEntries(header.map((name, column) => [name, fields[column]]));
        const fits = fields.length === 4 && Object.entries(columns).every(([name, rule]) => rule.test(row[name]));
        const pricePence = (fault("truncated-pence") ? Math.trunc : Math.round)(Number(row.price) * 100);
        if (!fits || seen.has(row.sku)) wrong.push(index + 1);
        else good.push({ sku: row.sku, name: row.name, pricePence, quantity: Number(row.quantity) });
        seen.add(row.sku);
      }
      const updated = good.filter((product) => products.has(product.sku)).length;
      if (wrong.length === 0 || fault("partial-import")) for (const product of good) products.set(product.sku, product);
      return wrong.length > 0
        ? r.refuse(422, "invalid_rows", { rows: wrong })
        : { created: good.length - updated, updated };
    },
    "GET /catalogs/:id/products": ({ params }) => sorted(params.id),
    "GET /catalogs/:id/export": ({ params }) => {
      const rows = sorted(params.id).map((p) => [p.sku, cell(p.name), (p.pricePence / 100).toFixed(2), p.quantity]);
      const csv = [names, ...rows].map((row) => `${row.join(",")}\r\n`).join("");
      return new Response(csv, { headers: { "content-type": "text/csv; charset=utf-8" } });
    },
  },
);

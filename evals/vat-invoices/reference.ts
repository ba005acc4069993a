import * as r from "../reference-support.ts";

const fault = r.faults("vat-by-line", "negative-halves-round-up", "number-taken-too-early");

const rates = [0, 5.5, 10, 20];
const invoices = new r.Table<
  ReturnType<typeof computed> & { status: string; number: null; issueDate: null; dueDate: null }
>();
const lastNumbers = new Map<number, number>();

const money = (cents: number) => (cents / 100).toFixed(2);
const scaled = (decimal: string, factor: number) => Math.round(Number(decimal) * factor);

/** Cents times thousandths, rounded to cents. */
function times(cents: number, thousandths: number) {
  const exact = BigInt(cents) * BigInt(thousandths);
  const half = exact >= 0n ? 500n : fault("negative-halves-round-up") ? -499n : -500n;
  return Number((exact + half) / 1000n);
}

function computed(body: r.Json) {
  const lines = r.list(body.lines, 1, 50).map((line) => {
    r.text(line?.description, 1, 200);
    const quantity = r.integer(scaled(r.matching(line.quantity, /^\d{1,4}(\.\d{1,3})?$/), 1000), 1);
    const price = scaled(r.matching(line.unitPrice, /^-?\d{1,6}\.\d\d$/), 100);
    return { sent: line, rate: r.oneOf(line.vatRate, rates), net: times(price, quantity) };
  });
  const vat = rates.flatMap((rate) => {
    const nets = lines.filter((line) => line.rate === rate).map((line) => line.net);
    const taxed = fault("vat-by-line") ? nets : [r.sum(nets)];
    return nets.length > 0 ? { rate, base: r.sum(nets), tax: r.sum(taxed.map((net) => times(net, rate * 10))) } : [];
  });
  const [net, tax] = [r.sum(vat.map((band) => band.base)), r.sum(vat.map((band) => band.tax))];
  return {
    customer: r.text(body.customer, 1, 100),
    lines: lines.map((line) => ({ ...line.sent, net: money(line.net) })),
    vat: vat.map((band) => ({ rate: band.rate, base: money(band.base), tax: money(band.tax) })),
    net: money(net),
    tax: money(tax),
    total: money(net + tax),
  };
}

const draft = (id: string) =>
  invoices.need(id).status === "draft" ? invoices.need(id) : r.refuse(409, "ALREADY_ISSUED");

function nextNumber(year: number) {
  lastNumbers.set(year, (lastNumbers.get(year) ?? 0) + 1);
  return `${year}-${String(lastNumbers.get(year)).padStart(4, "0")}`;
}

r.serve(
  { invalid: [422, "INVALID"], missing: "NOT_FOUND", shape: (code) => ({ error: { code } }) },
  {
    "POST /invoices": ({ body }) =>
      r.created(invoices.add({ ...computed(body), status: "draft", number: null, issueDate: null, dueDate: null })),
    "GET /invoices/:id": ({ params }) => invoices.need(params.id),
    "PUT /invoices/:id": ({ params, body }) => Object.assign(draft(params.id), computed(body)),
    "DELETE /invoices/:id": ({ params }) => {
      invoices.delete(draft(params.id).id);
      return r.noContent();
    },
    "POST /invoices/:id/issue": ({ params, body }) => {
      const issueDate = r.day(body.issueDate);
      const [year, month] = issueDate.split("-").map(Number);
      const early = fault("number-taken-too-early") ? nextNumber(year) : undefined;
      const invoice = draft(params.id);
      if (Number(invoice.total) < 0) r.refuse(409, "NEGATIVE_TOTAL");
      const dueDate = new Date(Date.UTC(year, month + 1, 0)).toISOString().slice(0, 10);
      return Object.assign(invoice, { status: "issued", number: early ?? nextNumber(year), issueDate, dueDate });
    },
  },
);

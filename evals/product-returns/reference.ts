import * as r from "../reference-support.ts";

const fault = r.faults("endless-appeals", "rounds-each-item", "double-refund");

const moves: Record<string, { from: string[]; to: string }> = {
  approve: { from: ["requested"], to: "approved" },
  reject: { from: ["requested"], to: "rejected" },
  cancel: { from: ["requested", "approved"], to: "cancelled" },
  receive: { from: ["approved"], to: "received" },
  refund: { from: ["received"], to: "refunded" },
  appeal: { from: ["rejected"], to: "requested" },
};
const states = Object.values(moves).map((move) => move.to);

interface Return {
  orderNumber: string;
  unitPrice: number;
  quantity: number;
  state: string;
  damaged: number;
  refundAmount: number | null;
  events: { action: string; from: string; to: string; reason?: string }[];
}
const returns = new r.Table<Return>();
const ofOrder = (orderNumber: string) => returns.where((item) => item.orderNumber === orderNumber);

function requireNoneLive(orderNumber: string) {
  const live = ["requested", "approved", "received"];
  if (ofOrder(orderNumber).some((item) => live.includes(item.state))) r.refuse(409, "already_open");
}

function owed({ unitPrice, quantity, damaged }: Return) {
  const half = fault("rounds-each-item") ? Math.ceil(unitPrice / 2) : unitPrice / 2;
  return Math.ceil((quantity - damaged) * unitPrice + damaged * half);
}

r.serve(
  { invalid: [422, "bad_input"], missing: "no_such_return", shape: (problem) => ({ problem }) },
  {
    "POST /returns": ({ body }) => {
      const orderNumber = r.text(body.orderNumber, 1, 30);
      const goods = { unitPrice: r.integer(body.unitPrice, 1, 100_000), quantity: r.integer(body.quantity, 1, 20) };
      requireNoneLive(orderNumber);
      return r.created(
        returns.add({ orderNumber, ...goods, state: "requested", damaged: 0, refundAmount: null, events: [] }),
      );
    },
    "GET /returns": ({ query }) => {
      const wanted = query.state ? [r.oneOf(query.state, states)] : states;
      return ofOrder(r.text(query.orderNumber)).filter((item) => wanted.includes(item.state));
    },
    "GET /returns/:id": ({ params }) => returns.need(params.id),
    "GET /returns/:id/events": ({ params }) => returns.need(params.id).events,
    "POST /returns/:id/events": async ({ params, body }) => {
      const item = returns.need(params.id);
      const action = r.oneOf(body.action, Object.keys(moves));
      const reason = action === "reject" ? r.text(body.reason, 1, 200) : undefined;
      const damaged = action === "receive" ? r.integer(body.damaged, 0, item.quantity) : item.damaged;
      const { from, to } = moves[action];
      const spent = action === "appeal" && item.events.some((event) => event.action === action);
      if (!from.includes(item.state) || (spent && !fault("endless-appeals"))) r.refuse(409, "illegal_transition");
      if (action === "appeal") requireNoneLive(item.orderNumber);
      if (action === "refund" && fault("double-refund")) await r.roundTrip();
      item.events.push({ action, from: item.state, to, reason });
      return Object.assign(item, { state: to, damaged, refundAmount: to === "refunded" ? owed(item) : null });
    },
  },
);

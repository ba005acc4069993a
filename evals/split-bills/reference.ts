import * as r from "../reference-support.ts";

const fault = r.faults("spare-cents-to-first", "float-remainders", "delete-across-groups");

type Share = { member: string; amount: number };
const groups = new r.Table<{ name: string; members: string[] }>();
const expenses = new r.Table<{
  groupId: string;
  description: string;
  amount: number;
  paidBy: string;
  shares: Share[];
}>();
const expensesOf = (id: string) => expenses.where((expense) => expense.groupId === id);

function divide(amount: number, split: { member: string; weight: number }[]): Share[] {
  const total = r.sum(split.map((part) => part.weight));
  const shares = split.map(({ member, weight }) => ({ member, amount: Math.floor((amount * weight) / total) }));
  const lost = split.map(({ weight }) =>
    fault("float-remainders") ? ((amount * weight) / total) % 1 : (amount * weight) % total,
  );
  const order = [...split.keys()].toSorted((a, b) => (fault("spare-cents-to-first") ? 0 : lost[b] - lost[a]));
  for (const index of order.slice(0, amount - r.sum(shares.map((share) => share.amount)))) shares[index].amount++;
  return shares;
}

r.serve(
  { invalid: [400, "invalid_request"], missing: "not_found", shape: (code) => ({ error: { code, message: code } }) },
  {
    "POST /groups": ({ body }) => {
      const members = r.distinct(r.list(body.members, 2, 20).map((name) => r.text(name, 1, 40)));
      return r.created(groups.add({ name: r.text(body.name, 1, 80), members }));
    },
    "GET /groups/:id": ({ params }) => groups.need(params.id),
    "POST /groups/:id/expenses": ({ params, body }) => {
      const { id, members } = groups.need(params.id);
      const amount = r.integer(body.amount, 1, 100_000_000);
      const split = r
        .list(body.split ?? members.map((member) => ({ member, weight: 1 })), 1)
        .map((part) => ({ member: r.oneOf(part?.member, members), weight: r.integer(part.weight, 1, 1000) }));
      r.distinct(split.map((part) => part.member));
      const fields = { description: r.text(body.description, 1, 200), amount, paidBy: r.oneOf(body.paidBy, members) };
      return r.created(expenses.add({ groupId: id, ...fields, shares: divide(amount, split) }));
    },
    "GET /groups/:id/expenses": ({ params }) => ({ expenses: expensesOf(groups.need(params.id).id) }),
    "DELETE /groups/:id/expenses/:expense": ({ params }) => {
      if (expenses.need(params.expense).groupId !== params.id && !fault("delete-across-groups")) r.missing();
      expenses.delete(params.expense);
      return r.noContent();
    },
    "GET /groups/:id/balances": ({ params }) => {
      const changes = expensesOf(params.id).flatMap(({ paidBy, amount, shares }) => [
        { member: paidBy, amount },
        ...shares.map((share) => ({ ...share, amount: -share.amount })),
      ]);
      const balance = (member: string) => r.sum(changes.filter((c) => c.member === member).map((c) => c.amount));
      return { balances: groups.need(params.id).members.map((member) => ({ member, balance: balance(member) })) };
    },
  },
);

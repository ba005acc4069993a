import * as r from "../reference-support.ts";

const fault = r.faults(
  "skips-one-closed-day",
  "loan-limit-race",
  "held-copy-lent-to-anyone",
  "cancelled-hold-strands-copy",
);

const terms = { adult: { days: 21, limit: 5, fine: 25 }, child: { days: 14, limit: 2, fine: 0 } };

type Book = { id: string; isbn: string; title: string; author: string };
type Copy = { barcode: string; bookId: string; status: string };
type Member = {
  name: string;
  category: keyof typeof terms;
  suspended: boolean;
  account: { kind: string; amount: number }[];
};
type Loan = {
  barcode: string;
  memberId: string;
  date: string;
  dueDate: string;
  renewals: number;
  status: string;
  fine: number;
};
type Hold = { id: string; bookId: string; memberId: string; status: string; barcode: string | null };
const books = new r.Table<Omit<Book, "id">>();
const copies = new Map<string, Copy>();
const members = new r.Table<Member>();
const loans = new r.Table<Loan>();
const holds = new r.Table<Omit<Hold, "id">>();
const closures = new Set<string>();

const conflict = (code: string) => r.refuse(409, code);
const copyWith = (barcode: r.Json) => copies.get(r.text(barcode)) ?? r.missing();
const copiesOf = (bookId: string) => [...copies.values()].filter((copy) => copy.bookId === bookId);
const available = (bookId: string) => copiesOf(bookId).filter((copy) => copy.status === "shelf").length;
const waitingFor = (bookId: string) => holds.where((hold) => hold.bookId === bookId && hold.status === "waiting");
const holdOf = (memberId: string, bookId: string) =>
  holds.where((h) => h.bookId === bookId && h.memberId === memberId).at(0);
const balance = (member: Member) => r.sum(member.account.map((change) => change.amount));
const termsOf = (memberId: string) => terms[members.need(memberId).category];
const openLoans = () => loans.where((loan) => loan.status === "open");
const stillOpen = (loan?: Loan) => (loan?.status === "open" ? loan : conflict("not_on_loan"));
const notBefore = (loan: Loan, date: r.Json) => (r.day(date) < loan.date ? r.invalid() : r.day(date));
const byDueDate = (a: Loan, b: Loan) => r.compare(a.dueDate, b.dueDate);
const showBook = (book: Book) => ({ ...book, available: available(book.id) });
const showMember = (member: Member) => ({ ...member, balance: balance(member) });
const wording = (body: r.Json) => ({ title: r.text(body.title, 1, 200), author: r.text(body.author, 1, 200) });

function dueAfter(date: string, memberId: string) {
  let due = Temporal.PlainDate.from(date).add({ days: termsOf(memberId).days });
  while (due.dayOfWeek === 7 || closures.has(String(due))) {
    due = due.add({ days: 1 });
    if (fault("skips-one-closed-day")) break;
  }
  return String(due);
}

function free(copy: Copy) {
  const [next] = waitingFor(copy.bookId);
  if (next) Object.assign(next, { status: "ready", barcode: copy.barcode });
  return Object.assign(copy, { status: next ? "held" : "shelf" });
}

function endHold({ id, barcode }: Hold) {
  holds.delete(id);
  if (barcode && copyWith(barcode).status === "held" && !fault("cancelled-hold-strands-copy")) free(copyWith(barcode));
}

function endLoan(loan: Loan, status: string, fine: number) {
  if (fine > 0) members.need(loan.memberId).account.push({ kind: status === "lost" ? "lost" : "fine", amount: fine });
  return Object.assign(loan, { status, fine });
}

r.serve(
  { invalid: [400, "invalid"], missing: "not_found", shape: (code) => ({ code, message: code }) },
  {
    "POST /books": ({ body }) => {
      const isbn = r.matching(r.text(body.isbn).replaceAll("-", ""), /^\d{13}$/);
      if (r.sum([...isbn].map((digit, index) => Number(digit) * (index % 2 ? 3 : 1))) % 10 !== 0) r.invalid();
      if (books.where((book) => book.isbn === isbn).length > 0) conflict("duplicate");
      return r.created(showBook(books.add({ isbn, ...wording(body) })));
    },
    "GET /books": ({ query }) => {
      const [offset, limit] = [r.queryInteger(query.offset, 0, 0), r.queryInteger(query.limit, 25, 1, 100)];
      const found = books
        .where((book) =>
          [book.title, book.author].some((text) => text.toLowerCase().includes(query.q?.toLowerCase() ?? "")),
        )
        .toSorted((a, b) => r.compare(a.title.toLowerCase(), b.title.toLowerCase()) || r.compare(a.isbn, b.isbn));
      return { total: found.length, books: found.slice(offset, offset + limit).map(showBook) };
    },
    "GET /books/:id": ({ params }) => showBook(books.need(params.id)),
    "PATCH /books/:id": ({ params, body }) => {
      const book = books.need(params.id);
      return showBook(Object.assign(book, wording({ ...book, ...body })));
    },
    "DELETE /books/:id": ({ params }) => {
      if (copiesOf(params.id).length > 0) conflict("in_use");
      return books.delete(params.id) ? r.noContent() : r.missing();
    },
    "POST /books/:id/copies": ({ params, body }) => {
      const copy = {
        bookId: books.need(params.id).id,
        barcode: r.matching(body.barcode, /^[a-z\d]{4,20}$/i),
        status: "shelf",
      };
      if (copies.has(copy.barcode)) conflict("duplicate");
      copies.set(copy.barcode, copy);
      return r.created(free(copy));
    },
    "GET /books/:id/copies": ({ params }) => copiesOf(books.need(params.id).id),
    "DELETE /copies/:barcode": ({ params }) => {
      if (!["shelf", "lost"].includes(copyWith(params.barcode).status)) conflict("in_use");
      copies.delete(params.barcode);
      return r.noContent();
    },

    "POST /members": ({ body }) => {
      const [name, category] = [r.text(body.name, 1, 100), r.oneOf(body.category, ["adult", "child"])] as const;
      return r.created(showMember(members.add({ name, category, suspended: false, account: [] })));
    },
    "GET /members/:id": ({ params }) => showMember(members.need(params.id)),
    "PATCH /members/:id": ({ params, body }) => {
      const member = members.need(params.id);
      const { name, suspended } = { ...member, ...body };
      return showMember(Object.assign(member, { name: r.text(name, 1, 100), suspended: r.flag(suspended) }));
    },
    "GET /members/:id/loans": ({ params, query }) => {
      const { id } = members.need(params.id);
      if (query.status) r.oneOf(query.status, ["open", "returned", "lost"]);
      return loans
        .where((loan) => loan.memberId === id && loan.status === (query.status ?? loan.status))
        .toSorted(byDueDate);
    },
    "POST /members/:id/payments": ({ params, body }) => {
      const [member, amount] = [members.need(params.id), r.integer(body.amount, 1)];
      if (amount > balance(member)) conflict("overpayment");
      member.account.push({ kind: "payment", amount: -amount });
      return r.created({ balance: balance(member) });
    },
    "GET /members/:id/account": ({ params }) => members.need(params.id).account,

    "POST /loans": async ({ body }) => {
      const [date, copy, member] = [r.day(body.date), copyWith(body.barcode), members.need(r.text(body.memberId))];
      if (member.suspended || balance(member) >= 1000) conflict("member_blocked");
      if (openLoans().filter((loan) => loan.memberId === member.id).length >= termsOf(member.id).limit)
        conflict("loan_limit");
      if (fault("loan-limit-race")) await r.roundTrip();
      const hold = holdOf(member.id, copy.bookId);
      const theirs = hold?.barcode === copy.barcode || (copy.status === "held" && fault("held-copy-lent-to-anyone"));
      if (copy.status !== "shelf" && !theirs) conflict("copy_unavailable");
      copy.status = "loaned";
      if (hold) endHold(hold);
      const fresh = { dueDate: dueAfter(date, member.id), renewals: 0, status: "open", fine: 0 };
      return r.created(loans.add({ barcode: copy.barcode, memberId: member.id, date, ...fresh }));
    },
    "GET /loans/:id": ({ params }) => loans.need(params.id),
    "POST /loans/:id/renew": ({ params, body }) => {
      const loan = stillOpen(loans.need(params.id));
      const late = notBefore(loan, body.date) > loan.dueDate;
      if (late || loan.renewals === 2 || waitingFor(copyWith(loan.barcode).bookId).length > 0)
        conflict("not_renewable");
      return Object.assign(loan, { dueDate: dueAfter(loan.dueDate, loan.memberId), renewals: loan.renewals + 1 });
    },
    "POST /loans/:id/lost": ({ params }) => {
      const loan = stillOpen(loans.need(params.id));
      copyWith(loan.barcode).status = "lost";
      return endLoan(loan, "lost", 2000);
    },
    "POST /returns": ({ body }) => {
      const copy = copyWith(body.barcode);
      const loan = stillOpen(openLoans().find(({ barcode }) => barcode === copy.barcode));
      const daysLate = Math.max(0, r.daysBetween(loan.dueDate, notBefore(loan, body.date)));
      free(copy);
      return endLoan(loan, "returned", Math.min(500, daysLate * termsOf(loan.memberId).fine));
    },

    "POST /books/:id/holds": ({ params, body }) => {
      const [bookId, memberId] = [books.need(params.id).id, members.need(r.text(body.memberId)).id];
      if (available(bookId) > 0) conflict("copy_on_shelf");
      if (holdOf(memberId, bookId)) conflict("duplicate");
      return r.created(holds.add({ bookId, memberId, status: "waiting", barcode: null }));
    },
    "GET /books/:id/holds": ({ params }) => {
      const { id } = books.need(params.id);
      return holds.where((hold) => hold.bookId === id);
    },
    "DELETE /holds/:id": ({ params }) => {
      endHold(holds.need(params.id));
      return r.noContent();
    },

    "PUT /closures/:date": ({ params }) => {
      closures.add(r.day(params.date));
      return r.noContent();
    },
    "GET /reports/overdue": ({ query }) => {
      const date = r.day(query.date);
      const late = openLoans().filter((loan) => loan.dueDate < date);
      return late.toSorted(byDueDate).map((loan) => ({ loanId: loan.id, daysLate: r.daysBetween(loan.dueDate, date) }));
    },
  },
);

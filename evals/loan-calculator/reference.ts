import { faults, servePage } from "../reference-support.ts";

faults("last-payment-not-adjusted", "rounds-in-dollars");

const markup = `
<title>Loan calculator</title>
<form>
  <label>Amount <input name="amount"></label> <p id="amount" hidden>Enter an amount from $100 to $1,000,000</p>
  <label>Annual rate <input name="rate"></label> <p id="rate" hidden>Enter a rate from 0 to 40</p>
  <label>Months <input name="months"></label> <p id="months" hidden>Enter 1 to 360 months</p>
  <button>Calculate</button>
</form>
<section hidden>
  <output id="payment" aria-label="Monthly payment"></output>
  <output id="interest" aria-label="Total interest"></output>
  <table aria-label="Repayment schedule">
    <thead><tr><th>Month<th>Payment<th>Interest<th>Principal<th>Balance</thead>
    <tbody></tbody>
  </table>
</section>`;

servePage(markup, (fault, find) => {
  const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
  const money = (cents: number) => dollars.format(cents / 100);

  function read(name: string, pattern: RegExp, min: number, max: number) {
    const box = find(`[name=${name}]`);
    const typed = name === "amount" ? box.value.replaceAll(",", "").trim() : box.value;
    const right = pattern.test(typed) && Number(typed) >= min && Number(typed) <= max;
    box.ariaInvalid = String(!right);
    find(`#${name}`).hidden = right;
    return right ? Number(typed) : NaN;
  }

  function calculate() {
    const decimal = /^\d+(\.\d\d?)?$/;
    const [amount, rate, months] = [
      read("amount", decimal, 100, 1e6),
      read("rate", decimal, 0, 40),
      read("months", /^\d+$/, 1, 360),
    ];
    find("section").hidden = Number.isNaN(amount + rate + months);
    if (find("section").hidden) return;
    history.replaceState(null, "", `?amount=${amount}&rate=${rate}&months=${months}`);

    let [balance, totalInterest] = [Math.round(amount * 100), 0];
    // Whole numbers throughout, so that half a cent is exact: the monthly rate is points / scale.
    const [points, scale, n] = [Math.round(rate * 100), 120_000, months].map(BigInt);
    const [top, bottom] = points
      ? [points * (scale + points) ** n, scale * ((scale + points) ** n - scale ** n)]
      : [1n, n];
    const share = (over: bigint, under: bigint) => Number((2n * BigInt(balance) * over + under) / (2n * under));
    const payment = share(top, bottom);

    find("tbody").replaceChildren();
    for (let month = 1; month <= months && balance > 0; month++) {
      const interest =
        fault === "rounds-in-dollars" ? Math.round((balance / 100) * (rate / 1200) * 100) : share(points, scale);
      const last = month === months && fault !== "last-payment-not-adjusted";
      const principal = last ? balance : Math.min(balance, payment - interest);
      balance -= principal;
      totalInterest += interest;
      const row = find("tbody").insertRow();
      for (const cell of [month, ...[principal + interest, interest, principal, balance].map(money)])
        row.insertCell().append(cell);
    }
    find("#payment").value = money(payment);
    find("#interest").value = money(totalInterest);
  }

  find("form").addEventListener("submit", (event: Event) => {
    event.preventDefault();
    calculate();
  });
  const query = new URLSearchParams(location.search);
  for (const name of ["amount", "rate", "months"]) find(`[name=${name}]`).value = query.get(name) ?? "";
  if (query.size > 0) calculate();
});

// To make a case, copy this folder beside itself and rewrite its three files:
//   prd.md         is all that a run sees. State there every path, field, status and order that the judge relies on.
//   judge.test.ts  runs once against the finished app, which starts with an empty database and has no network.
//   reference.ts   lets `bun check.ts <case>` show that the judge passes a right app and fails wrong ones.
// For a static site, add a case.toml with `stack = "static-web"`, and see ../packing-list for a judge with a browser.
import { expect, test } from "bun:test";
import { api, created, ok, pluck, refusals, tick, unique } from "../support.ts";

// Where this PRD's errors keep their code.
const refused = refusals((body) => body.error);

test("an entry comes back with an id", async () => {
  const name = unique("Zoë ");
  // Not toEqual: the PRD does not forbid other fields, so a right app may send them.
  expect(await created(api.post("/entries", { name }))).toMatchObject({ id: expect.any(String), name });
});

test("the newest entry is first", async () => {
  // Tests share one database, so each makes its own data and looks only at that.
  const [older, newer] = [unique(), unique()];
  await created(api.post("/entries", { name: older }));
  await tick();
  await created(api.post("/entries", { name: newer }));
  expect(pluck(await ok(api.get("/entries")), "name").slice(0, 2)).toEqual([newer, older]);
});

test("a name has 1 to 40 characters", async () => {
  // Try both sides of a limit.
  await created(api.post("/entries", { name: "a".repeat(40) }));
  for (const name of ["", "a".repeat(41), 7]) await refused(api.post("/entries", { name }), 400, "invalid");
});

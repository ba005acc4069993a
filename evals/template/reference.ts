// A right answer to the PRD, in memory. Start it with `PORT=3000 bun reference.ts`.
import { Table, created, faults, serve, text } from "../reference-support.ts";

// Mistakes that a real app might make. `FAULT=oldest-first` switches one on, and the judge must then fail.
const fault = faults("oldest-first", "limit-off-by-one");

const entries = new Table<{ name: string }>();

serve(
  { invalid: [400, "invalid"], missing: "not_found", shape: (error) => ({ error }) },
  {
    "POST /entries": ({ body }) =>
      created(entries.add({ name: text(body.name, 1, fault("limit-off-by-one") ? 39 : 40) })),
    "GET /entries": () => (fault("oldest-first") ? entries.where() : entries.where().toReversed()),
  },
);

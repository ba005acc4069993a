import * as r from "../reference-support.ts";

const fault = r.faults("double-lease", "expiry-only-on-poll", "retry-goes-last");

interface Job {
  queue: string;
  payload: object;
  priority: number;
  maxAttempts: number;
  attempts: number;
  state: string;
  place: number;
  lease?: { receipt: string; until: number };
}
const jobs = new r.Table<Job>();
let places = 0;

const show = (job: Job) => ({ ...job, lease: undefined });
const queueName = ({ params }: r.Call) => r.matching(params.name, /^[a-z\d-]{1,40}$/);

function fail(job: Job) {
  Object.assign(job, { lease: undefined, state: job.attempts < job.maxAttempts ? "ready" : "dead" });
  if (fault("retry-goes-last")) job.place = places++;
}

function expire({ polling } = { polling: false }) {
  if (!polling && fault("expiry-only-on-poll")) return;
  jobs.where((job) => job.lease && job.lease.until <= Date.now()).forEach(fail);
}

const withReceipt =
  (settle: (job: Job) => void) =>
  ({ params, body }: r.Call) => {
    expire();
    const job = jobs.need(params.id);
    if (r.text(body.receipt) !== job.lease?.receipt) r.refuse(409, "stale_receipt");
    settle(job);
    return show(job);
  };

r.serve(
  { invalid: [400, "bad_request"], missing: "no_job", shape: (err) => ({ err }) },
  {
    "POST /queues/:name/jobs": (call) => {
      const { payload, priority = 0, maxAttempts = 3 } = call.body;
      if (typeof payload !== "object" || payload === null || Array.isArray(payload)) r.invalid();
      const sent = { payload, priority: r.integer(priority, 0, 9), maxAttempts: r.integer(maxAttempts, 1, 10) };
      return r.created(jobs.add({ ...sent, queue: queueName(call), attempts: 0, state: "ready", place: places++ }));
    },
    "POST /queues/:name/leases": async (call) => {
      const [queue, ms] = [queueName(call), r.integer(call.body.ms, 100, 600_000)];
      expire({ polling: true });
      const [next] = jobs
        .where((job) => job.queue === queue && job.state === "ready")
        .toSorted((a, b) => b.priority - a.priority || a.place - b.place);
      if (!next) return r.noContent();
      if (fault("double-lease")) await r.roundTrip();
      const lease = { receipt: crypto.randomUUID(), until: Date.now() + ms };
      Object.assign(next, { lease, state: "leased", attempts: next.attempts + 1 });
      return { job: show(next), receipt: lease.receipt };
    },
    "POST /jobs/:id/complete": withReceipt((job) => Object.assign(job, { lease: undefined, state: "done" })),
    "POST /jobs/:id/fail": withReceipt(fail),
    "GET /jobs/:id": ({ params }) => {
      expire();
      return show(jobs.need(params.id));
    },
    "GET /queues/:name": (call) => {
      expire();
      const queue = queueName(call);
      const count = (state: string) => jobs.where((job) => job.queue === queue && job.state === state).length;
      return { ready: count("ready"), leased: count("leased"), done: count("done"), dead: count("dead") };
    },
  },
);

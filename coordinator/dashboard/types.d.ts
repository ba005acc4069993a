// The JSON that coordinator/src/dashboard gives. proto/factory.proto explains most fields.

type Purpose = "cluster" | "one_run" | "copy";
type Child = Node | string | number | false | null | undefined | Child[];

interface Spend {
  calls: number;
  prompt_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  cost_microusd: number;
}

interface RunSummary {
  id: string;
  name: string;
  state: string;
  reason: string;
  created_at: string;
  updated_at: string;
  model: string;
  replay: boolean;
  tasks_accepted: number;
  tasks_total: number;
  spend: Spend;
  stack: string;
  is_change: boolean;
}

interface Task {
  name: string;
  state: string;
  needs: string[];
  worker: string;
  detail: string;
  kind: string;
  slice: string;
  wave: number;
  started_at: string;
  millis: number;
  headway: { round: number; tier: number; is_asking: boolean; tests_passed: number; tests_total: number };
}

interface Failure {
  rule: string;
  subject: string;
  detail: string;
}

interface Blocker {
  task: string;
  requirements: string[];
  failure: Failure | null;
  holds_up: string[];
  reproduce: string;
}

interface Finding {
  id: string;
  severity: string;
  place: string;
  claim: string;
  blocking: boolean;
  state: string;
}

interface RunStatus {
  run: RunSummary;
  tasks: Task[];
  blockers: Blocker[];
  findings: Finding[];
  waivers: { subject: string; reason: string; by: string }[];
  millis: number;
  millis_left: number | null;
}

interface LogEntry {
  at: string;
  task: string;
  text: string;
  kind: "note" | "step" | "call" | "tool";
  millis?: number;
}

interface News {
  status: RunStatus;
  log: LogEntry[];
  purpose: Purpose;
}

interface WorkerSummary {
  name: string;
  host: string;
  slots: number;
  draining: boolean;
  tasks: string[];
  joined_at: string;
}

interface Overview {
  runs: RunSummary[];
  workers: WorkerSummary[];
  stacks: string[];
  purpose: Purpose;
}

interface Evidence {
  tools: { name: string; command: string; exit_code: number | null; millis: number; log: string }[];
  tests: { file: string; name: string; status: string; failure: string }[];
}

interface Round {
  number: number;
  call: {
    role: string;
    model: string;
    prompt: string;
    reply: string;
    millis: number | null;
    prompt_tokens: number;
    output_tokens: number;
    cost_microusd: number | null;
  } | null;
  diffs: Record<string, string> | null;
  check: { failures: Failure[]; evidence: Evidence | null } | null;
}

interface TaskDetail {
  rounds: Round[];
  evidence: Evidence | null;
}

interface Spending {
  total: Spend;
  by_model: Record<string, Spend>;
  by_role: Record<string, Spend>;
  by_task: Record<string, Spend>;
}

/** What a page is given. It lives until `signal` says that the address has changed. */
interface Visit {
  signal: AbortSignal;
  show(title: string, content: Child): void;
}

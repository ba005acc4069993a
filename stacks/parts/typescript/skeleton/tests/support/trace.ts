// What one test did, appended to TRACE_FILE as a JSON line when that is set.
import { appendFileSync } from "node:fs";
import { relative } from "node:path";

const EXCHANGES_SHOWN = 3;
const TEST_FRAME = /tests\/(?!support\/)[\w./-]+\.test\.ts:\d+/g;

export function clip(text: string, length: number): string {
  // Tokens and hashes are long and explain nothing.
  const short = text
    .replaceAll(/([\w-]{12})[\w.-]{60,}/g, "$1…")
    // A JUnit report is XML, which cannot hold these.
    .replaceAll(/[\0-\b\v\f\x0e-\x1f]/g, (control) => JSON.stringify(control).slice(1, -1));
  return (short.length > length ? `${short.slice(0, length)}…` : short).toWellFormed();
}

/** A failure whose message already shows its requests and responses. */
export class Findings extends Error {}

export class Trace {
  /** The ids of the operations called and the pages visited. */
  readonly operations: string[] = [];
  /** The outside services whose fakes the test used. */
  readonly fakes = new Set<string>();
  readonly exchanges: { request: string; response: string }[] = [];
  /** Kept so that a test cannot pass by catching a breach of the contract. */
  violation?: Error;

  /** Two files may each have a test of one name. */
  private readonly file = relative(process.cwd(), Bun.main);

  constructor(readonly test: string) {}

  /** Runs the test and writes down how it ended. */
  async record(run: () => Promise<void>): Promise<void> {
    try {
      await run();
      if (this.violation) throw this.violation;
      this.write(null);
    } catch (error) {
      this.write(error instanceof Findings ? error.message : this.explain(error));
      throw error;
    }
  }

  private explain(error: unknown): string {
    const message = Bun.stripANSI(error instanceof Error ? error.message : String(error));
    const frames = new Set(error instanceof Error ? error.stack?.match(TEST_FRAME) : []);
    const recent = this.exchanges.slice(-EXCHANGES_SHOWN);
    const lines = [
      clip(message.trim().replaceAll(/\n\s*\n/g, "\n"), 700),
      ...(frames.size > 0 ? [`at ${[...frames].slice(0, 3).join(" < ")}`] : []),
      ...recent.map(({ request, response }) => `> ${request} -> ${response}`),
    ];
    return lines.join("\n");
  }

  private write(failure: string | null): void {
    const file = process.env.TRACE_FILE;
    const { test, operations } = this;
    const entry = { file: this.file, test, operations, fakes: [...this.fakes], failure };
    if (file) appendFileSync(file, `${JSON.stringify(entry)}\n`);
  }
}

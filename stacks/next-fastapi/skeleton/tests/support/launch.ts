// Unless API_URLS names running instances, starts two on free ports with one throwaway database,
// since state kept in a process shows only when there is a second.
import { afterAll } from "bun:test";
import { SQL } from "bun";
import { testEnvironment } from "./settings";
import { unique } from "./unique";

const COMPOSE_DATABASE = "postgresql://postgres@127.0.0.1:5432/app";
const PLATFORM_SETTINGS = {
  ANTHROPIC_API_KEY: "for-the-fake-only",
  ANTHROPIC_BASE_URL: "http://127.0.0.1:4100/anthropic",
  LOG_REQUESTS: "false",
};

if (!process.env.API_URLS) {
  const server = process.env.LOCAL_DATABASE_URL || COMPOSE_DATABASE;
  const name = unique("test_");
  const apps: Bun.Subprocess[] = [];
  const stop = () => apps.forEach((app) => app.kill());
  process.on("exit", stop);

  const start = async () => {
    const { origin, port } = await freeAddress();
    const LOCAL_DATABASE_URL = new URL(name, server).href;
    const env = { ...testEnvironment, ...PLATFORM_SETTINGS, LOCAL_DATABASE_URL, PORT: port };
    const python = `${process.cwd()}/backend/.venv/bin/python`;
    const app = Bun.spawn([python, "-m", "local"], { cwd: "backend", env, stderr: "inherit" });
    apps.push(app);
    while (!(await fetch(origin).catch(() => false))) {
      if (app.exitCode !== null) throw new Error("the API exited; its error is above");
      await Bun.sleep(50);
    }
    return origin;
  };
  process.env.API_URLS = (await Promise.all([start(), start()])).join(",");

  afterAll(async () => {
    stop();
    const sql = new SQL(new URL("postgres", server));
    await sql`drop database ${sql(name)} with (force)`;
    await sql.close();
  });
}

async function freeAddress(): Promise<URL> {
  const placeholder = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() });
  const { url } = placeholder;
  await placeholder.stop();
  return url;
}

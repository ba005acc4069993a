// Preloaded by `bun test`. When the tests start the API themselves, this builds and serves the pages too.
import { afterAll } from "bun:test";
import { closeBrowser } from "./browser/chromium";

const startsTheApi = !process.env.API_URLS;
await import("./launch");
afterAll(closeBrowser);

if (startsTheApi) {
  const next = [process.execPath, "--bun", "node_modules/.bin/next"];
  const [API_URL] = String(process.env.API_URLS).split(",");
  // An empty SUPABASE_URL wins over web/.env.local, so that tests never reach a real project.
  const env = { PATH: process.env.PATH, API_URL, SUPABASE_URL: "", NEXT_TELEMETRY_DISABLED: "1" };
  const options = { cwd: "web", env, stdout: "ignore", stderr: "inherit" } as const;
  if ((await Bun.spawn([...next, "build"], options).exited) !== 0) {
    throw new Error("the pages did not build; their error is above");
  }

  const placeholder = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() });
  const { origin, port } = placeholder.url;
  await placeholder.stop();
  const server = Bun.spawn([...next, "start", "--hostname", "127.0.0.1", "--port", port], options);
  process.on("exit", () => server.kill());
  afterAll(() => server.kill());
  while (!(await fetch(origin).catch(() => false))) {
    if (server.exitCode !== null) throw new Error("the pages' server exited; its error is above");
    await Bun.sleep(50);
  }
  process.env.WEB_URL = origin;
}

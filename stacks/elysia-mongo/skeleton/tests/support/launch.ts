// Preloaded by `bun test`. Unless API_URLS names running instances, starts two on free ports with
// one throwaway database, since state kept in a process shows only when there is a second. The app
// is always another process: tests see it only over HTTP.
import { afterAll } from "bun:test";
import { testEnvironment } from "./settings";
import { unique } from "./unique";

const COMPOSE_DATABASE = "mongodb://127.0.0.1:27017";
const PLATFORM_SETTINGS = {
  JWT_SECRET: "for-tests-only-never-for-production",
  INSECURE_FAST_HASHING: "true",
  LOG_REQUESTS: "false",
  PORT: "0",
};

if (!process.env.API_URLS) {
  const server = process.env.MONGODB_URL || COMPOSE_DATABASE;
  if (!process.env.MONGODB_URL)
    process.stderr.write(`MONGODB_URL is not set, so the tests use compose.yaml's ${server}\n`);
  // Not `URL`, which cannot parse the list of hosts in a replica set's address.
  const database = server.replace(/^([^/]+\/\/[^/?]+)[^?]*/, `$1/${unique("test_")}`);
  const apps = [1, 2].map(() =>
    Bun.spawn([process.execPath, "--no-env-file", "src/main.ts"], {
      env: { ...testEnvironment, ...PLATFORM_SETTINGS, MONGODB_URL: database },
      stderr: "inherit",
    }),
  );
  const stop = () => apps.forEach((app) => app.kill());
  process.on("exit", stop);
  process.env.API_URLS = (await Promise.all(apps.map((app) => announcedUrl(app.stdout)))).join(",");

  afterAll(async () => {
    stop();
    await Promise.all(apps.map((app) => app.exited));
    const { MongoClient } = await import("mongodb");
    const client = await MongoClient.connect(database);
    await client.db().dropDatabase();
    await client.close();
  });
}

/** Keeps reading after the announcement, so that the app never blocks on a full pipe. */
function announcedUrl(output: ReadableStream<Uint8Array>): Promise<string> {
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  const watch = async () => {
    for await (const chunk of output) {
      const match = /"listening","url":"([^"]+)"/.exec(Buffer.from(chunk).toString());
      if (match) resolve(match[1]);
    }
    throw new Error("the app exited before it was listening; its error is above");
  };
  watch().catch(reject);
  return promise;
}

// Starts the server, and stops it without cutting off requests in flight.
import { createContainer } from "./container";
import { migrations } from "./db/history";
import { indexes } from "./db/indexes";
import { connect, createIndexes } from "./platform/database";
import { readEnvironment } from "./platform/environment";
import { createServer } from "./platform/http/server";
import { log } from "./platform/log";
import { migrate } from "./platform/migrations";
import { Settings } from "./settings";

const SHUTDOWN_GRACE_MS = 10_000;

async function main() {
  const settings = readEnvironment(Settings, process.env);
  const client = await connect(settings.MONGODB_URL);
  const database = client.db();
  await migrate(database, migrations);
  await createIndexes(database, indexes);

  const app = createServer(createContainer(database, settings), database, settings);
  app.listen({ hostname: settings.HOST, port: settings.PORT });
  log.info("listening", { url: app.server?.url });

  const stop = async () => {
    await Promise.race([app.stop(), Bun.sleep(SHUTDOWN_GRACE_MS)]);
    await client.close();
    process.exit(0);
  };
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void stop());
}

try {
  await main();
} catch (error) {
  log.error("could not start", error);
  process.exit(1);
}

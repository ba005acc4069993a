// Makes a Hoppscotch collection from the traffic of passing tests, trying each request on the app:
//   export API_URLS=http://127.0.0.1:3000 TRAFFIC_FILE=/tmp/traffic.jsonl
//   bun run test && COLLECTION_DIR=.factory bun tests/support/collection/index.ts
import { join } from "node:path";
import { toHoppscotch } from "./hoppscotch";
import { readSamples } from "./samples";
import { tellStory } from "./story";

const { API_URLS, TRAFFIC_FILE, COLLECTION_DIR } = process.env;
if (!API_URLS || !TRAFFIC_FILE || !COLLECTION_DIR)
  throw new Error("set API_URLS, TRAFFIC_FILE and COLLECTION_DIR");

const story = await tellStory(readSamples(await Bun.file(TRAFFIC_FILE).text()));
const { collection, environment } = toHoppscotch(story);
const files = { "hoppscotch.env.json": environment, "hoppscotch.json": collection };
for (const [name, content] of Object.entries(files))
  await Bun.write(join(COLLECTION_DIR, name), `${JSON.stringify(content, null, 2)}\n`);

// Serves site/ on this machine, as a static host would. The site itself needs no server.
import { join } from "node:path";

const SITE = join(import.meta.dir, "../site");

export function serve(port: number) {
  return Bun.serve({
    hostname: "127.0.0.1",
    port,
    async fetch(request) {
      // Parsing has resolved every "..", and what is still encoded stays so.
      const path = new URL(request.url).pathname.replace(/\/$/, "/index.html");
      for (const candidate of [path, `${path}.html`]) {
        const file = Bun.file(join(SITE, candidate));
        if (await file.exists()) return new Response(file);
      }
      return new Response("Not found", { status: 404 });
    },
  });
}

if (import.meta.main) {
  const { url } = serve(Number(process.env.PORT ?? 4000));
  process.stdout.write(`Serving site/ at ${url.href}\n`);
}

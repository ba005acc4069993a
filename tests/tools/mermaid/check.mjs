// Has Mermaid parse each diagram in the Markdown files named. With --draw, it prints each one's SVG too.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import mermaid from "mermaid";

const { values, positionals } = parseArgs({ options: { draw: { type: "boolean" } }, allowPositionals: true });
// The default of the older versions, which many viewers have.
mermaid.initialize({ maxEdges: 500 });

for (const file of positionals) {
  const sources = [...readFileSync(file, "utf8").matchAll(/^```mermaid\n([^]*?)^```$/gm)].map((found) => found[1]);
  for (const source of sources) {
    await mermaid.parse(source).catch((error) => {
      console.error(`${file}: ${error.message}\n${source.slice(0, 2000)}`);
      process.exit(1);
    });
    if (values.draw) console.log((await mermaid.render("diagram", source)).svg);
  }
  console.error(`${file}: ${sources.length} diagrams`);
}

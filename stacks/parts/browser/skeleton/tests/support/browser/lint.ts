// Reports what only a test's author can mend: a page that no showcase shows, a sleep, a script.
import { pages } from "../pages";

/** Tests of an API may have to sleep, or call operations of these names. Journeys may not. */
const SHORTCUT =
  /\b(Bun\.sleep\w*|setTimeout|setInterval)\(|(?<!\b(api|try))\.(evaluate|route)\(|\bforce: true/g;

function complain(path: string, line: number, message: string): void {
  process.stdout.write(`${path}:${line}:1: ${message}\n`);
  process.exitCode = 1;
}

for (const path of [...new Bun.Glob("tests/acceptance/*.test.ts").scanSync()].toSorted()) {
  const source = (await Bun.file(path).text()).replaceAll(/^\s*?\/\/.*$/gm, "");
  const showcase = /^showcase\([^]*?^\}?\);/m.exec(source)?.[0] ?? "";
  for (const [id, { slice }] of Object.entries(pages)) {
    if (path.endsWith(`/${slice}.test.ts`) && !showcase.includes(`.show.${id}(`)) {
      complain(
        path,
        1,
        `The slice's showcase(…) must itself call ui.show.${id}(…), for the audit.`,
      );
    }
  }
  if (!/\bui\./.test(source)) continue;
  for (const { 0: text, index } of source.matchAll(SHORTCUT)) {
    const line = source.slice(0, index).split("\n").length;
    complain(path, line, `${text} is not for journeys: act as a person, and await expect(…).`);
  }
}

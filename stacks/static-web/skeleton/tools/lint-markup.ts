// Lints the site's HTML and CSS, and checks that each page will work from disk and from any folder.
import { lexer, parse, walk } from "css-tree";
import { HtmlValidate } from "html-validate";

const SHELL = [
  "shell.css",
  "app.js",
  "theme.js",
  "dom.js",
  "icons.js",
  "feedback.js",
  "storage.js",
  "store.js",
  "commands.js",
  "layout.js",
];
const PAGE_FAULTS: [RegExp, string][] = [
  [/\b(href|src|action)="\/(?!\/)/g, 'Use a relative address, such as "index.html".'],
  [/<script[^>]*type="module"/g, "Modules do not load from disk. Use <script defer src>."],
  [/<script(?![^>]*\bsrc=)|\son[a-z]+="/g, "Put scripts in the feature's .js file."],
];

const validator = new HtmlValidate({
  root: true,
  rules: {
    "close-order": "error",
    "element-name": "error",
    "element-required-attributes": "error",
    "missing-doctype": "error",
    "no-dup-attr": "error",
    "no-dup-id": "error",
    "no-multiple-main": "error",
    "void-content": "error",
  },
});

function complain(path: string, line: number, message: string): void {
  process.stdout.write(`${path}:${line}:1: ${message}\n`);
  process.exitCode = 1;
}

async function lintPage(path: string, source: string): Promise<void> {
  const { results } = await validator.validateString(source);
  for (const { line, message } of results.flatMap((result) => result.messages)) {
    complain(path, line, message);
  }
  for (const [pattern, message] of PAGE_FAULTS) {
    for (const { index } of source.matchAll(pattern)) {
      complain(path, source.slice(0, index).split("\n").length, message);
    }
  }
  const loaded = [...source.matchAll(/"shell\/([\w.]+)"/g)].map(([, name]) => name);
  if (loaded.filter((name) => SHELL.includes(name)).join() !== SHELL.join()) {
    complain(path, 1, `Load these from shell/, in this order: ${SHELL.join(", ")}.`);
  }
  if (!/<body[^>]*\bdata-page="/.test(source) || !/<main\b/.test(source)) {
    complain(path, 1, 'The shell needs <body data-page="…"> with a <main> in it.');
  }
}

/** Browsers drop an unknown property without a word. Syntax is the formatter's to check. */
function lintStyles(path: string, source: string): void {
  walk(parse(source, { positions: true, parseValue: false }), function (node) {
    if (node.type !== "Declaration" || !this.rule || node.property.startsWith("-")) return;
    // The parser takes a nested `li:hover { … }` for a declaration.
    const isNestedRule = node.value.type === "Raw" && node.value.value.includes("{");
    if (!isNestedRule && !lexer.getProperty(node.property)) {
      complain(path, node.loc?.start.line ?? 1, `Unknown property "${node.property}".`);
    }
  });
}

for (const path of [...new Bun.Glob("site/**/*.{html,css}").scanSync()].toSorted()) {
  const source = await Bun.file(path).text();
  if (path.endsWith(".html")) await lintPage(path, source);
  else lintStyles(path, source);
}

// Turns a value that a test made up into a script that makes one like it.
import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const DATE = /^\d{4}-\d\d-\d\d(?=$|T\d\d:)/;
const WORDS = /([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\dA-Za-z]{6,})/;
const RANDOM_TAIL = 10;
const ALPHABETS = ["0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"];

/** Each may use only those after it. */
const HELPERS = {
  uuid: '() => [random(8, hex), random(4, hex), "4" + random(3, hex), "8" + random(3, hex), random(12, hex)].join("-")',
  random: `(length, from = "${ALPHABETS[1]}") =>\n  Array.from({ length }, () => from[Math.floor(Math.random() * from.length)]).join("")`,
  hex: '"0123456789abcdef"',
  weekdayFrom:
    "(days, weekday) => day(days + ((weekday + 7 - new Date(day(days)).getUTCDay()) % 7))",
  day: "(days) => new Date(Date.now() + days * 864e5).toISOString().slice(0, 10)",
  pastTheHour:
    "(minutes) => new Date(Math.floor(Date.now() / 36e5) * 36e5 + minutes * 6e4).toISOString()",
  inSeconds: "(seconds) => new Date(Date.now() + seconds * 1000).toISOString()",
};

const read = (pattern: string) =>
  Array.from(new Bun.Glob(pattern).scanSync(), (path) => readFileSync(path, "utf8")).join("\n");
const testsSource = read("tests/acceptance/*.ts");
const source = testsSource + read("tests/support/*.ts");
export const testsPickWeekdays = /get(UTC)?Day\(|weekday/.test(testsSource);
const written = new Map<string, boolean>();

/** Text that the tests' source has was not made up, nor given by the app. */
export function isWritten(text: string): boolean {
  if (!written.has(text)) written.set(text, source.includes(text));
  return written.get(text) === true;
}

export function isDate(text: string): boolean {
  return DATE.test(text) && !Number.isNaN(Date.parse(text));
}

/** Whether it is so near the time of the request that the hour of the day could matter. */
export function isImminent(text: string, sentAt: number): boolean {
  return isDate(text) && text.includes("T") && Math.abs(Date.parse(text) - sentAt) < 1.5 * DAY;
}

/** Undefined for a date so old that it may as well stay. */
export function freshDate(text: string, sentAt: number, keepsWeekday: boolean) {
  const [time, date, clock] = [Date.parse(text), Date.parse(text.slice(0, 10)), text.slice(10)];
  const days = date / DAY - Math.floor(sentAt / DAY);
  if (days < -366) return undefined;
  if (time % MINUTE !== 0 && !isWritten(clock))
    return `inSeconds(${Math.round((time - sentAt) / 1000)})`;
  if (clock && days === 0)
    return `pastTheHour(${Math.round((time - sentAt + (sentAt % HOUR)) / MINUTE)})`;
  // Moving away from today by less than a week keeps the weekday, and the order of any two dates.
  const day =
    keepsWeekday && days !== 0
      ? `weekdayFrom(${days > 0 ? days : days - 6}, ${new Date(date).getUTCDay()})`
      : `day(${days})`;
  return clock ? `${day} + ${JSON.stringify(clock)}` : day;
}

/** Undefined if no part of it was made up. */
export function freshText(text: string): string | undefined {
  const terms: string[] = [];
  let kept = "";
  for (const [position, part] of text.split(WORDS).entries()) {
    if (position % 2 === 0 || isWritten(part)) {
      kept += part;
      continue;
    }
    const tail = part.includes("-") ? part : part.slice(-RANDOM_TAIL);
    terms.push(JSON.stringify(kept + part.slice(0, -tail.length)), randomLike(tail));
    kept = "";
  }
  if (terms.length === 0) return undefined;
  return [...terms, JSON.stringify(kept)].filter((term) => term !== '""').join(" + ");
}

function randomLike(text: string): string {
  if (text.includes("-")) return "uuid()";
  const alphabet = ALPHABETS.find((all) => text.split("").every((one) => all.includes(one)));
  if (alphabet === ALPHABETS[1]) return `random(${text.length})`;
  if (alphabet) return `random(${text.length}, "${alphabet}")`;
  return `random(${text.length}, hex)${/[a-z]/.test(text) ? "" : ".toUpperCase()"}`;
}

/** It keeps whichever kinds of character the app asks for, and nobody can read it in a file. */
export function freshPassword(text: string): string {
  const kinds = [/[A-Z]/, /\d/, /[^\dA-Za-z]/].map((kind) => kind.exec(text)?.[0] ?? "").join("");
  return `random(${Math.max(text.length - kinds.length, 12)}) + ${JSON.stringify(kinds)}`;
}

/** The lines that define whatever these expressions use. */
export function helpersFor(expressions: string[]): string[] {
  let code = expressions.join(";").replaceAll(/"(?:[^"\\]|\\.)*"/g, "");
  const lines: string[] = [];
  for (const [name, definition] of Object.entries(HELPERS)) {
    if (!new RegExp(`\\b${name}\\b`).test(code)) continue;
    lines.unshift(`const ${name} = ${definition};`);
    code += `;${definition}`;
  }
  return lines;
}

/** Runs the very script that the collection will have. */
export function evaluate(expression: string): string {
  return runInThisContext(`{ ${helpersFor([expression]).join("")} ${expression} }`);
}

// Values as people read them, in their own locale and time zone.

/** `new Date` reads a plain date as midnight UTC, which is the day before in half the world. */
function toDate(value: string | Date): Date {
  return new Date(typeof value === "string" && value.length === 10 ? `${value}T00:00` : value);
}

function dayOptions(date: Date): Intl.DateTimeFormatOptions {
  const thisYear = date.getFullYear() === new Date().getFullYear();
  return { day: "numeric", month: "short", year: thisYear ? undefined : "numeric" };
}

export function formatDate(value: string | Date): string {
  const date = toDate(value);
  return date.toLocaleDateString(undefined, dayOptions(date));
}

export function formatDateTime(value: string | Date): string {
  const date = toDate(value);
  return date.toLocaleString(undefined, {
    ...dayOptions(date),
    hour: "numeric",
    minute: "2-digit",
  });
}

const secondsIn = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

/** "5 minutes ago" or "tomorrow"; the date itself when it is over a week away. */
export function formatRelative(value: string | Date): string {
  const seconds = (toDate(value).getTime() - Date.now()) / 1000;
  if (Math.abs(seconds) > 7 * 86_400) return formatDate(value);
  const [unit, size] = secondsIn.find(([, size]) => Math.abs(seconds) >= size) ?? [
    "second",
    Infinity,
  ];
  return new Intl.RelativeTimeFormat(undefined, { numeric: "auto" }).format(
    Math.round(seconds / size),
    unit,
  );
}

/** The local time, as a `datetime-local` field holds it. */
export function toDateTimeInput(value: string | Date): string {
  const date = toDate(value);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** The local date, as YYYY-MM-DD. */
export function today(): string {
  return toDateTimeInput(new Date()).slice(0, 10);
}

export function formatMoney(minorUnits: number, currency = "USD"): string {
  const format = new Intl.NumberFormat(undefined, { style: "currency", currency });
  return format.format(minorUnits / 10 ** (format.resolvedOptions().maximumFractionDigits ?? 2));
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString()} ${count === 1 ? one : many}`;
}

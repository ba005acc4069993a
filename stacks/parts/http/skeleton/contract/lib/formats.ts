// String formats, which TypeBox leaves to the application.

const DATE = /^\d{4}-\d{2}-\d{2}$/;
const DATE_TIME =
  /^(\d{4}-\d{2}-\d{2})T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$/i;
const EMAIL = /^[^\s@\p{Cc}]+@[^\s@.\p{Cc}]+(?:\.[^\s@.\p{Cc}]+)+$/u;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

function isDate(text: string): boolean {
  // JavaScript rolls 30 February over into March, so the date must survive a round trip.
  return DATE.test(text) && new Date(text).toJSON()?.startsWith(text) === true;
}

/** RFC 3339, as OpenAPI asks: a time without Z or an offset names no instant. */
export function parseDateTime(text: string): Date | undefined {
  const match = DATE_TIME.exec(text);
  if (!match || !isDate(match[1])) return undefined;
  const time = new Date(text.toUpperCase());
  // An offset can carry the year past four digits, and it could not be sent back in this format.
  return /^\d{4}-/.test(time.toISOString()) ? time : undefined;
}

export const formats: Record<string, (text: string) => boolean> = {
  date: isDate,
  email: (text) => text.length <= 254 && EMAIL.test(text),
  uri: (text) => !/\s/.test(text) && URL.canParse(text),
  uuid: (text) => UUID.test(text),
};

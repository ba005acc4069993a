// Tests run at the same time on one database, so each makes its own data.

/** `prefix` followed by ten random lower-case letters. */
export function unique(prefix = ""): string {
  const letters = Array.from(
    crypto.getRandomValues(new Uint8Array(10)),
    (byte) => 97 + (byte % 26),
  );
  return prefix + String.fromCodePoint(...letters);
}

export function uniqueEmail(): string {
  return `${unique()}@example.com`;
}

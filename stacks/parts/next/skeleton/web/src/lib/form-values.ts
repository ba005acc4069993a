export type FormValues = ReturnType<typeof formValues>;

/** Typed readers for a form's fields. The optional ones give `undefined` for a blank. */
export function formValues(data: FormData) {
  const raw = (name: string) => {
    const value = data.get(name);
    return typeof value === "string" ? value : "";
  };
  const optional = <Text extends string = string>(name: string) =>
    (raw(name).trim() || undefined) as Text | undefined;
  return {
    /** Untrimmed, for passwords. */
    raw,
    optional,
    text: <Text extends string = string>(name: string) => raw(name).trim() as Text,
    number: (name: string) => Number(raw(name)),
    optionalNumber: (name: string) => (optional(name) ? Number(raw(name)) : undefined),
    /** A `datetime-local` field as an ISO time. */
    dateTime: (name: string) => new Date(raw(name)).toISOString(),
    checked: (name: string) => data.has(name),
    all: (name: string) => data.getAll(name).filter((value) => typeof value === "string"),
    file: (name: string) => data.get(name) as File,
  };
}

/** Stands in for `ui` in a preview, which has no browser: whatever is asked of it does nothing. */
export const inert: any = new Proxy(() => {}, {
  get: (_, key) => {
    if (key === Symbol.toPrimitive) return () => "";
    // With a `then`, awaiting it would never end.
    return key === "then" ? undefined : inert;
  },
  apply: () => inert,
});

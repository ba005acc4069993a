// What every kind of acceptance test may import.
export { expect } from "bun:test";
export type { Demo } from "./demo";
export { unique, uniqueEmail } from "./unique";

// What acceptance tests may import to test the API.
export { acceptance } from "./acceptance";
export type { Api } from "./client";
export type { Fakes } from "./fakes";
export { settings } from "./settings";
export type { Result } from "./transport";

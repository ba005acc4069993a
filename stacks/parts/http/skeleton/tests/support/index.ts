// Everything an acceptance test may import.
export { showcase } from "./acceptance";
export * from "./api";
export * from "./base";

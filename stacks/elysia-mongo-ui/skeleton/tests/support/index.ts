// Everything an acceptance test may import.
export * from "./api";
export * from "./base";
export { expect, journey, showcase, type Ui } from "./browser";

// Everything an acceptance test may import.
export { type Account, signUp } from "./accounts";
export * from "./api";
export * from "./base";
export { expect, journey, showcase, type Ui } from "./browser";

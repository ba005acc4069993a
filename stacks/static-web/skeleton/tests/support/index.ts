// Everything an acceptance test may import.
export { expect, journey, showcase, type Ui } from "./browser";
export { unique } from "./unique";

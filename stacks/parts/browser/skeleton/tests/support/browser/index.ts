// What acceptance tests may import to test pages.
export { expect } from "./expect";
export { journey, showcase } from "./journey";
export type { Ui } from "./ui";

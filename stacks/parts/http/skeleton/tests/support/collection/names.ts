// Names for a collection's requests and variables.
import { isParameter } from "../../../contract/lib/paths";
import { namesIn } from "./paths";
import { Fresh, Setting } from "./samples";
import type { Variable } from "./scene";

const PARTS = new Set(["body", "params", "query", "headers", "data", "items"]);

/** "createLoan" is "Create loan". */
export function sentence(name: string): string {
  const words = name.replaceAll(/(?<=[a-z\d])(?=[A-Z])|[-_]/g, " ").toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export class Names {
  private readonly given = new Map<Variable, string>();
  private readonly taken = new Set(["baseUrl"]);

  /** A second email is `email2`. */
  of(variable: Variable): string {
    if (variable.source instanceof Setting) return variable.source.name;
    const known = this.given.get(variable);
    if (known) return known;
    const stem = stemOf(variable);
    let name = stem;
    for (let count = 2; this.taken.has(name); count++) name = `${stem}${count}`;
    this.taken.add(name);
    this.given.set(variable, name);
    return name;
  }
}

/** An id is named for what it identifies: the field around it, or else the route. */
function stemOf({ source, path }: Variable): string {
  const isCaptured = !(source instanceof Fresh || source instanceof Setting);
  const route = isCaptured
    ? source.sample.path.split("/").filter((part) => !isParameter(part))
    : [];
  const [last = "value", owner = ""] = [...route, ...namesIn(path).filter((key) => !PARTS.has(key))]
    .toReversed()
    .filter(Boolean);
  const words = last === "id" ? `${owner.replace(/ies$/, "y").replace(/s$/, "")} id` : last;
  const camel = words.trim().replaceAll(/[^\dA-Za-z]+(.?)/g, (_, next) => next.toUpperCase());
  return camel || "value";
}

// Shows the page that the address names.

import { Refusal, hasToken, signIn, signOut } from "./api.js";
import { h, render } from "./dom.js";
import { newRunPage, resumePage, signInPage } from "./pages/forms.js";
import { runsPage, workersPage } from "./pages/lists.js";
import { runPage } from "./run/page.js";
import { empty, messageOf } from "./widgets.js";

const root = /** @type {Element} */ (document.getElementById("app"));
let leaving = new AbortController();

const leave = () => {
  signOut();
  void open();
};

/**
 * @param {string} section
 * @param {Child} content
 */
function frame(section, content) {
  const link = (/** @type {string} */ name, /** @type {string} */ label) =>
    h("a", { href: `#/${name}`, "aria-current": section === name && "page" }, label);
  const brand = h("a.brand", { href: "#/runs" }, h("img", { src: "/dashboard/icon.svg", alt: "" }), "Factory");
  const signedIn = [
    h("nav", { "aria-label": "Sections" }, link("runs", "Runs"), link("workers", "Workers")),
    h("button.quiet", { onclick: leave }, "Sign out"),
  ];
  return [h("header.bar", {}, brand, hasToken() && signedIn), h("main", {}, content)];
}

async function open() {
  const [path = "", query] = location.hash.slice(1).split("?");
  const token = new URLSearchParams(query).get("token");
  if (token) {
    signIn(token);
    history.replaceState(null, "", `#${path}`);
  }
  leaving.abort();
  leaving = new AbortController();
  const [{ signal }, [section = "runs", id, view, ...rest]] = [leaving, path.split("/").filter(Boolean)];
  /** @type {Visit} */
  const visit = {
    signal,
    show(title, content) {
      if (signal.aborted) return;
      document.title = `${title} · Factory`;
      render(root, frame(section, content));
    },
  };
  try {
    if (!hasToken()) signInPage(visit, "", open);
    else if (section === "workers") await workersPage(visit);
    else if (section === "new") await newRunPage(visit);
    else if (id === undefined) await runsPage(visit);
    else if (view === "resume") await resumePage(visit, id);
    else await runPage(visit, id, view ?? "graph", decodeURI(rest.join("/")));
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      signOut();
      signInPage(visit, "That is not this coordinator's user token.", open);
    } else {
      visit.show("Error", [h("h1", {}, "This page cannot be shown"), empty(messageOf(error))]);
    }
  }
}

addEventListener("hashchange", () => void open());
void open();

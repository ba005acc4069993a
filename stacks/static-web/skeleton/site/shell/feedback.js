// What the app tells the user: toasts, banners, empty states, and that something has broken.
(() => {
  const { h, icon, render } = App;
  const TOAST_MS = 8000;

  const toasts = h("div", { class: "shell-toasts", role: "status" });
  const banners = h("div", { class: "shell-banners" });
  document.body.append(toasts);
  document.querySelector("main").before(banners);
  let toastTimer;

  /** Shows one message at a time. `action` is a button, such as `{ label: "Undo", run }`. */
  function toast(message, action) {
    const dismiss = () => render(toasts);
    const act = () => {
      dismiss();
      action.run();
    };
    const button = action && h("button", { type: "button", onclick: act }, action.label);
    render(toasts, h("div", { class: "shell-toast" }, h("span", null, message), button));
    clearTimeout(toastTimer);
    toastTimer = setTimeout(dismiss, TOAST_MS);
  }

  /** A problem that stays in view until the element that this returns is removed. */
  function banner(message, action) {
    const element = h(
      "div",
      { class: "shell-banner", role: "alert" },
      icon("alert"),
      h("span", null, message),
      h("button", { class: "button small", type: "button", onclick: action.run }, action.label),
    );
    banners.append(element);
    return element;
  }

  function emptyState({ icon: name = "inbox", title, text, action }) {
    return h(
      "div",
      { class: "empty-state" },
      icon(name),
      h("strong", null, title),
      text && h("p", null, text),
      action,
    );
  }

  function showCrash() {
    if (banners.querySelector("[data-error-page]")) return;
    const reload = { label: "Reload", run: () => location.reload() };
    banner("Something went wrong. What you saved is still here.", reload).dataset.errorPage = "";
  }

  addEventListener("error", showCrash);
  addEventListener("unhandledrejection", showCrash);

  Object.assign(App, { toast, banner, emptyState });
})();

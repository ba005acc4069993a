// Builds the page from values. Nothing here parses HTML, so text always stays text.
(() => {
  const SVG = "http://www.w3.org/2000/svg";
  /** Their attributes give only a default, not the current state. */
  const PROPERTIES = new Set(["value", "checked", "selected", "indeterminate"]);
  const ADDRESSES = new Set(["href", "action", "formaction"]);
  const SAFE_PROTOCOLS = new Set(["http:", "https:", "mailto:", "tel:", "blob:", "file:"]);
  /** Attributes for which "false" is a value, and not the same as being absent. */
  const WORDED = /^(aria-|data-|draggable$|spellcheck$|contenteditable$)/;
  const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";

  let replacing = false;

  /** An element: `h("button", { class: "button", onclick: save }, "Save")`. */
  function h(tag, attributes, ...children) {
    return fill(document.createElement(tag), attributes, children);
  }

  /** As `h`, for SVG elements. */
  function svg(tag, attributes, ...children) {
    return fill(document.createElementNS(SVG, tag), attributes, children);
  }

  function fill(element, attributes, children) {
    // A <select> takes a value only once it has options, and a slider once it has limits.
    element.append(...nodes(children));
    const entries = Object.entries(attributes ?? {}).toSorted(
      ([a], [b]) => PROPERTIES.has(a) - PROPERTIES.has(b),
    );
    for (const [name, value] of entries) {
      if (value !== null && value !== undefined) set(element, name, value);
    }
    return element;
  }

  function set(element, name, value) {
    if (/^on/i.test(name)) listen(element, name.slice(2).toLowerCase(), value);
    else if (PROPERTIES.has(name)) element[name] = value;
    else if (name === "class") element.setAttribute(name, [value].flat().filter(Boolean).join(" "));
    else if (name === "style" && typeof value === "object") {
      for (const [property, text] of Object.entries(value)) {
        if (property.startsWith("--")) element.style.setProperty(property, text);
        else element.style[property] = text;
      }
    } else if (typeof value === "boolean" && !WORDED.test(name)) {
      element.toggleAttribute(name, value);
    } else if (!ADDRESSES.has(name.toLowerCase()) || isSafeAddress(value)) {
      element.setAttribute(name, value);
    }
  }

  function listen(element, type, handler) {
    if (!handler) return;
    element.addEventListener(type, (event) => {
      // Removing a focused field blurs it, which must not save it or draw again.
      if (!replacing) handler(event);
    });
  }

  function isSafeAddress(address) {
    return SAFE_PROTOCOLS.has(URL.parse(address, location.href)?.protocol);
  }

  function nodes(children) {
    return children
      .flat(Infinity)
      .filter((child) => child !== null && child !== undefined && typeof child !== "boolean");
  }

  /** Replaces a container's children. The keyboard's focus stays on the same control. */
  function render(container, ...children) {
    const focused = document.activeElement;
    const position = [...container.querySelectorAll(FOCUSABLE)].indexOf(focused);
    replacing = true;
    try {
      container.replaceChildren(...nodes(children));
    } finally {
      replacing = false;
    }
    if (position >= 0) refocus([...container.querySelectorAll(FOCUSABLE)], focused, position);
  }

  function refocus(controls, previous, position) {
    const same = [controls[position], ...controls].find(
      (control) => control && identity(control) === identity(previous),
    );
    if (same && typeof previous.selectionStart === "number") {
      same.setSelectionRange(previous.selectionStart, previous.selectionEnd);
    }
    // A neighbour must not inherit the Enter that has just closed a text field.
    const neighbour = previous.matches("button, [type=checkbox]")
      ? (controls[position] ?? controls.at(-1))
      : undefined;
    (same ?? neighbour)?.focus({ preventScroll: true });
  }

  function identity(control) {
    const name = control.id || control.ariaLabel || (control.labels?.[0] ?? control).textContent;
    return `${control.tagName} ${control.type} ${name}`;
  }

  /** Saves text as a file on the user's device. */
  function download(name, text, type = "text/plain") {
    const href = URL.createObjectURL(new Blob([text], { type }));
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  Object.assign(App, { h, svg, render, download });
})();

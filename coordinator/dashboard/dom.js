// Builds elements, and brings a page up to date in place. A string is only ever text.

const SVG_TAGS = new Set(["svg", "path"]);

/** @typedef {Record<string, string | number | boolean | undefined | Record<string, string> | ((event: any) => unknown)>} Attributes */

/** @type {WeakMap<Element, string[]>} */
const handlerNames = new WeakMap();

/**
 * @param {string} tag Such as `p` or `p.quiet.small`.
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const [name = "div", ...classes] = tag.split(".");
  const element = SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      Reflect.set(element, key, value);
      handlerNames.set(element, [...(handlerNames.get(element) ?? []), key]);
    } else if (typeof value === "object") {
      // The page's policy forbids the attribute, and not the object.
      Object.assign(element.style, value);
    } else if (value !== undefined && value !== false) {
      element.setAttribute(key, value === true ? "" : String(value));
    }
  }
  element.classList.add(...classes);
  element.append(...nodes(children));
  return element;
}

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === false || child === null || child === undefined || child === "") return [];
  return [child instanceof Node ? child : document.createTextNode(String(child))];
}

/**
 * Keeps the nodes that are there, so that focus, selection, scrolling and what was typed or unfolded all survive.
 * An element with another `data-key` is another element.
 * @param {Element} parent
 * @param {Child} content
 */
export function render(parent, content) {
  const [present, wanted] = [[...parent.childNodes], nodes(content)];
  for (const extra of present.slice(wanted.length)) extra.remove();
  for (const [index, node] of wanted.entries()) {
    const old = present[index];
    if (old instanceof Text && node instanceof Text) {
      if (old.data !== node.data) old.data = node.data;
    } else if (
      isStyled(old) &&
      isStyled(node) &&
      old.tagName === node.tagName &&
      old.dataset.key === node.dataset.key
    ) {
      update(old, node);
    } else if (old) {
      old.replaceWith(node);
    } else {
      parent.append(node);
    }
  }
}

/** @param {Node | undefined} node */
const isStyled = (node) => node instanceof HTMLElement || node instanceof SVGElement;

/**
 * @param {HTMLElement | SVGElement} old
 * @param {HTMLElement | SVGElement} fresh
 */
function update(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const names = handlerNames.get(fresh) ?? [];
  for (const name of [...(handlerNames.get(old) ?? []), ...names]) Reflect.set(old, name, Reflect.get(fresh, name));
  handlerNames.set(old, names);
  render(old, [...fresh.childNodes]);
}

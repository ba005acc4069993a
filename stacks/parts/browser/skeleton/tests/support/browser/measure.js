// Runs in the browser beside axe, in a world of its own that the page's scripts cannot reach.
globalThis.measure = (() => {
  const ELEMENTS_PER_RULE = 3;

  const nextFrame = () => new Promise(requestAnimationFrame);
  const openingTag = (element) =>
    element.cloneNode().outerHTML.replaceAll(/ style=""|<\/[^<]+$/g, "");
  const describe = (element) =>
    `${openingTag(element).slice(0, 130)} ${element.textContent.trim().slice(0, 40)}`.trim();

  /** Sets the theme, and brings the page to rest so that no colour is caught mid-change. */
  async function prepare(theme) {
    document.documentElement.dataset.theme = theme;
    await nextFrame();
    await document.fonts.ready;
    for (const animation of document.getAnimations()) {
      const { endTime } = animation.effect.getComputedTiming();
      if (Number.isFinite(endTime) && animation.playbackRate !== 0) animation.finish();
      else animation.cancel();
    }
    await nextFrame();
  }

  /** `only` names the rules to run, if not all. */
  async function violations(only) {
    const results = await globalThis.axe.run(document, {
      ...(only && { runOnly: only }),
      resultTypes: ["violations"],
      elementRef: true,
      selectors: false,
      preload: false,
    });
    return results.violations.flatMap(({ id, help, nodes }) =>
      nodes
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .slice(0, ELEMENTS_PER_RULE)
        .map(({ element, any, all, none }) => {
          const [{ message }] = [...all, ...none, ...any];
          const detail = any.length > 1 ? "" : ` (${message})`;
          return `${help} [${id}]: ${describe(element)}${detail}`;
        }),
    );
  }

  function overflow() {
    const scrollers = [document.scrollingElement, ...document.querySelectorAll("main")];
    const scroller = scrollers.find(
      (element, index) =>
        element.scrollWidth > element.clientWidth + 1 &&
        (index === 0 || /auto|scroll/.test(getComputedStyle(element).overflowX)),
    );
    if (!scroller) return [];
    const edge = scroller.getBoundingClientRect().left + scroller.clientWidth + 1;
    const culprits = protruding(scroller, edge);
    // The outermost may only have been stretched by what it holds.
    const innermost = culprits.filter((outer) => !culprits.some((e) => e.parentElement === outer));
    const width = (element) => Math.max(element.scrollWidth, element.clientWidth);
    const widest = innermost.toSorted((a, b) => width(b) - width(a)).slice(0, 2);
    const named = new Set([...culprits.slice(0, 1), ...widest]);
    const summary = `The page scrolls sideways: it is ${scroller.scrollWidth}px wide.`;
    return [[summary, ...[...named].map(describe)].join("\n  Too wide: ")];
  }

  /** Elements that pass `edge`, or whose text does, other than inside a scroller of their own. */
  function protruding(parent, edge) {
    return [...parent.children].flatMap((element) => {
      const { left, right } = element.getBoundingClientRect();
      const spills = element === document.body || getComputedStyle(element).overflowX === "visible";
      const inner = spills ? protruding(element, edge) : [];
      const textSpills = spills && inner.length === 0 && left + element.scrollWidth > edge;
      return right > edge || textSpills ? [element, ...inner] : inner;
    });
  }

  return { prepare, violations, overflow };
})();

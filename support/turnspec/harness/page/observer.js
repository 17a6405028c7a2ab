// Runs in every page before its own scripts, and tells the suite what a person would see there.
(() => {
  if (window !== top) return;
  const roots = [document];
  const NO_WORDS = "button, [role=button], script, style, svg, textarea, select";
  let controls = {}, timesBusy = 0, wasBusy = false, last = "", lookedUntil = 0, wake = () => {};

  const children = (node) =>
    node.shadowRoot?.childNodes ?? (node.assignedNodes?.().length ? node.assignedNodes() : node.childNodes);

  function* within(node) {
    for (const child of children(node)) if (child.nodeType === 1) yield child, yield* within(child);
  }

  const isDrawn = (element) =>
    element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) ||
    getComputedStyle(element).display === "contents";

  function isVisible(element) {
    const { width, height } = element.getBoundingClientRect();
    return isDrawn(element) && !(width === 1 && height === 1); // that size is for screen readers alone
  }

  function all(selector) {
    if (!selector) return [];
    const found = roots.length > 1
      ? [...within(document)].filter((element) => element.matches(selector))
      : [...document.querySelectorAll(selector)];
    return found.filter(isVisible);
  }

  function textOf(node, skipped = NO_WORDS) {
    let text = "";
    for (const child of children(node)) {
      if (child.nodeType === 3) text += child.data;
      if (child.nodeType !== 1 || child.matches(skipped) || !isVisible(child)) continue;
      const gap = child.localName === "br" || !/^(inline|contents)/.test(getComputedStyle(child).display);
      text += gap ? `\n${textOf(child, skipped)}\n` : textOf(child, skipped);
    }
    return text;
  }

  function noteBusy() {
    const selector = controls.busy ?? controls.stop ?? ":not(*)";
    const isBusy = roots.some((root) => [...root.querySelectorAll(selector)].some(isVisible));
    if (isBusy && !wasBusy) timesBusy++;
    return (wasBusy = isBusy);
  }

  function screen() {
    const kinds = ["error", "question", "answer"], lines = [];
    const kindOf = (element) => kinds.find((kind) => controls[kind] && element.matches(controls[kind]));
    const skipped = [NO_WORDS, controls.error, controls.ignore].filter(Boolean).join();
    for (const element of all(kinds.map((kind) => controls[kind]).filter(Boolean).join())) {
      const kind = kindOf(element);
      if (element.parentElement?.closest(controls[kind])) continue;
      const text = textOf(element, kind === "error" ? NO_WORDS : skipped).trim().toWellFormed();
      const label = controls.labels?.find((each) => text.startsWith(each)) ?? "";
      lines.push([kind, text.slice(label.length).trim()]);
    }
    const box = all(controls.box).at(-1);
    const takesText = box && (box.isContentEditable || box.matches(":read-write"));
    const draft = takesText ? (box.value ?? box.innerText) : null;
    return { lines, is_busy: noteBusy(), times_busy: timesBusy, draft, address: location.href };
  }

  const observer = new MutationObserver(() => (noteBusy(), wake()));
  const observe = (root) =>
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  observe(document);
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    return roots.push(root), observe(root), root;
  };

  // A spinner is drawn sixty times a second, and with no graphics card that is most of the work.
  addEventListener("animationstart", ({ target }) => {
    for (const each of target.getAnimations({ subtree: true }))
      if (each.effect.getTiming().iterations === Infinity) each.cancel();
  }, true);

  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

  // Waits so long for a change. Looking takes no more than a fifth of the page's time.
  async function look(given, milliseconds) {
    controls = given;
    for (const deadline = performance.now() + milliseconds; ; ) {
      if (milliseconds) await pause(lookedUntil - performance.now());
      const began = performance.now(), seen = screen(), text = JSON.stringify(seen), now = performance.now();
      lookedUntil = now + Math.max(20, 4 * (now - began));
      if (text !== last || now >= deadline) return (last = text);
      await Promise.race([pause(deadline - now), new Promise((resolve) => (wake = resolve))]);
    }
  }

  Object.defineProperty(window, "turnspec", { value: { look, all, textOf, within } });
})();

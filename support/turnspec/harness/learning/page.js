// Finds selectors for `turnspec init --page`. It reads no label for its meaning: the callers try things out.
([name, ...given]) => {
  const { all, textOf, within } = turnspec;
  const BUTTON = "button, [role=button], input[type=submit]";
  const BOX = "textarea, [contenteditable]:not([contenteditable=false]), input[type=text], input:not([type])";
  const NAMING = /^(role|name|type|aria-(label|busy|live)|title|data-(?!v-|svelte|state).*)$/;
  const parentOf = (element) => element.parentElement ?? element.getRootNode().host;
  const lineOf = (element) => (element && element !== document.body ? [element, ...lineOf(parentOf(element))] : []);
  const wordsOf = (element) => textOf(element).replace(/\s+/g, " ").trim();
  const hasOwnWords = (element) => [...element.childNodes].some((each) => each.nodeType === 3 && each.data.trim());
  const cheapest = (costs) => [...costs].sort((a, b) => a[1] - b[1]).map(([selector]) => selector);

  // Each way to name an element, with a cost that is higher the likelier it is to change.
  function namesOf(element) {
    const names = [[CSS.escape(element.localName), /^(div|span)$/.test(element.localName) ? 5 : 3]];
    const isSteady = (text) => /^[a-z][a-z _-]{0,40}$/i.test(text);
    if (isSteady(element.id)) names.push([`#${CSS.escape(element.id)}`, 1]);
    for (const { name, value } of element.attributes) {
      const cost = /^data-test/.test(name) ? 1 : /^(aria-label|title|type)$/.test(name) ? 2.5 : 1.5;
      if (NAMING.test(name) && isSteady(value)) names.push([`[${CSS.escape(name)}='${value}']`, cost]);
    }
    if (element.contentEditable === "true") names.push(["[contenteditable]", 2]);
    for (const each of element.classList) names.push([`.${CSS.escape(each)}`, isSteady(each) ? 2.75 : 6]);
    return names;
  }

  function selectorsOf(element) {
    const own = namesOf(element), tag = own[0][0];
    const around = lineOf(element).slice(1, 12).flatMap((each, far) =>
      namesOf(each).map(([name, cost]) => [name + (far ? " " : " > "), cost + far / 20]),
    );
    const inner = [...within(element)].slice(0, 6).flatMap(namesOf);
    return [
      ...own,
      ...own.slice(1).map(([name, cost]) => [tag + name, cost + 0.5]),
      ...around.flatMap(([outer, more]) => own.map(([name, cost]) => [outer + name, cost + more])),
      ...inner.map(([name, cost]) => [`${tag}:has(${name})`, cost + 4]),
    ];
  }

  // The selectors that find one element of each group and, unless it `isHarmless`, nothing else.
  function selectorsFor(groups, isHarmless = () => false) {
    const costs = new Map(), tried = new Set();
    for (const [selector, cost] of groups.at(-1).flatMap(selectorsOf).sort((a, b) => a[1] - b[1])) {
      if (tried.has(selector) || !tried.add(selector)) continue;
      if (!groups.every((group) => group.some((each) => each.matches(selector)))) continue;
      if (costs.size > 100) break;
      const found = all(selector).filter((each) => !each.parentElement?.closest(selector));
      const others = found.filter((each) => !groups.flat().includes(each));
      if (found.length - others.length === groups.length && others.every(isHarmless))
        costs.set(selector, cost + 3 * others.length);
    }
    return cheapest(costs);
  }

  // The smallest elements that show all these words, in the page's order.
  function showing(words) {
    const has = (element) => words.every((each) => textOf(element).includes(each));
    const holders = all("body *, :host *").filter((each) => !each.closest(`${BOX}, ${BUTTON}`) && has(each));
    return holders.filter((each) => !holders.some((other) => lineOf(other).indexOf(each) > 0));
  }

  // With the wrappers that show no more. A paragraph may be one of several.
  function withWrappers(element) {
    const same = lineOf(element).filter((each) => wordsOf(each) === wordsOf(element));
    return same.length > 1 ? same.filter((each) => each.localName !== "p") : same;
  }

  const find = {
    text: () => textOf(document.body),

    // A box of several lines comes first, and then the lowest.
    boxes() {
      const rank = (each) => (each.localName === "input" ? 0 : 1e6) + each.getBoundingClientRect().bottom;
      const boxes = all(BOX).filter((each) => each.matches(":read-write"));
      return boxes.sort((a, b) => rank(b) - rank(a)).map((each) => selectorsFor([[each]])).filter((each) => each[0]);
    },

    buttonsBeside(box) {
      const around = lineOf(all(box).at(-1)), buttons = all(BUTTON).filter((each) => !each.disabled);
      const near = around.map((outer) => buttons.filter((each) => lineOf(each).includes(outer))).find((some) => some[0]);
      return (near ?? []).reverse().map((each) => selectorsFor([[each]])[0]).filter(Boolean);
    },

    links: () => all("a[href]").filter((each) => each.origin === location.origin && !each.download)
      .map((each) => [selectorsFor([[each]])[0], each.pathname + each.search]).filter(([name]) => name),

    // `exchanges` holds each question, and words from both ends of its answer. Others may come before them.
    messages(exchanges) {
      const order = [...within(document)], place = (element) => order.indexOf(element);
      const answers = exchanges.map(([, ...words]) => showing(words).at(-1));
      const questions = exchanges.map(([words], at) => showing([words]).findLast((each) => place(each) < place(answers[at])));
      if ([...answers, ...questions].includes(undefined)) return null;
      const isEarlier = (each) => place(each) < place(questions[0]) && !lineOf(questions[0]).includes(each);
      return {
        question: selectorsFor(questions.map(withWrappers), isEarlier),
        answer: selectorsFor(answers.map(withWrappers), isEarlier),
      };
    },

    // What the last two messages of a kind hold besides the words that were `said`, such as a time or a name.
    extras(selector, said) {
      const messages = all(selector).filter((each) => !each.parentElement?.closest(selector)).slice(-2);
      const isSaid = (element) => wordsOf(element).split(" ").some((word) => said.split(/\s+/).includes(word));
      const inner = messages.flatMap((each) => [...within(each)]).filter((each) => !each.closest(BUTTON) && wordsOf(each));
      const extras = inner.filter((each) => !isSaid(each) && isSaid(parentOf(each)));
      const names = extras.map((each) => {
        // A bare tag, such as `b`, may hold the model's words in another answer.
        const own = cheapest(namesOf(each).slice(each.localName === "time" ? 0 : 1));
        const outer = parentOf(each), end = each === outer.firstChild ? ":first-child" : ":last-child";
        const placed = `${cheapest(namesOf(outer))[0]} > ${each.localName}${end}`;
        return [...own, placed].find((name) => each.matches(name) && !inner.some((it) => isSaid(it) && it.matches(name)));
      });
      return [...new Set(names.filter(Boolean))];
    },

    // A name for everything in sight, and whether that is a "button", or has "words".
    census() {
      const costs = new Map(), kinds = {};
      for (const element of all("body *, :host *")) {
        const button = element.closest(BUTTON), state = element.disabled ? ":disabled" : "";
        for (const [name, cost] of namesOf(element)) {
          const selector = button && button !== element ? `${button.localName}:has(${name})` : name + state;
          kinds[selector] ??= button ? (button.disabled ? "" : "button") : hasOwnWords(element) ? "words" : "";
          costs.set(selector, cost + (button && button !== element ? 2 : 0));
          kinds[name] ??= "";
          if (button === element && !button.disabled) kinds[`${name}:enabled`] ??= "button";
        }
      }
      return [...new Set([...cheapest(costs), ...Object.keys(kinds)])].map((each) => [each, kinds[each]]);
    },
  };
  return find[name](...given);
}


// Search and filters. `filter` makes the page agree with the controls.

const { q: search, status: statusChoice, tag: tagChoice } = form.elements;
const showUnsupported = document.getElementById("all_") ?? element("input", { type: "checkbox" });
const found = document.querySelector(".found");
const scenarios = all("[data-status]");
const SEARCHED = "h2, h3, h4, .chip, .prose, .steps, td, .row > summary b, .message, .reason, .said, .tool, .moments p, .harm, .mend, .log, dt, dd";
const MOST_MARKS = 2000;
const searchTexts = new Map();
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const rowOf = (scenario) => (scenario.matches("tr") ? linkedFrom(scenario.querySelector("a")) : null);

function textOf(part) {
  if (!searchTexts.has(part)) {
    const texts = part.matches("[data-status]") ? partsOf(part).map((each) => each.textContent) : [part.textContent];
    searchTexts.set(part, [part.dataset.tags, ...texts].join(" "));
  }
  return searchTexts.get(part);
}

function partsOf(scenario) {
  const card = scenario.closest(".example");
  return [
    ...all(":scope > header :is(h2, .chip)", scenario.closest(".chapter")),
    ...all(":scope > header :is(h3, .chip), :scope > .prose, .advice .prose", scenario.closest(".promise")),
    ...all("h4, .chip, .prose", card),
    ...(card === scenario ? [] : all("td:not(:last-child)", scenario)),
    ...all(".steps, .failure :is(.lead, .message, dd), .reason, .said, .tool, .moments p", rowOf(scenario) ?? card),
  ];
}

// A chapter whose introduction matches is shown whole, unless some of its scenarios match by themselves.
function matching(holdsWords, words) {
  const facetsFit = (scenario) =>
    (!statusChoice.value || scenario.dataset.status === statusChoice.value) &&
    (!tagChoice.value || scenario.dataset.tags.split(" ").includes(tagChoice.value));
  return all(".chapter").flatMap((chapter) => {
    const introduction = chapter.querySelector(".introduction");
    const introduced = words.length > 0 && holdsWords(introduction);
    const candidates = all("[data-status]", chapter).filter(facetsFit);
    const own = candidates.filter(holdsWords);
    introduction.hidden = document.body.matches(".filtering") && !introduced;
    return introduced && !own.length ? candidates : own;
  });
}

// Punctuation around a word is dropped, and within one it stands for any or none. Alone, it is looked for as it is.
function patternsFor(query) {
  const typed = query.split(/\s+/).filter(Boolean);
  const worded = typed.map((word) => word.match(/[\p{L}\p{M}\p{N}]+/gu)?.join("[^\\p{L}\\p{N}]{0,3}")).filter(Boolean);
  return worded.length ? worded : typed.map(literally);
}

function filter() {
  const words = patternsFor(search.value);
  const patterns = words.map((word) => new RegExp(word, "iu"));
  const holdsWords = (part) => patterns.every((pattern) => pattern.test(textOf(part)));
  const byFacet = Boolean(statusChoice.value || tagChoice.value);
  const filtering = document.body.classList.toggle("filtering", byFacet || words.length > 0);
  const applies = (scenario) => showUnsupported.checked || statusChoice.value || scenario.dataset.status !== "unsupported";
  const matches = matching(holdsWords, words);
  const shown = new Set(matches.filter(applies));

  for (const scenario of scenarios) {
    scenario.hidden = !shown.has(scenario);
    const row = rowOf(scenario);
    if (row) row.hidden = scenario.hidden;
    if (row?.matches(".troubled") && filtering) row.open = true;
  }
  for (const group of all(".rows, .example:not([data-status]), .promise, .chapter")) {
    group.hidden = !group.querySelector("[data-status]:not([hidden])");
  }
  const entries = ".glossary dl > div, .finding[id]";
  for (const entry of all(entries)) entry.hidden = byFacet || !holdsWords(entry);
  for (const group of all(".summary, .glossary section, .glossary")) {
    group.hidden = filtering && !group.querySelector(`:is(${entries}):not([hidden])`);
  }
  filterContents(filtering);
  markMatches(words);

  const others = { finding: "#findings .finding", word: "#words dl > div", sentence: "#glossary dl > div" };
  const counts = Object.entries(others).map(([noun, selector]) => [all(`${selector}:not([hidden])`).length, noun]);
  const said = [[shown.size, "scenario"], ...counts].filter(([count]) => count).map((each) => counted(...each));
  const offer = found.querySelector("[name=unsupported]");
  found.hidden = !filtering;
  found.firstChild.textContent = said.length ? `Found ${said.join(", ")}.` : "Nothing was found.";
  offer.hidden = matches.length === shown.size;
  offer.textContent = `Show ${matches.length - shown.size} unsupported`;
}

function filterContents(filtering) {
  for (const link of all("a", nav)) (link.closest("li") ?? link).hidden = Boolean(linkedFrom(link).closest("[hidden]"));
  for (const group of all("details, .conditions", nav)) {
    group.hidden = !group.querySelector("li:not([hidden])");
    if (filtering) group.open = true;
    else if (all("details", nav).length > 1) group.open = Boolean(group.querySelector("[aria-current]"));
  }
}

function markMatches(words) {
  for (const mark of all("mark")) {
    const parent = mark.parentNode;
    mark.replaceWith(...mark.childNodes);
    parent.normalize();
  }
  const marked = words.filter((word) => word.length > 1).sort((one, other) => other.length - one.length);
  if (!marked.length) return;
  const pattern = new RegExp(marked.join("|"), "giu");
  let left = MOST_MARKS;
  for (const part of all("main > section:not([hidden])")) {
    const wanted = (parent) => parent.closest(SEARCHED) && !parent.closest("[hidden]") && left-- > 0;
    if (left > 0) wrapMatches(part, pattern, (_, node) => (wanted(node.parentElement) ? element("mark") : null));
  }
  for (const advice of all(".promise:not([hidden]) > .advice:has(mark)")) advice.open = true;
  // A scenario that matches only in its folded evidence would otherwise be shown for no visible reason.
  for (const card of all(".example:not([hidden])")) {
    const marks = all("mark", card).filter((mark) => !mark.closest(".background"));
    const explained = card.closest(".promise").querySelector(":scope > :not(.example) mark");
    if (marks.length && !explained && marks.every((mark) => mark.closest("details:not([open])"))) unfoldTo(marks[0]);
  }
}

function unfoldTo(part) {
  for (let fold = part.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

function firstResult() {
  const results = ".finding[id], .introduction:has(mark), .example, .glossary dl > div";
  const first = all(results).find((each) => !each.closest("[hidden]"));
  return first?.matches(".introduction") ? first.closest(".chapter") : first;
}

// The page is complete without a script. This file and those that follow it are joined into one.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const linkedFrom = (link) => document.getElementById(link.getAttribute("href").slice(1));
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const form = document.querySelector("form");
const nav = document.querySelector("nav");
document.body.classList.add("scripted");
form.hidden = false;

// Puts each match in the text under `root` inside the element that `wrapperFor` gives, if it gives one.
function wrapMatches(root, pattern, wrapperFor) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const wrappers = [...node.data.matchAll(pattern)].map((match) => [match, wrapperFor(match, node)]);
    for (const [match, wrapper] of wrappers.reverse()) {
      if (!wrapper) continue;
      const words = node.splitText(match.index);
      words.splitText(match[0].length);
      words.replaceWith(wrapper);
      wrapper.append(words);
    }
  }
}

// Words are explained where they are first met in each scenario, promise and finding.

const meanings = new Map(all("[data-word]").map((entry) => [entry.dataset.word.toLowerCase(), entry]));
const meaning = document.getElementById("meaning_");

if (meanings.size) {
  const longestFirst = [...meanings.keys()].sort((one, other) => other.length - one.length);
  const pattern = new RegExp(`(?<![\\w-])(${longestFirst.map(literally).join("|")})s?(?![\\w-])`, "gi");
  const explained = new Map();
  for (const part of all(".subject, .prose, .steps, .harm, .mend, .reason, .ending, .compared p")) {
    const place = part.closest(".row, article, section");
    if (!explained.has(place)) explained.set(place, new Set());
    wrapMatches(part, pattern, (match, node) => {
      const entry = meanings.get(match[1].toLowerCase());
      if (explained.get(place).has(entry) || node.parentElement.closest("a, code, pre, td, label, .steps b")) return null;
      explained.get(place).add(entry);
      return element("a", { className: "word", href: `#${entry.id}`, title: entry.lastChild.textContent });
    });
  }
}

function explain(word) {
  const entry = linkedFrom(word);
  showNote(word, element("b", { textContent: `${entry.firstChild.textContent}: ` }), entry.lastChild.textContent);
}

function showNote(beside, ...content) {
  meaning.replaceChildren(...content);
  meaning.showPopover();
  const { left, top, bottom } = beside.getBoundingClientRect();
  const above = bottom + meaning.offsetHeight + 16 > innerHeight;
  meaning.style.top = `${scrollY + (above ? top - meaning.offsetHeight - 6 : bottom + 6)}px`;
  meaning.style.left = `${Math.max(8, Math.min(left, document.body.clientWidth - meaning.offsetWidth - 8))}px`;
}

// The contents

function browse(open) {
  document.body.classList.toggle("browsing", open);
  form.elements.contents.setAttribute("aria-expanded", open);
}

form.elements.contents.addEventListener("click", () => browse(!document.body.matches(".browsing")));
document.querySelector("main").addEventListener("click", () => browse(false));
document.addEventListener("keydown", (event) => event.key === "Escape" && browse(false));

const contents = new Map(all("details a", nav).map((link) => [linkedFrom(link), link]));
const reading = new IntersectionObserver(
  (entries) => {
    const link = contents.get(entries.findLast((entry) => entry.isIntersecting)?.target);
    if (!link) return;
    nav.querySelector("[aria-current]")?.removeAttribute("aria-current");
    link.setAttribute("aria-current", "location");
    if (document.body.matches(".filtering, .browsing") || nav.querySelector(":focus-visible")) return;
    for (const chapter of all("details", nav)) chapter.open = chapter.contains(link);
  },
  { rootMargin: "-15% 0px -80% 0px" },
);
for (const promise of contents.keys()) reading.observe(promise);

// Buttons

form.elements.theme.addEventListener("click", () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
  try {
    localStorage.setItem("turnspec-theme", style.colorScheme);
  } catch {
    // Then it lasts until the page is reloaded.
  }
});

for (const button of all(".copyable button")) {
  button.hidden = false;
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  // `navigator.clipboard` is missing on a page served over plain HTTP, as CI artefacts often are.
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    if (document.execCommand("copy")) button.textContent = "Copied";
  });
}

const printWhole = document.getElementById("print_");
printWhole.hidden = false;
printWhole.addEventListener("click", () => {
  document.body.classList.add("whole");
  print();
});
window.addEventListener("afterprint", () => document.body.classList.remove("whole"));

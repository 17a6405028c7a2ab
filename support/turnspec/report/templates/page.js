// Adds filters, the scrubber and a theme switch to a page that is already complete without them.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const form = document.querySelector("form");
const { search, status: statusChoice, tag: tagChoice, theme } = form.elements;
const found = document.querySelector(".found");
const linkedFrom = (link) => document.getElementById(link.getAttribute("href").slice(1));

// Filters

const searchTexts = new Map();

function searchText(scenario) {
  if (!searchTexts.has(scenario)) {
    const card = scenario.closest(".example");
    const own = scenario === card ? card : linkedFrom(scenario.querySelector("a"));
    const parts = [
      scenario.closest(".chapter").querySelector("h2"),
      ...all(":scope > header h3, :scope > .prose", scenario.closest(".promise")),
      ...all("h4, .prose", card),
      ...all("summary:has(+ .steps), .steps, .failure .message, .reason, .conversation .said", own),
    ];
    const text = [scenario.dataset.tags, ...parts.map((part) => part.textContent)].join(" ");
    searchTexts.set(scenario, text.toLowerCase());
  }
  return searchTexts.get(scenario);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).map((word) => word.replace(/^@/, "")).filter(Boolean);
  const byFacet = Boolean(statusChoice.value || tagChoice.value);
  const filtering = byFacet || words.length > 0;
  const scenarios = all("[data-status]");
  for (const scenario of scenarios) {
    scenario.hidden = !(
      (!statusChoice.value || scenario.dataset.status === statusChoice.value) &&
      (!tagChoice.value || scenario.dataset.tags.split(" ").includes(tagChoice.value)) &&
      words.every((word) => searchText(scenario).includes(word))
    );
    if (scenario.matches("tr")) linkedFrom(scenario.querySelector("a")).hidden = scenario.hidden;
  }
  for (const group of all(".rows, .example:not([data-status]), .promise, .chapter")) {
    group.hidden = filtering && !group.querySelector("[data-status]:not([hidden])");
  }
  for (const entry of all(".glossary dl > div")) {
    entry.hidden = byFacet || !words.every((word) => entry.textContent.toLowerCase().includes(word));
  }
  for (const group of all(".glossary section, .glossary")) {
    group.hidden = filtering && !group.querySelector("dl > div:not([hidden])");
  }
  found.hidden = !filtering;
  const shown = scenarios.filter((scenario) => !scenario.hidden).length;
  found.firstChild.textContent = `Showing ${shown} of ${scenarios.length} scenarios.`;
}

function showAll() {
  search.value = statusChoice.value = tagChoice.value = "";
  filter();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  filter();
  const sticky = getComputedStyle(form.parentElement).position === "sticky";
  if (sticky && !found.hidden) found.scrollIntoView();
});
found.querySelector("button").addEventListener("click", showAll);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});

// Links

function reveal(id) {
  const target = document.getElementById(id) ?? all("[data-tags]").find((each) => each.dataset.tags.split(" ").includes(id));
  if (!id || !target) return;
  if (target.closest("[hidden]")) showAll();
  for (const details of [target, ...all(":scope > .evidence", target)]) {
    if (details.matches("details")) details.open = true;
  }
  target.scrollIntoView();
}

function revealAddress() {
  reveal(new URLSearchParams(`id=${location.hash.slice(1)}`).get("id"));
}

window.addEventListener("hashchange", revealAddress);
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link?.matches(".rows a")) {
    event.preventDefault();
    const row = linkedFrom(link);
    const open = !row.open;
    for (const other of all(".row", link.closest(".example"))) other.open = open && other === row;
    if (open) history.replaceState(null, "", link.hash);
  } else if (link?.hash === location.hash) {
    revealAddress();
  }
});
for (const link of all(".rows a")) {
  const row = linkedFrom(link);
  const reflect = () => link.setAttribute("aria-expanded", row.open);
  row.addEventListener("toggle", reflect);
  reflect();
}

const contents = new Map(all("nav details a").map((link) => [linkedFrom(link), link]));
const reading = new IntersectionObserver(
  (entries) => {
    const link = contents.get(entries.findLast((entry) => entry.isIntersecting)?.target);
    // On a phone the contents lie above the text, which would jump if they folded and unfolded.
    if (!link || getComputedStyle(link.closest("nav")).position !== "sticky") return;
    document.querySelector("[aria-current]")?.removeAttribute("aria-current");
    link.setAttribute("aria-current", "location");
    for (const chapter of all("nav details")) chapter.open = chapter.contains(link);
  },
  { rootMargin: "-15% 0px -80% 0px" },
);
for (const promise of contents.keys()) reading.observe(promise);

// The scrubber

// Draws streamed text as bubbles. Tool calls arrive whole, so each is copied from the finished reply
// once the text that follows it has begun.
function drawStreamed(live, pieces) {
  const ahead = [...live.previousElementSibling.children];
  let bubble, finished;
  for (const [, text, , kind] of pieces) {
    const next = ahead.findIndex((item) => item.classList.contains(kind));
    if (!bubble?.classList.contains(kind) || (next >= 0 && bubble.textContent === finished?.textContent)) {
      const passed = ahead.splice(0, next + 1);
      finished = passed.pop();
      bubble = Object.assign(document.createElement("p"), { className: `said ${kind}`, dir: "auto" });
      live.append(...passed.filter((item) => item.matches(".tool")).map((item) => item.cloneNode(true)), bubble);
    }
    bubble.append(text);
  }
}

function addScrubber(timeline) {
  const stops = JSON.parse(timeline.dataset.stops);
  if (stops.length < 2) return;
  const last = stops.length - 1;
  const panes = timeline.parentElement;
  const scrubber = document.getElementById("scrubber").content.firstChild.cloneNode(true);
  const [button, slider, caption] = scrubber.children;
  const turns = all(".turn", panes).map((turn) =>
    turn.appendChild(Object.assign(document.createElement("div"), { className: "live" })),
  );
  let timer = null;

  function show(now) {
    const [time, label, , kind] = stops[now];
    const what = kind ? `The reader receives “${label}”` : label;
    slider.value = now;
    slider.setAttribute("aria-valuetext", `${Math.round(time)} ms: ${what}`);
    caption.firstChild.textContent = `${Math.round(time)} ms`;
    caption.lastChild.textContent = what;
    panes.classList.toggle("replaying", now < last);
    timeline.style.setProperty("--now", now);
    for (const mark of all(".lanes i, [data-at]", timeline)) {
      mark.classList.toggle("later", Number(mark.dataset.at ?? mark.style.getPropertyValue("--at")) > now);
    }
    turns.forEach((live, number) => {
      const turn = live.parentElement;
      const streaming = now < last && !(time > Number(turn.dataset.ended));
      turn.classList.toggle("streaming", streaming);
      live.replaceChildren();
      if (streaming) drawStreamed(live, stops.slice(0, now + 1).filter((stop) => stop[2] === number));
    });
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Replay";
  }

  function play() {
    if (slider.valueAsNumber === last) show(0);
    button.textContent = "Pause";
    timer = setInterval(() => {
      show(slider.valueAsNumber + 1);
      if (slider.valueAsNumber === last) pause();
    }, Math.min(320, 6000 / stops.length));
  }

  button.addEventListener("click", () => (timer === null ? play() : pause()));
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
  slider.max = last;
  timeline.querySelector(".lanes").after(scrubber);
  show(last);
}

theme.addEventListener("click", () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});

all(".timeline").forEach(addScrubber);
document.body.classList.add("scripted");
form.hidden = false;
revealAddress();

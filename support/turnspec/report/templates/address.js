
// The address holds the search, the filters and the place, so that Back, reload and a shared link restore them.

const controls = { q: search, status: statusChoice, tag: tagChoice };
let typing = false; // a search that is being typed makes one entry in the history, not one for each letter

function record(place, { replace = false } = {}) {
  const address = new URL(location.href);
  const values = Object.entries(controls).map(([name, control]) => [name, control.value]);
  for (const [name, value] of [...values, ["unsupported", showUnsupported.checked && "shown"]]) {
    if (value) address.searchParams.set(name, value);
    else if (address.searchParams.has(name)) address.searchParams.delete(name);
  }
  address.hash = place;
  history[replace || address.href === location.href ? "replaceState" : "pushState"]({}, "", address);
}

function restore() {
  const parameters = new URLSearchParams(location.search);
  for (const [name, control] of Object.entries(controls)) {
    control.value = parameters.get(name) ?? "";
    if (control.selectedIndex < 0) control.value = "";
  }
  showUnsupported.checked = parameters.has("unsupported");
  typing = false;
  filter();
}

function clearFilters() {
  for (const control of Object.values(controls)) control.value = "";
  filter();
}

// A place is an id, or a tag such as TC-HP-09.
function named(place) {
  const tagged = scenarios.find((each) => each.dataset.tags.split(" ").includes(place));
  return place ? (document.getElementById(place) ?? tagged?.closest(".example")) : null;
}

function uncover(target) {
  if (target.closest("[hidden]")) clearFilters();
  if (target.closest("[hidden]")) {
    showUnsupported.checked = true;
    filter();
  }
  // One row of an outline is open at a time, besides those that failed.
  if (target.matches(".row")) for (const row of all(".row:not(.troubled)", target.parentElement)) row.open = false;
  for (const part of [target, ...all(":scope > .evidence", target)]) unfoldTo(part);
  document.querySelector(".landed")?.classList.remove("landed");
  target.classList.add("landed");
}

function land(target) {
  resultsAt = null;
  target.scrollIntoView();
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

function go(target) {
  typing = false;
  browse(false);
  uncover(target);
  record(target.id);
  land(target);
}

function followAddress({ scroll }) {
  restore();
  const place = new URLSearchParams(`id=${location.hash.slice(1)}`).get("id");
  const target = named(place);
  if (target) uncover(target);
  record(location.hash, { replace: true });
  if (scroll && target) land(target);
  else if (scroll && !found.hidden) found.scrollIntoView();
}

// Where the reader last was by their own doing, which is where they are again once no filter is left.
let bookmark = null;
let resultsAt = null; // how far the page was scrolled to show the latest results

function placeInView() {
  const bar = document.querySelector(".top").offsetHeight;
  const parts = all(".verdict, .finding, .summary > header, .chapter > header, .promise > header, .example, .glossary dl > div");
  const isInView = (each) => each.getBoundingClientRect().bottom > bar + 24 && each.getBoundingClientRect().top < innerHeight;
  const part = [...all(".landed"), ...parts].find(isInView);
  return part && { part, top: part.getBoundingClientRect().top };
}

function refilter({ replace = false } = {}) {
  if (scrollY !== resultsAt) bookmark = placeInView() ?? bookmark;
  record("", { replace }); // first, so that Back returns to where the reader was
  browse(false);
  filter();
  if (!found.hidden) found.scrollIntoView();
  else if (bookmark) scrollBy(0, bookmark.part.getBoundingClientRect().top - bookmark.top);
  resultsAt = found.hidden ? null : scrollY;
}

form.addEventListener("input", (event) => {
  refilter({ replace: typing && event.target === search });
  typing = event.target === search;
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const first = found.hidden ? null : firstResult();
  if (first?.id) go(first);
  else if (first) land(first);
});
showUnsupported.addEventListener("change", () => {
  filter();
  record("not-checked");
});
found.addEventListener("click", ({ target }) => {
  if (target.name === "clear") for (const control of Object.values(controls)) control.value = "";
  if (target.name === "unsupported") showUnsupported.checked = true;
  if (target.name) refilter();
  typing = false;
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus({ preventScroll: true });
  }
});
document.addEventListener("click", (event) => {
  const tappedRow = getSelection().isCollapsed && event.target.closest(".rows tr")?.querySelector("a");
  const link = event.target.closest("a[href^='#']") ?? tappedRow;
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.matches(".word")) explain(link);
  else go(linkedFrom(link));
});
for (const link of all(".rows a")) {
  const row = linkedFrom(link);
  const reflect = () => link.setAttribute("aria-expanded", row.open);
  row.addEventListener("toggle", reflect);
  reflect();
}
// The browser restores the scrolling of an entry that we made. One without state was typed into the address bar.
window.addEventListener("popstate", (event) => followAddress({ scroll: event.state === null }));
followAddress({ scroll: true });


// What is folded, packed or cut, and how each is opened.

const LONG_TEXT = 400;

function bringToLife(part) {
  all(".timeline", part).forEach(addScrubber);
  for (const text of all(".tool pre, .prompt, .moments p, .outcome", part)) {
    if (text.textContent.length < LONG_TEXT) continue;
    const button = element("button", { type: "button", className: "more" });
    const toggle = () => (button.textContent = text.classList.toggle("clamped") ? "Show all" : "Show less");
    button.addEventListener("click", toggle);
    toggle();
    text.after(button);
  }
  for (const cut of all(".cut", part)) Object.assign(cut, { role: "button", tabIndex: 0 });
}

async function unpack(parcel) {
  const bytes = Uint8Array.from(atob(parcel.dataset.packed), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const { content } = element("template", { innerHTML: await new Response(unpacked).text() });
  bringToLife(content);
  parcel.replaceWith(content);
}

function unpackWhatIsOpen(part) {
  for (const parcel of all(".packed:not(.unpacking)", part)) {
    if (parcel.closest("details:not([open])")) continue;
    parcel.classList.add("unpacking");
    unpack(parcel);
  }
}

// A failure shows the part of a text that matters, with the whole of it folded below.
function openCut(cut) {
  const shortened = !cut.closest(".in-full") && cut.closest(".compared, .message, .lines, .clue > dd > .event");
  const around = cut.closest(".log") ? cut.closest("dd") : cut.closest(".failure, .finding");
  const whole = shortened && around?.querySelector(":scope > .in-full");
  if (!whole) return showNote(cut, document.getElementById("not_kept_").content.cloneNode(true));
  whole.open = true;
  whole.firstChild.focus();
}

document.addEventListener("toggle", ({ target }) => target.open && unpackWhatIsOpen(target), true);
document.addEventListener("click", ({ target }) => target.matches(".cut") && openCut(target));
document.addEventListener("keydown", (event) => {
  if (!event.target.matches(".cut") || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  openCut(event.target);
});
bringToLife(document);
unpackWhatIsOpen(document);

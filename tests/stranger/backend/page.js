// The stranger's page. `switches` holds the names of the defects and choices that are on.
const [log, form, box, stop, list] = ["main", "form", "textarea", "#stop", "#conversations"].map(
  (selector) => document.querySelector(selector),
);
const MARKDOWN = /\*\*([^*\n]+)\*\*|`([^`\n]+)`|\[([^\]\n]+)\]\((https?:[^)\s]+)\)/g;
const LISTED = 10;
const defect = (name) => switches.includes(name);
let shown; // the conversation on the page: its id, and how many of its answers are coming

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// Bold, code and links. All else stays text, and an image is also a link.
function rendered(text) {
  if (defect("draws-raw-html")) return [element("div", { innerHTML: text })];
  const nodes = [];
  let at = 0;
  for (const { 0: whole, 1: bold, 2: code, 3: words, 4: href, index } of text.matchAll(MARKDOWN)) {
    const node = href ? element("a", { href }, words) : element(bold ? "strong" : "code", {}, bold ?? code);
    nodes.push(text.slice(at, index), node);
    // The sound page does this too, and its Content-Security-Policy keeps the image from loading.
    if (href && text[index - 1] === "!") nodes.push(element("img", { src: href, alt: "" }));
    at = index + whole.length;
  }
  return [...nodes, text.slice(at)];
}

function addTurn(question) {
  const answer = element("div", { className: "answer" });
  const turn = element("article", {}, element("div", { className: "question" }, question), answer);
  log.append(turn);
  turn.scrollIntoView();
  return {
    show(text) {
      const place = (defect("writes-to-the-last-answer") && [...log.querySelectorAll(".answer")].at(-1)) || answer;
      if (defect("scrolls-after-each-character")) {
        for (let end = place.textContent.length; end < text.length; end++) {
          place.textContent = text.slice(0, end);
          log.scrollTop = log.scrollHeight;
        }
      }
      place.replaceChildren(...rendered(text));
    },
    showResult(output) {
      const text = typeof output === "string" ? output : JSON.stringify(output);
      const result = element("pre", { [defect("draws-results-as-html") ? "innerHTML" : "textContent"]: text });
      answer.before(element("details", {}, element("summary", {}, "Used a tool"), result));
    },
    fail: (message) => turn.append(element("p", { role: "alert" }, message)),
  };
}

async function* batchesOf(reply) {
  let rest = "";
  for await (const piece of reply.body.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + piece).split("\n");
    rest = lines.pop();
    yield lines.filter((line) => /^data: ?\{/.test(line)).map((line) => JSON.parse(line.slice(5)));
  }
}

function count(conversation, change) {
  conversation.coming += change;
  stop.hidden = !shown.coming;
}

// Gives whether the server took the request.
async function follow(conversation, turn, request, text = "") {
  let reply, hasEnded = false;
  count(conversation, 1);
  try {
    reply = await request;
    if (!reply.ok) throw new Error(reply.statusText);
    for await (const events of batchesOf(reply)) {
      for (const event of events) {
        if (event.type === "text-delta") text += event.delta;
        if (event.type === "tool-output-available") turn.showResult(event.output);
        if (event.type === "error" && (text || !defect("hides-errors-before-the-first-word"))) turn.fail(event.errorText);
        if (event.type === "error" && text && defect("stays-busy-after-a-broken-answer")) return (box.disabled = true);
        hasEnded ||= ["finish", "abort", "error"].includes(event.type);
      }
      if (events.length) turn.show(text);
    }
  } catch {
    // The reader is told below.
  }
  if (!hasEnded && !conversation.hangUp.signal.aborted) turn.fail(reply?.ok ? "The connection was lost." : "The question could not be sent.");
  count(conversation, -1);
  return reply?.ok;
}

async function ask(text) {
  const conversation = shown, parts = [{ type: "text", text }];
  const messages = [{ id: crypto.randomUUID(), role: "user", parts }];
  const body = JSON.stringify({ id: conversation.id, messages });
  const request = fetch("/api/chat", { method: "POST", body, signal: conversation.hangUp.signal });
  history.replaceState(null, "", `/chat/${conversation.id}`);
  request.then(listConversations).catch(() => {});
  const wasSent = await follow(conversation, addTurn(text), request);
  if (wasSent || conversation !== shown) return;
  if (defect("takes-back-an-unsent-question")) log.lastChild.querySelector(".question").remove();
  else box.value ||= text;
}

async function listConversations() {
  const chats = (await (await fetch("/api/chats")).json()).slice(0, LISTED);
  list.replaceChildren(...chats.map(({ id, title }) => element("a", { href: `/chat/${id}` }, title)));
}

async function open() {
  const id = location.pathname.split("/")[2];
  const conversation = (shown = { id: id ?? crypto.randomUUID(), coming: 0, hangUp: new AbortController() });
  log.replaceChildren();
  count(conversation, 0);
  box.disabled = true;
  const turns = id ? await (await fetch(`/api/chat/${id}/turns`)).json() : [];
  if (conversation !== shown) return;
  for (const stored of turns) {
    const turn = addTurn(stored.question);
    const had = defect("adds-the-replay-to-what-was-saved") ? stored.answer : "";
    if (stored.running) follow(conversation, turn, fetch(`/api/chat/${id}/turns/${stored.id}/stream`), had);
    else turn.show(stored.answer);
    if (stored.error) turn.fail(stored.error);
  }
  box.disabled = false;
}

form.onsubmit = (event) => {
  event.preventDefault();
  const text = box.value;
  box.value = "";
  if (text.trim()) ask(text);
};
box.onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey) event.preventDefault(), form.requestSubmit();
};
stop.onclick = () =>
  defect("stop-only-hangs-up") ? shown.hangUp.abort() : fetch(`/api/chat/${shown.id}/stop`, { method: "POST" });
document.querySelector("nav").onclick = (event) => {
  if (!event.target.href) return;
  event.preventDefault();
  history.pushState(null, "", event.target.href);
  open();
};
onpopstate = open;
open();
listConversations();

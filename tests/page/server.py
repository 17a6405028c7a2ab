"""A chat page that is unlike the stranger's: a sign-in form, an editable element, and a button that sends.

It opens under a notice, and stores nothing. Its messages have a name and a time.
A provider's error reaches its script, which only apologises.
"""

import json
import os
import secrets

from aiohttp import ClientSession, web

SESSION = secrets.token_hex(16)  # so a restart signs everyone out
FORM = (
    '<form method="post"><input name="user"><input name="password" type="password"><button></button></form>'
)
PAGE = """<!doctype html><meta charset="utf-8"><img src="http://pictures.test/logo.png" alt="">
<section><div class="x"><p>Hello.</p></div></section>
<footer><div contenteditable style="border: solid"></div><button id="go">➤</button></footer>
<dialog>What is new</dialog>
<script>
document.querySelector("dialog").showModal();
const [log, box, go] = ["section", "[contenteditable]", "#go"].map((each) => document.querySelector(each));
const add = (to, name, className, textContent) =>
  to.appendChild(Object.assign(document.createElement(name), { className, textContent }));
const messages = [];
go.onclick = async () => {
  messages.push({ role: "user", content: box.innerText });
  add(log, "div", "y", `You: ${box.innerText}`);
  box.replaceChildren();
  const answer = add(log, "div", "x", ""), halt = add(go.parentNode, "button", "z", "■");
  const stopper = new AbortController();
  halt.onclick = () => stopper.abort();
  let content = "", rest = "";
  try {
    const body = JSON.stringify(messages);
    const reply = await fetch("/ask", { method: "POST", body, signal: stopper.signal });
    for await (const piece of reply.body.pipeThrough(new TextDecoderStream())) {
      const lines = (rest + piece).split("\\n");
      rest = lines.pop();
      for (const line of lines.map((each) => JSON.parse(each))) {
        if (line.error) add(log, "small", "oops", "Sorry.");
        content += line.text ?? "";
      }
      answer.replaceChildren();
      add(answer, "b", "", "Heron");
      for (const words of content.split("\\n\\n")) add(answer, "p", "", words.replaceAll("**", ""));
      add(answer, "span", "when", new Date().toLocaleTimeString());
    }
  } catch {}
  if (content) messages.push({ role: "assistant", content });
  halt.remove();
};
</script>"""


async def page(request):
    if request.method == "POST" and dict(await request.post()) == {
        "user": "ada",
        "password": "correct-horse",
    }:
        raise web.HTTPSeeOther("/", headers={"set-cookie": f"session={SESSION}; SameSite=Strict; HttpOnly"})
    is_known = request.cookies.get("session") == SESSION
    return web.Response(text=PAGE if is_known else FORM, content_type="text/html")


async def ask(request):
    body = {"model": "gpt-5-mini", "messages": await request.json(), "stream": True}
    address = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    await (response := web.StreamResponse()).prepare(request)
    async with ClientSession() as http, http.post(address, json=body, headers=headers) as reply:
        if not reply.ok:
            await response.write(json.dumps({"error": await reply.text()}).encode() + b"\n")
        async for line in reply.content:
            for choice in json.loads(line[6:])["choices"] if line.startswith(b"data: {") else ():
                await response.write(json.dumps({"text": choice["delta"].get("content")}).encode() + b"\n")
    return response


app = web.Application()
app.add_routes([web.route("*", "/", page), web.post("/ask", ask)])
web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]), handler_cancellation=True)

"""What the model is sent.

A message is one of these, whichever provider it is for:

{"role": "system", "text"}
{"role": "user", "text", "images"}
{"role": "assistant", "parts": [think, say and call events]}
{"role": "tool", "id", "output", "ok"}
"""

from . import chats, images, replacing, trimming
from .switches import choice, defect

_WINDOW = 2  # turns
_EXAMPLES = [("What is 2 and 2?", "Four."), ("Name a colour.", "Green.")]


def messages_before(turn, from_client):
    """`from_client` is the conversation before this turn, as its request told it."""
    # A held call stays on the server, with the thinking that the provider wants back.
    return from_client if choice("client-keeps-history") and not turn.decisions else _remembered(turn)


def messages_for(turn, before, summary):
    now = _told(turn, turn.events)
    if choice("folded-history") and before and turn.question:
        lines = "\n".join(map(_line, _answered(before)))
        words = f"The conversation so far:\n{lines}\n\nNow answer this:\n{now[0]['text']}"
        before, now[0] = (
            [],
            user(words, [one for each in (*before, now[0]) for one in each.get("images", ())]),
        )
    if defect("history-doubles-the-question") and before:
        before.append(now[0])
    if defect("history-invents-a-turn") and before:
        before += [user("Can I have a refund?"), assistant([{"kind": "say", "text": "Yes, in full."}])]
    opening = []
    if (
        choice("system-prompt")
        or defect("trims-the-instructions-too")
        or defect("tries-bare-and-shows-the-error")
    ):
        opening.append({"role": "system", "text": "You are a helpful guide. Be brief."})
    if choice("few-shot"):
        for question, answer in _EXAMPLES:
            opening += [user(question), assistant([{"kind": "say", "text": answer}])]
    return trimming.carelessly_cut(images.as_sent(turn, _answered([*opening, *summary, *before, *now])))


def user(text, pictures=()):
    return {"role": "user", "text": text, "images": list(pictures)}


def assistant(parts):
    return {"role": "assistant", "parts": parts}


def tool(call_id, output, *, ok=True):
    return {"role": "tool", "id": call_id, "output": output, "ok": ok}


def _remembered(turn):
    turns = [each for each in replacing.remembered(turn) if each.ending and len(each.events) > 1]  # begun
    if choice("history-window"):
        turns = turns[-_WINDOW:]
    if choice("history-skips-failed-turns"):
        turns = [each for each in turns if each.ending["how"] != "failed"]
    if defect("history-lives-in-memory"):
        turns = [each for each in turns if each.task]
    if defect("forgets-history"):
        turns = []
    if defect("history-skips-a-turn"):
        del turns[1:2]
    if defect("history-newest-first"):
        turns.reverse()
    if defect("history-doubles-turns"):
        turns = [each for each in turns for _ in range(2)]
    if defect("history-of-other-chats"):
        others = [each for chat, all_ in chats.CHATS.items() if chat != turn.chat for each in all_]
        turns = [*others[-1:], *turns]
    return [message for each in turns for message in _told(each, _recalled(each))]


def _recalled(turn):
    events = chats.pieces(chats.kept(turn))
    if defect("history-of-words-alone") and turn.ending.get("reason") != "tool-calls":
        return [event for event in events if event["kind"] == "say"]
    if defect("history-doubles-answers"):
        return [each | {"text": each["text"] * 2} if each["kind"] == "say" else each for each in events]
    if defect("history-loses-results"):
        return [event for event in events if event["kind"] != "result"]
    if defect("history-clips-answers"):
        return [each | {"text": each["text"][:3]} if each["kind"] == "say" else each for each in events]
    return events


def _told(turn, events):
    messages = [] if defect("drops-the-callers-results") else [*turn.brought]
    if (question := turn.question) is not None:
        if choice("question-template"):
            question = f"Answer the customer, who is in Europe.\n<question>\n{question}\n</question>"
        messages.append(user(question, turn.images))
    for event in chats.pieces(events):
        if event["kind"] == "result":
            messages.append(tool(event["id"], event["output"], ok=event["ok"]))
        elif event["kind"] in {"think", "say", "call"}:
            if not messages or messages[-1]["role"] != "assistant":
                messages.append(assistant([]))
            messages[-1]["parts"].append(event)
    return messages


def _answered(messages):
    """Providers refuse a call with no result, and a result with no call."""
    if defect("sends-unanswered-calls"):
        return messages
    whole, waiting = [], []
    for message in messages:
        if message["role"] != "tool":
            whole += [tool(call_id, "The tool was not run.", ok=False) for call_id in waiting]
            waiting = [part["id"] for part in message.get("parts", ()) if part["kind"] == "call"]
            whole.append(message)
        elif message["id"] in waiting:
            waiting.remove(message["id"])
            whole.append(message)
    whole += [tool(call_id, "The tool was not run.", ok=False) for call_id in waiting]
    return _as_heard(whole)


def _as_heard(messages):
    results = [message for message in messages if message["role"] == "tool"]
    outputs = [result["output"] for result in results]
    if choice("wrapped-results"):
        outputs = [f"<result>\n{output}\n</result>" for output in outputs]
    if defect("swaps-results"):
        outputs.reverse()
    if defect("model-never-hears-results"):
        outputs = ["Done." for _ in outputs]
    heard = iter(outputs)
    return [each | {"output": next(heard)} if each["role"] == "tool" else each for each in messages]


def _line(message):
    if message["role"] == "assistant":
        return "Assistant: " + "".join(part["text"] for part in message["parts"] if part["kind"] == "say")
    return f"Tool: {message['output']}" if message["role"] == "tool" else f"User: {message['text']}"

"""Reading a stream of Chat Completions, from OpenAI or from a server that imitates it."""

from .switches import defect

_REASONS = {
    "tool_calls": "tool-calls",
    "content_filter": "content-filter",
    "eos": "stop",
    "model_length": "length",
}


def read(event, reply, add):
    if usage := event.get("usage"):
        before = reply.usage if defect("adds-up-running-totals") else [0, 0]
        reply.usage = [before[0] + usage["prompt_tokens"], before[1] + usage["completion_tokens"]]
    elif defect("expects-a-choice-in-every-chunk") and not event["choices"]:
        raise IndexError("choices")
    for each in event["choices"]:
        if not (each["finish_reason"] and defect("skips-the-delta-that-finishes")):
            _read_delta(each.get("delta") or {}, reply, add)
        if reason := each["finish_reason"]:
            reason = _REASONS.get(reason, "stop" if reason == "error" else reason)
            called = reason == "stop" and reply.calls and not defect("runs-calls-only-when-told-to")
            reply.reason = reply.reason or ("tool-calls" if called else reason)


def _read_delta(delta, reply, add):
    content = delta.get("content")
    thought = delta.get("reasoning_content") or (
        not defect("knows-one-name-for-thinking") and delta.get("reasoning")
    )
    if isinstance(content, list):
        thought, content = "".join(each["text"] for part in content for each in part["thinking"]), None
    if thought:
        add("think", text=thought)
    if content:
        add("say", text=content)
    if (text := delta.get("refusal")) and not defect("swallows-refusals"):
        add("say", text=text)
        reply.reason = "content-filter"
    for piece in delta.get("tool_calls") or ():
        _read_piece(piece, reply.calls)


def _read_piece(piece, calls):
    """A piece with no id belongs to the latest call at its index."""
    function, index = piece["function"], piece.get("index", 0)
    key = (index, None if defect("tells-calls-apart-by-index") else piece.get("id"))
    key = key if key[1] else next((each for each in reversed(calls) if each[0] == index), key)
    call = calls.setdefault(key, {"id": piece.get("id"), "name": "", "arguments": ""})
    if defect("joins-the-pieces-of-a-name") or not call["name"]:
        call["name"] += function.get("name") or ""
    call["arguments"] += function.get("arguments", "")
    if "extra_content" in piece and not defect("drops-call-signatures"):
        call["extra_content"] = piece["extra_content"]

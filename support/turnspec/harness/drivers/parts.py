"""Where each protocol has its citations, cards, files and state. Each function reads one event's JSON."""

from collections.abc import Iterator
from typing import Any

from turnspec.harness.history.parts import Part, PartKind

_NO_CARDS = {"message", "reasoning", "function_call", "function_call_output"}


def in_ai_sdk(part: Any) -> Iterator[Part]:
    """A stream's chunk and a stored message's part have the same shape."""
    match part:
        case {"type": "source-url" | "source-document" as name}:
            yield Part("citation", name, _fields(part, "url", "title", "filename"))
        case {"type": "file"}:
            yield Part("file", "file", _fields(part, "mediaType", "url", "filename"))
        case {"type": str(name)} if name.startswith("data-"):
            yield Part("card", name, part.get("data"), str(part.get("id") or ""), bool(part.get("transient")))


def in_ag_ui(event: Any) -> Iterator[Part]:
    match event:
        case {"type": "STATE_SNAPSHOT", "snapshot": state}:
            yield Part("state", "state", state, "state")
        case {"type": "STATE_DELTA", "delta": patch}:
            yield Part("state", "state", patch, "state", is_patch=True)
        case {"type": "ACTIVITY_SNAPSHOT", "activityType": str(name), "messageId": str(key)}:
            yield Part("card", name, event.get("content"), key)
        case {"type": "ACTIVITY_DELTA", "activityType": str(name), "messageId": str(key)}:
            yield Part("card", name, event.get("patch"), key, is_patch=True)
        case {"type": "CUSTOM", "name": str(name)}:
            yield Part("card", name, event.get("value"), transient=True)


def in_openai_chat(chunk: Any) -> Iterator[Part]:
    """The API has only `annotations`. Gateways add `images`, and repeat `citations` in each chunk."""
    if citations := _listed(chunk, "citations"):
        yield Part("citation", "citations", citations, "citations")
    for delta in (choice.get("delta") for choice in _listed(chunk, "choices") if isinstance(choice, dict)):
        yield from _annotations(_listed(delta, "annotations"))
        yield from (Part("file", "image_url", image) for image in _listed(delta, "images"))


def in_openai_responses(event: Any) -> Iterator[Part]:
    match event:
        case {"type": "response.output_text.annotation.added", "annotation": annotation}:
            yield from _annotations([annotation])
        case {"type": "response.output_item.done", "item": {"type": str(name)}} if name not in _NO_CARDS:
            yield Part("file" if name == "image_generation_call" else "card", name, event["item"])


def in_langgraph(mode: str, data: Any) -> Iterator[Part]:
    match mode, data:
        case "custom", {"type": "ui", "name": str(name), "id": str(key)}:
            yield Part("card", name, data.get("props"), key)
        case "custom", _:
            kind = data.get("type") if isinstance(data, dict) else None
            yield Part("card", str(kind or "custom"), data, transient=True)
        case "messages", [message, *_]:
            for block in _listed(message, "content"):
                yield from _annotations(_listed(block, "annotations") + _listed(block, "citations"))
        case "updates", dict():
            for update in (update for update in data.values() if isinstance(update, dict)):
                yield from (Part("state", key, update[key], key) for key in update if key != "messages")


def _annotations(annotations: list[Any]) -> Iterator[Part]:
    for each in (each for each in annotations if isinstance(each, dict)):
        name = str(each.get("type"))
        kind: PartKind = "file" if name in {"file_path", "container_file_citation"} else "citation"
        yield Part(kind, name, each)


def _fields(part: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: part[name] for name in names if part.get(name)}


def _listed(holder: Any, name: str) -> list[Any]:
    found = holder.get(name) if isinstance(holder, dict) else None
    return found if isinstance(found, list) else []

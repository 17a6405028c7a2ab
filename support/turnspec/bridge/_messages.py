"""The shape of a message, and how one is told from the other things that programs print. No I/O."""

import json
from typing import Any, NamedTuple

VERSION = 1
Message = dict[str, Any]

_LONGEST_ID = 128
_LONGEST_LABEL = 255
_BRACES_TRIED = 8


class _Field(NamedTuple):
    kind: type
    wanted: str
    required: bool = True


_TEXT, _LABEL = _Field(str, "a string"), _Field(str, f"a string of 1 to {_LONGEST_LABEL} characters")
_WARNINGS = _Field(list, "a list of strings", required=False)
_PAYLOADS = {
    "delta": {"text": _TEXT},
    "tool_request": {"tool": _LABEL, "parameters": _Field(dict, "an object", required=False)},
    "collection_start": {"markdown": _TEXT, "warnings": _WARNINGS},
    "transfer": {"name": _LABEL, "media_type": _LABEL, "data": _TEXT},
    "complete": {"accepted_transfer_count": _Field(int, "a whole number")},
    "error": {"code": _LABEL, "message": _TEXT},
}


def encode(message: Message) -> bytes:
    # ASCII only, so that neither the agent's locale nor its idea of a line break matters.
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def find_message(line: str) -> tuple[str, Message | None]:
    """The stray text that opens a line, and the message that ends it. Either may be missing."""
    at = line.find("{")
    for _ in range(_BRACES_TRIED):
        if at < 0:
            break
        try:
            found = json.loads(line[at:])
        except (ValueError, RecursionError):
            at = line.find("{", at + 1)
            continue
        if "v" in found or "type" in found:
            return line[:at].strip(), found
        break
    return line.strip(), None


def envelope_fault(message: Message) -> str | None:
    version, message_id = message.get("v"), message.get("id")
    if type(version) is not int or version != VERSION:
        return f"Its version is {brief(version)}, and only version {VERSION} is spoken"
    if not isinstance(message_id, str) or not 0 < len(message_id) <= _LONGEST_ID:
        return f"Its id must be a string of 1 to {_LONGEST_ID} characters"
    if not isinstance(message.get("type"), str):
        return "Its type must be a string"
    if not isinstance(message.get("reply_to"), str | None):
        return "Its reply_to must be a string"
    if not isinstance(message.get("payload"), dict):
        return "Its payload must be an object"
    return None


def payload_fault(message: Message) -> str | None:
    for name, field in _PAYLOADS.get(message["type"], {}).items():
        value = message["payload"].get(name)
        if (value is not None or field.required) and not _fits(value, field):
            return f"Its payload.{name} must be {field.wanted}"
    return None


def brief(value: object) -> str:
    """An agent's value, made short and safe enough for an error or a log."""
    if isinstance(value, dict | list):
        return "{...}" if isinstance(value, dict) else "[...]"
    text = json.dumps(value)
    return text if len(text) <= 48 else f"{text[:45]}..."


def _fits(value: Any, field: _Field) -> bool:
    if field is _LABEL:
        return isinstance(value, str) and 0 < len(value) <= _LONGEST_LABEL
    if field is _WARNINGS:
        return isinstance(value, list) and all(isinstance(warning, str) for warning in value)
    return type(value) is field.kind

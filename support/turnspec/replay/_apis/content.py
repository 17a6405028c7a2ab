"""What several APIs have in common: keys, text, images, arguments, and what they cannot say."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from turnspec.providers import ImagePart, PromptPart
from turnspec.replay._reply import CallTool, Rejection, Reply, Say
from turnspec.replay._wire import Json

BEARER = {"authorization": r"(?i)^bearer +(\S.*)"}
WHOLE = r"(.+)"

_DATA_URL = re.compile(r"data:([^;,]*)[^,]*;base64,(.*)", re.DOTALL)


def keys_by(patterns: Mapping[str, str], headers: Mapping[str, str]) -> list[str]:
    found = (re.search(pattern, headers.get(name, "")) for name, pattern in patterns.items())
    return ["".join(each.groups("")) for each in found if each]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_object(arguments: str) -> Json | None:
    with suppress(ValueError):
        return value if isinstance(value := json.loads(arguments or "{}"), dict) else None
    return None


def lacks_broken_arguments(scripted: Reply | Rejection) -> str | None:
    parts = scripted.parts if isinstance(scripted, Reply) else ()
    if any(isinstance(part, CallTool) and as_object(part.arguments) is None for part in parts):
        return "never passes on a tool call whose arguments are not a JSON object"
    return None


def lacks_half_characters(scripted: Reply | Rejection) -> str | None:
    parts = scripted.parts if isinstance(scripted, Reply) else ()
    cut = "".join(part.text for part in parts if isinstance(part, Say) and part.delta_size == 1)
    return "is not known to cut a character in two" if max(cut, default="") > "\uffff" else None


def lacks_retry_after(scripted: Reply | Rejection) -> str | None:
    waits = isinstance(scripted, Rejection) and scripted.retry_after is not None
    return "never says how long to wait before trying again" if waits else None


def text_of(content: str | list[Json] | None, between: str = "") -> str:
    return between.join(texts_of(content))


def texts_of(content: str | list[Json] | None) -> list[str]:
    """Content is a string or a list of parts, of which only some are text."""
    if isinstance(content, str):
        return [content]
    texts = (part.get("text", part.get("refusal")) for part in content or ())
    return [text for text in texts if text is not None]


def instructions_in(messages: list[Json], stated: str | list[Json] | None = None) -> str | None:
    system = (
        message.get("content") for message in messages if message.get("role") in {"system", "developer"}
    )
    return "\n\n".join(text for content in (stated, *system) for text in texts_of(content)) or None


def user_parts(content: str | list[Json] | None) -> Iterator[PromptPart | ImagePart]:
    """An image that is named by an address or a file id stays in the body alone."""
    for part in [{"text": content}] if isinstance(content, str) else content or ():
        address = part.get("image_url") or ""
        if found := _DATA_URL.fullmatch(address if isinstance(address, str) else address["url"]):
            yield ImagePart(media_type=found[1], data=found[2])
        yield from (PromptPart(text=text) for text in texts_of([part]))

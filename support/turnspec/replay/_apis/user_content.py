"""The text and images of a user's message, in any of the three APIs."""

import re
from collections.abc import Iterator

from turnspec.providers import ImagePart, PromptPart
from turnspec.replay._requests import texts_of
from turnspec.replay._wire import Json

_DATA_URL = re.compile(r"data:([^;,]*)[^,]*;base64,(.*)", re.DOTALL)


def user_parts(content: str | list[Json] | None) -> Iterator[PromptPart | ImagePart]:
    for part in [{"text": content}] if isinstance(content, str) else content or ():
        if image := image_in(part):
            yield image
        yield from (PromptPart(text=text) for text in texts_of([part]))


def image_in(part: Json) -> ImagePart | None:
    """An image that came whole. One that is named by an address or a file id stays in the body alone."""
    if part.get("type") == "image" and (source := part["source"])["type"] == "base64":
        return ImagePart(media_type=source["media_type"], data=source["data"])
    address = part.get("image_url") or ""
    found = _DATA_URL.fullmatch(address if isinstance(address, str) else address["url"])
    return ImagePart(media_type=found[1], data=found[2]) if found else None

"""JMESPath, as turnspec.toml uses it on frames and replies."""

from functools import cache
from typing import Any

import httpx

from turnspec.harness.checks.comparing import as_json
from turnspec.protocol import SSEFrame


def searchable(frame: SSEFrame) -> dict[str, Any]:
    data = as_json(frame.data)
    return {"event": frame.event, "data": None if data is frame.data else data, "raw": frame.data}


def searchable_reply(reply: httpx.Response, cookies: httpx.Cookies) -> dict[str, Any]:
    held = {cookie.name: cookie.value for cookie in cookies.jar}
    return searchable(SSEFrame(reply.text)) | {"headers": dict(reply.headers), "cookies": held}


def search(expression: str | None, document: Any) -> Any:
    """What the expression finds, or None. A frame of another kind may well hold a field of another type."""
    import jmespath  # noqa: PLC0415 - only a described backend needs it

    try:
        found = jmespath.search(expression, document, _options()) if expression else None
    except jmespath.exceptions.JMESPathTypeError:
        return None
    return None if found is False else found


def words_at(expression: str | None, document: Any) -> str | None:
    """Text, or a list of texts joined."""
    if isinstance(found := search(expression, document), list):
        return "".join(each for each in found if isinstance(each, str))
    return found if isinstance(found, str) else None


@cache
def _options() -> Any:
    from jmespath import Options, functions  # noqa: PLC0415 - as above

    text: Any = {"types": ["string"]}

    class Functions(functions.Functions):
        @functions.signature(text, text)
        def _func_without(self, whole: str, unwanted: str) -> str:
            return whole.replace(unwanted, "")

        @functions.signature(text)
        def _func_from_json(self, written: str) -> Any:
            return as_json(written)

    return Options(custom_functions=Functions())

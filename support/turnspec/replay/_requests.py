"""What requests to all three APIs have in common: keys, text, instructions, and being refused."""

from collections.abc import Mapping

from turnspec.replay._wire import Json

Place = tuple[str | int, ...]  # the keys and indexes that lead into a request's body


class Refused(Exception):
    """The real API would refuse this request, for what it holds `at` that place."""

    def __init__(
        self,
        message: str,
        *,
        status: int = 400,
        param: str | None = None,
        code: str | None = None,
        at: Place = (),
    ) -> None:
        super().__init__(message)
        self.status = status
        self.param = param
        self.code = code
        self.at = at


def keys_in(headers: Mapping[str, str]) -> list[str]:
    """The keys that a request carries, in any provider's header."""
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    given = (bearer if scheme.lower() == "bearer" else "", headers.get("x-api-key"), headers.get("api-key"))
    return [key.strip() for key in given if key and key.strip()]


def text_of(content: str | list[Json] | None, between: str = "") -> str:
    return between.join(texts_of(content))


def texts_of(content: str | list[Json] | None) -> list[str]:
    """Every API takes content as a string or as a list of parts, of which only some are text."""
    if isinstance(content, str):
        return [content]
    texts = (part.get("text", part.get("refusal")) for part in content or ())
    return [text for text in texts if text is not None]


def instructions_in(messages: list[Json], stated: str | list[Json] | None = None) -> str | None:
    system = (message["content"] for message in messages if message.get("role") in {"system", "developer"})
    return "\n\n".join(text for content in (stated, *system) for text in texts_of(content)) or None

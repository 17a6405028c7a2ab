"""The parts of a request that a turn can do without, where only a refusal tells that they are unwelcome.

Nothing in a model's name says that an organisation is not verified, or that a server only imitates the API.
"""

import re
from typing import Any

# Each is a path into the body.
_OPTIONAL = ("reasoning.summary", "include", "cache_control", "stream_options", "temperature")
_UNWELCOME = re.compile(
    r"verif|unsupported|not supported?|deprecated|unknown|unrecogni|extra|not (accepted|permitted|allowed)",
    re.IGNORECASE,
)


def refused_part(body: dict[str, Any], error: str) -> str | None:
    """The optional part of this body that the provider's error objects to."""
    if not _UNWELCOME.search(error):
        return None
    error = error.replace("reasoning summaries", "reasoning.summary")
    named = (path for path in _OPTIONAL if re.search(rf"\b{re.escape(path)}\b", error))
    return next((path for path in named if without(body, path) != body), None)


def without(body: dict[str, Any], path: str) -> dict[str, Any]:
    key, _, rest = path.partition(".")
    if rest and key in body and (kept := without(body[key], rest)):
        return body | {key: kept}
    return {name: value for name, value in body.items() if name != key}

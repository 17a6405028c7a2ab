"""Where a request is meant to go, whether it is addressed as OpenAI, Anthropic or Azure spell it."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_AZURE = re.compile(r"(?:/v1)?/(?:openai|anthropic)(?:/v1)?(?:/deployments/(?P<name>[^/]+))?(?P<rest>/.*)")


class Route(NamedTuple):
    path: str  # as OpenAI or Anthropic spell it, with no query
    deployment: str | None = None  # Azure's name for a model


def route_of(target: str) -> Route:
    path = target.partition("?")[0]
    if azure := _AZURE.fullmatch(path):
        return Route(f"/v1{azure['rest']}", azure["name"] and unquote(azure["name"]))
    return Route(path)

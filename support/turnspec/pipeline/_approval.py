"""Marking a tool as one that runs only when the reader allows it."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import iscoroutinefunction
from typing import Any, ParamSpec, TypeVar, cast

_P = ParamSpec("_P")
_R = TypeVar("_R")
_MARK = "_turnspec_needs_approval"


def needs_approval(tool: Callable[_P, _R]) -> Callable[_P, _R]:
    """The same tool, with each of the model's calls to it held until the reader allows or denies it."""

    # A wrapper takes the mark, since a bound method cannot, and the tool may be used unmarked elsewhere.
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        return tool(*args, **kwargs)

    async def call_async(*args: _P.args, **kwargs: _P.kwargs) -> Any:
        return await cast("Any", tool(*args, **kwargs))

    marked = wraps(tool)(call_async if iscoroutinefunction(tool) else call)
    setattr(marked, _MARK, True)
    return cast("Callable[_P, _R]", marked)


def is_marked(tool: Callable[..., Any]) -> bool:
    """Looks through `functools.partial`, which would otherwise let a marked tool run unasked."""
    return getattr(tool, _MARK, None) is True or (isinstance(tool, partial) and is_marked(tool.func))

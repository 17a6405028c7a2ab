"""A request that the scripted provider will not answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from turnspec.replay._reply import RefusalKind

Place = tuple[str | int, ...]  # the keys and indexes that lead into a request's body


class Refused(Exception):
    """The request is refused for what it holds `at` that place."""

    def __init__(
        self,
        message: str,
        *,
        status: int = 400,
        param: str | None = None,
        code: str | None = None,
        at: Place = (),
        kind: RefusalKind = "provider",
    ) -> None:
        super().__init__(message)
        self.status, self.param, self.code, self.at, self.kind = status, param, code, at, kind


def refuse(at: Place, reason: str, code: str | None = None, *, kind: RefusalKind = "provider") -> NoReturn:
    path = ".".join(map(str, at))
    raise Refused(f"{path}: {reason}", param=path, code=code, at=at, kind=kind)


@contextmanager
def refusing_other_shapes() -> Iterator[None]:
    """What turnspec cannot read is seldom valid, but that is no rule of the provider's."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise Refused(f"The request is not in this API's shape: {reason}", kind="suite") from error

"""What an adapter tells the runner about one model call, whichever API it came from."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Literal, Protocol

from turnspec.protocol import Usage
from turnspec.providers.transcript import CallPart, ModelRequest, Native, OpaquePart


@dataclass(slots=True)
class TextStart:
    block: int
    kind: Literal["message", "reasoning"]


@dataclass(slots=True)
class TextDelta:
    """`text` may begin or end with half a surrogate pair; the runner joins the halves."""

    block: int
    text: str


@dataclass(slots=True)
class TextEnd:
    block: int
    native: Native | None = None


@dataclass(slots=True)
class CallStart:
    """The CallPart with this id follows, unless the call is cut short."""

    call_id: str
    name: str


@dataclass(slots=True)
class Finish:
    """The provider itself ended the stream. `pause_turn` asks to be called again."""

    reason: str  # stop, tool_calls, length, refusal, content_filter, or the provider's own word


# A Usage is the running total of this call: a later one replaces an earlier one.
ModelEvent = TextStart | TextDelta | TextEnd | CallStart | CallPart | OpaquePart | Usage | Finish


class ProviderError(Exception):
    """A model call failed. The message holds no key, and is shown to readers unless it is `private`.

    A private message may quote the provider or the network, whose words name accounts, hosts and ports.
    """

    private = False

    def __init__(
        self, code: str, message: str, *, retryable: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retryable = retryable
        self.retry_after = retry_after


class StreamAdapter(Protocol):
    def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        """One model call, with no retry. It ends with a Finish or raises ProviderError."""


class ModelFactory(Protocol):
    def create_adapter(self, provider_id: str, model: str) -> StreamAdapter: ...

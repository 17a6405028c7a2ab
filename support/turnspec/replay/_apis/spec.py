"""What a provider's folder describes. Nothing outside that folder knows its wire format.

A `request` is the body, with `model` and `stream` filled in where the path or a header names them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from turnspec.providers import Part
from turnspec.replay._fixture_call import ProviderId
from turnspec.replay._ledger import Ledger
from turnspec.replay._reply import Rejection, Reply, Structure
from turnspec.replay._wire import Json, Wire

Headers = Mapping[str, str]
Thinking = Literal["shown", "hidden", "off"]  # hidden thinking has no words, but is still sealed


class Offer(NamedTuple):
    """The tools and the form of reply that a request asks for."""

    tools: dict[str, Json]  # the schema of each, by name
    forced: str | bool = False  # the tool that must be called, or True for any
    format: Structure | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelApi:
    name: str  # as `ReceivedCall.api` has it
    read: Callable[[Json, Ledger], tuple[list[Part], str | None]]  # the conversation and the instructions
    offer: Callable[[Json], Offer]
    check: Callable[[Json, Headers, Ledger], None]  # raises Refused where the real API is known to refuse
    thinking: Callable[[Json], Thinking]
    render: Callable[[Reply, Json], tuple[Wire, Json]]  # as a stream, and as one body
    malformed_frame: bytes  # SDKs skip a frame whose name they do not know, so it has a delta's name
    too_long: str  # clients know an overflow by the provider's own phrase, with `sent` and `limit` tokens
    # Why it cannot carry a scripted call, as the end of a sentence that begins with the provider's name.
    lacks: Callable[[Reply | Rejection], str | None] = lambda _: None
    truncates: Callable[[Json], bool] = lambda _: False  # it drops the oldest turns in place of an overflow
    overflow_stream: Callable[[Rejection, Json], Wire] | None = None  # if a stream tells of it in a 200
    history_field: str = "messages"
    content_type: str = "text/event-stream; charset=utf-8"
    provider_id: ProviderId | None = None  # in fixtures whose frames are in this API
    # The suite's own rules, for histories that do harm though the real API is not known to refuse them.
    check_strictly: Callable[[Json, Ledger], None] = lambda *_: None
    remember: Callable[[Json, Wire, Ledger], None] = lambda *_: None


@dataclass(frozen=True, slots=True)
class EmbeddingApi:
    read: Callable[[Json], tuple[Sequence[str], int]]  # the texts, and the size of a vector
    render: Callable[[list[list[float]], Json, int], Json]  # given the vectors, the request and its tokens


class ServiceRequest(NamedTuple):
    """A request for something besides an answer, such as a list of models."""

    body: Json
    params: dict[str, str]  # of the query, and the route's named groups
    ledger: Ledger


Endpoint = ModelApi | EmbeddingApi | Callable[[ServiceRequest], Json]


@dataclass(frozen=True, kw_only=True)
class KnownProvider:
    """Where a provider is, and which variables lead its clients elsewhere."""

    name: str
    hosts: tuple[str, ...]  # `*` stands for anything
    keys: tuple[str, ...]  # variables that hold a credential, the usual one first
    # Variables that hold its address, the usual one first, and the path that their readers expect at its end.
    addresses: Mapping[str, str] = field(default_factory=dict)
    # Variables that keep its clients from credential files, and from a cloud machine's own identity.
    settings: Mapping[str, str] = field(default_factory=dict)
    # Keys that change how its clients behave, each set only for a backend that has one, and with these.
    optional_keys: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    paths: tuple[str, ...] = ("/",)  # how the paths of the APIs that are scripted begin at its hosts


def _retry_after(error: Rejection) -> Headers:
    return {} if error.retry_after is None else {"retry-after": f"{error.retry_after:g}"}


@dataclass(frozen=True, kw_only=True)
class Provider(KnownProvider):
    routes: Mapping[str, Endpoint]  # by a pattern for "METHOD /path", which may name `model` and `stream`
    error_body: Callable[[Rejection, str | None], Json]  # given also the field that is at fault
    error_headers: Callable[[Rejection], Headers] = _retry_after
    statuses: Mapping[int, int] = field(default_factory=dict)  # what it sends for those that it never does
    key_headers: Mapping[str, str]  # a pattern that finds the key in each
    own_header: str | None = None  # that only its clients send, which settles a route that others have too
    implied: Callable[[Headers], Json] = lambda _: {}  # fields of a request that its body need not hold

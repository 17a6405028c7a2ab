"""The question of a described protocol, where its stream must be open first."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx

from turnspec.harness._transports.stream import BrokeOff, Refused
from turnspec.harness.drivers.custom.driver import Channel
from turnspec.harness.drivers.driver import Driver, RefusedRequest
from turnspec.harness.errors import BrokenPromise

_OPENING_SECONDS = 1  # for a stream that gives no sign of being open


def channel_of(driver: Driver, request: httpx.Request) -> Channel:
    channel: Channel = request.extensions.get("channel") or Channel(driver.transport)
    if channel.question:  # it belongs to whichever scenario the stream does
        channel.question.extensions |= {name: request.extensions[name] for name in ("purpose", "record")}
    return channel


@contextmanager
def asking_once_open(channel: Channel, cut: Callable[[], None]) -> Iterator[None]:
    """Around the opening of the stream, which is `cut` if a question that is sent beside it fails."""

    def ask_beside() -> None:
        try:
            _ask(channel)
        except (BrokenPromise, BrokeOff) as error:
            if not isinstance(error.__cause__, httpx.ReadTimeout):  # the model may be held for longer
                cut()

    beside = threading.Timer(_OPENING_SECONDS * channel.opens_late, ask_beside)
    beside.daemon = True
    if channel.opens_late:
        beside.start()
    try:
        yield
    except BaseException:
        beside.cancel()
        raise
    if not (channel.opens_late or channel.replies_late):
        _ask(channel)
    elif not channel.opens_late:
        beside.start()


def _ask(channel: Channel) -> None:
    try:
        if channel.question:
            channel.ask(channel.question)
    except RefusedRequest as refused:
        raise Refused(max(refused.reply.status_code, 400), refused.reply.text) from refused
    except httpx.HTTPError as error:
        raise BrokeOff(str(error) or type(error).__name__) from error

"""The question of a described protocol, where its stream must be open first."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import httpx

from turnspec.harness._transports.stream import BrokeOff, Refused
from turnspec.harness.drivers.custom.driver import Channel
from turnspec.harness.drivers.driver import Driver, RefusedRequest

_HEADERS_SECONDS = 2  # some servers send a stream's headers only with its first event
_REPLY_SECONDS = 0.5  # and some reply to a question only once its turn is over


def channel_of(driver: Driver, request: httpx.Request) -> Channel:
    channel: Channel = request.extensions.get("channel") or Channel(driver.transport)
    if channel.question:  # it belongs to whichever scenario the stream does
        channel.question.extensions |= {name: request.extensions[name] for name in ("purpose", "record")}
    return channel


@contextmanager
def asking_once_open(channel: Channel, cut: Callable[[], None]) -> Iterator[None]:
    """Around the opening of the stream, which is `cut` if the question is refused while it is being read."""
    if not (question := channel.question):
        yield
        return
    has_opened, asked = threading.Event(), Future[object]()

    def ask() -> None:
        has_opened.wait(_HEADERS_SECONDS)
        if asked.set_running_or_notify_cancel():
            try:
                asked.set_result(channel.ask(question))
            except Exception as error:  # noqa: BLE001 - raised again on the stream's thread
                asked.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        yield
    except BaseException:
        asked.cancel()
        raise
    finally:
        has_opened.set()
    try:
        asked.result(None if channel.needs_reply else _REPLY_SECONDS)
    except TimeoutError:
        asked.add_done_callback(lambda _: cut() if isinstance(asked.exception(), RefusedRequest) else None)
    except RefusedRequest as refused:
        raise Refused(max(refused.reply.status_code, 400), refused.reply.text) from refused
    except httpx.HTTPError as error:
        raise BrokeOff(str(error) or type(error).__name__) from error

"""The question of a described protocol, where its stream must be open first."""

import httpx

from turnspec.harness._transports.stream import BrokeOff, Refused
from turnspec.harness.drivers.custom.driver import Channel
from turnspec.harness.drivers.driver import Driver, RefusedRequest


def channel_of(driver: Driver, request: httpx.Request) -> Channel:
    channel: Channel = request.extensions.get("channel") or Channel(driver.transport)
    if channel.question:  # it belongs to whichever scenario the stream does
        channel.question.extensions |= {name: request.extensions[name] for name in ("purpose", "record")}
    return channel


def ask_on(channel: Channel) -> None:
    try:
        if channel.question:
            channel.ask(channel.question)
    except RefusedRequest as refused:
        raise Refused(max(refused.reply.status_code, 400), refused.reply.text) from refused
    except httpx.HTTPError as error:
        raise BrokeOff(str(error) or type(error).__name__) from error

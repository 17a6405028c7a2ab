"""Each caller gets its own reply, or an error, whatever becomes of the connection."""

import asyncio

import pytest
import uvloop
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import ResponseError
from redis.exceptions import TimeoutError as RedisTimeoutError

from turnspec.pipeline._log.address import connector
from turnspec.pipeline._log.link import Link


@pytest.fixture(params=[asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def linked(request, own_redis):
    def run(use, timeout_seconds=20):
        async def main():
            link = Link(connector(own_redis.url, 20), at_once=4, timeout_seconds=timeout_seconds)
            try:
                await use(link)
            finally:
                await link.close()

        request.param(main())

    return run


def test_replies_reach_their_callers_past_errors_and_callers_who_left(linked):
    async def use(link):
        words = [b"%d" % number * 10**number for number in range(7)]
        left, wrong = link.call("ECHO", "gone"), link.call("ECHO")
        left.cancel()
        assert await asyncio.gather(*(link.call("ECHO", word) for word in words)) == words
        assert isinstance(wrong.exception(), ResponseError)

    linked(use)


def test_a_restart_goes_unnoticed_and_an_outage_does_not(linked, own_redis):
    async def use(link):
        await link.call("SET", "kept", "yes")
        own_redis.kill()
        own_redis.start()
        assert await link.call("GET", "kept") == b"yes"
        own_redis.kill()
        failures = await asyncio.gather(*(link.call("PING") for _ in range(9)), return_exceptions=True)
        assert {type(failure) for failure in failures} == {RedisConnectionError}
        own_redis.start()
        assert await link.call("GET", "kept") == b"yes"

    linked(use)


def test_a_reply_that_is_too_late_is_not_given_to_the_next_caller(linked, raw):
    async def use(link):
        with pytest.raises(RedisTimeoutError):
            await link.call("BLPOP", "later", 0)
        raw.rpush("later", "late")
        link._timeout_seconds = 20
        assert await link.call("ECHO", "mine") == b"mine"

    linked(use, timeout_seconds=0.1)

"""A deleted run's id may be used again, and nothing that was given out for the old run opens the new one."""

import asyncio
from contextlib import aclosing

import httpx

from turnspec.pipeline import Settings
from turnspec.pipeline._api.streams import open_stream
from turnspec.pipeline._api.submit import accept
from turnspec.pipeline._api.threads import delete_thread
from turnspec.pipeline._backend import open_backend
from turnspec.pipeline._endings import take_over_and_end
from turnspec.protocol import SubmitRequest
from turnspec.replay import Reply, Say


def test_a_deleted_runs_link_does_not_open_a_later_run_of_its_id(deployed):
    ann, bob = deployed.client_of("ann"), deployed.client_of("bob")
    deployed.model.script("Hi.", [Reply((Say("For Ann"),)), Reply((Say("For Bob"),))])
    hers = ann.submit("Hi.", run_id="one", thread_id="chat", turn_id="turn")
    ann.hydrate("one")
    ann.delete_thread("chat")
    deployed.model.script("Hi.", [Reply((Say("For Bob"),))])
    his = bob.submit("Hi.", run_id="one", thread_id="chat", turn_id="turn")

    for _ in ("with the logs", "with the store alone"):
        assert "For Bob" in httpx.get(deployed.url + his.stream_url).text
        for headers in ({}, {"x-turnspec-user": "bob"}):
            assert httpx.get(deployed.url + hers.stream_url, headers=headers).status_code == 404
        assert httpx.get(deployed.url + his.stream_url.partition(".")[0]).status_code == 401
        assert bob.submit("Hi.", run_id="one", thread_id="chat", turn_id="turn") == his
        deployed.forget_logs()


def test_a_reader_who_stalls_through_the_deletion_is_not_sent_the_later_run(own_redis, tmp_path):
    async def begin(backend, user):
        await accept(backend, SubmitRequest(prompt=f"By {user}", run_id="one", thread_id=user), user, "")
        stream = await open_stream(backend, "one", (await backend.log.run("one")).position, "", "full")
        assert f"By {user}".encode() in await anext(stream)
        return aclosing(stream)

    async def play():
        settings = Settings(redis_url=own_redis.url, data_dir=tmp_path)
        async with (
            asyncio.timeout(20),
            open_backend(settings, "api", None, None) as backend,
            await begin(backend, "ann") as hers,
        ):
            await delete_thread(backend, "ann", "ann")
            async with await begin(backend, "bob") as his:
                await take_over_and_end(backend.log, "one", cancel=True)
                return [b"".join([chunk async for chunk in stream]) for stream in (hers, his)]

    hers, his = asyncio.run(play())

    assert (hers, his.count(b"data: "), b"turn_aborted_by_user" in his) == (b"", 1, True)

"""The pipeline on a real socket in this process, with the scripted provider as its model."""

import asyncio
import socket
import threading
import time
from contextlib import ExitStack
from uuid import uuid4

import httpx
import pytest
import redis
import uvicorn

from turnspec.client import Client
from turnspec.pipeline import Settings, create_app, needs_approval
from turnspec.providers import CallPart, PromptPart, ResultPart, TextPart
from turnspec.replay import Hold, Reply, Say, ScriptedProvider

__all__ = ["deployed", "scripted", "store_settings"]
PATIENCE = 30
KEY = "the-applications-key"
MODELS = ["gpt-5-mini", "claude-haiku-4.5"]


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.005)
    return found


class Deployed:
    def __init__(self, model, **settings):
        self.model, self.refunds, self.settings = model, [], settings
        self.saving, self.refunding = threading.Event(), threading.Event()  # cleared to hold them up
        self.saving.set()
        self.refunding.set()
        self._running = ExitStack()

    def start(self, **changes):
        self.stop()
        self.settings |= changes
        app = create_app(tools=self._tools(), settings=Settings(**self.settings))
        listener = self._running.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(setattr, server, "should_exit", True)
        eventually(lambda: server.started or not thread.is_alive())
        assert server.started
        self.backend = app.state.backend
        self._gate(self.backend.store)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.client = self.client_of(None)
        self.http = self._running.enter_context(
            httpx.Client(base_url=f"{self.url}/api/v2", headers={"x-api-key": KEY})
        )

    def stop(self):
        self.saving.set()
        self.refunding.set()
        self._running.close()

    def client_of(self, user):
        return self._running.enter_context(Client(self.url, api_key=KEY, user=user))

    def ask(self, prompt, answer="Yes", *, client=None, **options):
        """Plays a whole turn, in the thread `chat` unless another is named."""
        self.model.script(prompt, [Reply((Say(answer),))])
        return self.follow((client or self.client).submit(prompt, **{"thread_id": "chat"} | options), client)

    def begin(self, prompt, *, client=None, **options):
        """Leaves a turn half answered."""
        hold = Hold("Half")
        self.model.script(prompt, [Reply((Say("Half an answer"),))], [hold])
        run = (client or self.client).submit(prompt, **{"thread_id": "chat"} | options)
        assert hold.reached.wait(PATIENCE)
        return run, hold

    def follow(self, submission, client=None):
        return (client or self.client).hydrate(submission.run_id)

    def forget_logs(self):
        """Waits until the store has everything, and leaves it the only place that does."""
        self.saving.set()
        prefix = self.settings["key_prefix"]
        with redis.from_url(self.settings["redis_url"]) as raw:
            eventually(lambda: not raw.exists(f"{prefix}:unstored"))
            raw.delete("none", *raw.keys(f"{prefix}:run:*"), *raw.keys(f"{prefix}:thread:*"))

    def sent(self):
        """The model's latest request, in a few words a part."""
        call = self.model.calls[-1]
        assert call.refusal is None
        said = {CallPart: lambda it: f"call {it.name}", ResultPart: lambda it: f"result {it.output}"}
        said |= dict.fromkeys((PromptPart, TextPart), lambda it: it.text)
        return [said[type(part)](part) for part in call.conversation if type(part) in said]

    def _tools(self):
        @needs_approval
        def refund(order: str) -> str:
            """Refunds an order."""
            self.refunds.append(order)
            assert self.refunding.wait(PATIENCE)
            return f"refunded {order}"

        def look() -> str:
            return "seen"

        return [refund, look]

    def _gate(self, store):
        save = store.save

        async def gated(finished):
            if not self.saving.is_set():
                await asyncio.to_thread(self.saving.wait)
            await save(finished)

        store.save = gated


@pytest.fixture(scope="module")
def scripted():
    with ScriptedProvider() as model:
        yield model


@pytest.fixture
def store_settings():
    """SQLite. The Convex tests put their own in its place."""
    return {}


@pytest.fixture
def deployed(scripted, redis_url, tmp_path, store_settings):
    scripted.reset()
    running = Deployed(
        scripted,
        redis_url=redis_url,
        key_prefix=uuid4().hex,
        data_dir=tmp_path,
        api_key=KEY,
        drain_seconds=0.01,
        max_retries=0,
        openai_base_url=f"{scripted.url}/v1",
        openai_api_key="sk-openai",
        anthropic_base_url=scripted.url,
        anthropic_api_key="sk-anthropic",
        **store_settings,
    )
    try:
        running.start()
        yield running
    finally:
        running.stop()

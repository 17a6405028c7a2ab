"""A pipeline on a thread of this process, with a Redis of its own that a test may mistreat."""

import asyncio
import socket
import sqlite3
import time
from concurrent.futures import Future
from contextlib import closing, contextmanager
from threading import Thread

import httpx
import uvloop

from turnspec.client import Client
from turnspec.pipeline._api.server import serving
from turnspec.pipeline._backend import open_backend
from turnspec.replay import Hold, Reply, Say

PATIENCE = 20


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return seen


class Served:
    def __init__(self, port, settings, model):
        self.port, self.settings, self.model = port, settings, model
        url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False)
        self.client = Client(url)

    def begin(self, answer="It left the depot", pause=None):
        """Gives the run's id, and the hold that its model is waiting at, if any."""
        hold = Hold(pause) if pause else None
        self.model.script("Where is it?", [Reply((Say(answer),))], [hold] if hold else [])
        run_id = self.client.submit("Where is it?").run_id
        if hold:
            eventually(lambda: self.client.run(run_id).text == pause)
        return run_id, hold

    def stored(self, run_id):
        return eventually(lambda: (run := self.client.run(run_id)).ended and run)

    def health(self):
        reply = self.http.get("/health")
        return "ok" if reply.is_success else reply.json()["error"]["message"]

    def refuse_saves(self, when="1"):
        """As on a full disk: the store can be opened and locked, and keeps nothing."""
        self._sql(
            f"CREATE TRIGGER jam BEFORE INSERT ON runs WHEN {when} BEGIN SELECT RAISE(ABORT, 'no'); END"
        )

    def allow_saves(self):
        self._sql("DROP TRIGGER jam")

    def _sql(self, statement):
        with closing(sqlite3.connect(self.settings.data_dir / "turnspec.sqlite3", timeout=PATIENCE)) as db:
            db.execute(statement)


@contextmanager
def served(settings, model):
    started = Future()

    async def serve():
        try:
            async with open_backend(settings, "all", None, None) as backend, serving(backend, listener):
                stop, loop = asyncio.Event(), asyncio.get_running_loop()
                started.set_result(lambda: loop.call_soon_threadsafe(stop.set))
                await stop.wait()
                backend.hurry.set()
                await backend.drain()
        except Exception as error:  # noqa: BLE001
            started.set_exception(error)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        pipeline = Served(listener.getsockname()[1], settings, model)
        thread = Thread(target=uvloop.run, args=[serve()], daemon=True)
        thread.start()
        stop = started.result(PATIENCE)
        try:
            with closing(pipeline.http), pipeline.client:
                yield pipeline
        finally:
            stop()
            thread.join(PATIENCE)

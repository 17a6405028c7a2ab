"""Real servers, workers and Redis, and what can be done to them."""

import signal
import socket
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from random import Random

from redis import Redis

from benchmarks.soak._network import Machine
from turnspec.harness._waiting import until
from turnspec.harness.backends.process import Process
from turnspec.harness.backends.reference.backend import Reference
from turnspec.harness.backends.reference.cluster import Server
from turnspec.harness.backends.reference.launcher import Serve
from turnspec.processes.redis_server import PrivateRedis

LEASE_SECONDS, LOG_SECONDS = 3, 5
_START_SECONDS = 60


class Deployment:
    """The first server and the first worker are never killed, so that a leak has somewhere to show.

    With `machines`, the second server is on one, and the other workers on the other.
    """

    def __init__(self, reference: Reference, redis: PrivateRedis, machines: Sequence[Machine]) -> None:
        self.reference = reference
        self.store, self.cluster, self._redis = reference.store, reference.cluster, redis
        self._server_machine, self._worker_machine = machines or (None, None)
        listener = machines[0].listener if machines else socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.cluster.servers.append(Server(listener, self._start_server(listener)))
        self.cluster.workers += [self._start_worker(), self._start_worker()]
        self.urls = ["http://{}:{}".format(*server.listener.getsockname()) for server in self.cluster.servers]
        self.survivors = {"server": self.cluster.servers[0].process, "worker": self.cluster.workers[0]}
        self.faults: Counter[str] = Counter()
        self.exposed: set[str] = set()  # the runs in progress whenever a worker was killed, frozen or cut off
        self._gone: list[Process] = []

    def suffer(self, random: Random, calm: threading.Event) -> None:
        """One fault after another, each mended before the next, until told to stop."""
        faults: dict[str, tuple[Callable[[Random], None], int]] = {
            "servers killed": (self._kill_server, 6),
            "workers killed": (self._kill_worker, 6),
            "workers frozen": (self._freeze_worker, 1),
            "workers drained": (self._drain_worker, 1),
            "Redis restarts": (self._restart_redis, 4),
            "Redis outages longer than a lease": (self._lose_redis, 1),
        }
        if self._server_machine and self._worker_machine:
            faults["links to a server cut"] = partial(self._cut_link, self._server_machine), 2
            faults["links to workers cut"] = partial(self._cut_link, self._worker_machine), 2
        deck = [name for name, (_, count) in faults.items() for _ in range(count)]
        while True:
            for name in random.sample(deck, len(deck)):
                if calm.wait(random.uniform(0.1, 1)):
                    return
                faults[name][0](random)
                self.faults[name] += 1

    def complaints(self) -> Iterator[str]:
        for process in (*self._gone, *self.cluster.processes):
            if "Traceback" in (log := process.log()):
                yield f"{process.name} logged an exception:\n{log[log.index('Traceback') :][:4000]}"
            elif (process.exit_code or 0) > 0:
                yield f"{process.name} exited with {process.exit_code}. {process.tail()}"

    def _kill_server(self, _: Random) -> None:
        server = self.cluster.servers[1]
        server.process.kill()
        self._gone.append(server.process)
        server.process = self._start_server(server.listener)

    def _cut_link(self, machine: Machine, random: Random) -> None:
        with machine.cut_off():
            mended_at = time.monotonic() + LEASE_SECONDS * random.uniform(0.3, 2)
            while time.monotonic() < mended_at:
                if machine is self._worker_machine:
                    self._note_exposed()
                time.sleep(0.05)

    def _kill_worker(self, random: Random) -> None:
        worker = random.choice(self.cluster.workers[1:])
        worker.kill()
        self._note_exposed()
        self._replace(worker)

    def _freeze_worker(self, random: Random) -> None:
        worker = random.choice(self.cluster.workers)
        worker.freeze(_START_SECONDS)
        self._note_exposed()
        time.sleep(LEASE_SECONDS * random.uniform(0.8, 1.5))
        worker.thaw()

    def _drain_worker(self, random: Random) -> None:
        worker = random.choice(self.cluster.workers[1:])
        worker.signal(signal.SIGTERM)
        until(lambda: worker.exit_code is not None, _START_SECONDS)
        self._replace(worker)

    def _restart_redis(self, random: Random, after: float = 0) -> None:
        self._redis.kill()
        time.sleep(after + random.uniform(0, 0.3))
        self._redis.start()

    def _lose_redis(self, random: Random) -> None:
        self._restart_redis(random, after=LEASE_SECONDS)

    def _replace(self, worker: Process) -> None:
        self._gone.append(worker)
        self.cluster.workers.remove(worker)
        self.cluster.workers.append(self._start_worker())

    def _start_server(self, listener: socket.socket) -> Process:
        return self._start("The server", "api", "Serving on", self._server_machine, listener.fileno())

    def _start_worker(self) -> Process:
        return self._start("The worker", "worker", "The worker is ready", self._worker_machine)

    def _start(self, name: str, role: str, ready: str, machine: Machine | None, *inherit: int) -> Process:
        options, cluster = [f"--role={role}"], self.cluster
        if machine:
            place = {"folder": cluster.folder, "environment": cluster.environment}
            process: Process = Serve(machine.forker, name, options, *inherit, **place)
        else:
            process = cluster.serve(name, *options, inherit=inherit)
        process.await_start(lambda: ready in process.log(), _START_SECONDS)
        return process

    def _note_exposed(self) -> None:
        running = self.cluster.redis.zrange(f"{self.cluster.prefix}:leases", 0, -1)
        self.exposed.update(run_id.decode() for run_id in running)


class _NetworkedRedis(PrivateRedis):
    """It also listens on a port, in the soak's own namespace."""

    def start(self) -> None:
        super().start()
        with Redis.from_url(self.url) as redis:
            redis.execute_command("CONFIG SET protected-mode no port 6379")


@contextmanager
def deployed(provider_url: str, *, apart: bool = False) -> Iterator[Deployment]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnspec-soak-")))
        redis = stack.enter_context(closing((_NetworkedRedis if apart else PrivateRedis)(folder)))
        machines = [stack.enter_context(closing(Machine(number))) for number in (1, 2) if apart]
        redis.start()
        settings = {
            "REDIS_URL": "redis://127.0.0.1:6379" if apart else redis.url,
            "TURNSPEC_LEASE_SECONDS": str(LEASE_SECONDS),
            "TURNSPEC_LOG_SECONDS": str(LOG_SECONDS),
        }
        reference = stack.enter_context(closing(Reference(provider_url, settings)))
        reference.start()
        yield Deployment(reference, redis, machines)

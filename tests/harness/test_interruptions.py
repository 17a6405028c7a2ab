"""Ctrl-C at the worst moment: a process has started, and the caller has not yet been told of it."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest

from turnspec.harness import Harness, Target
from turnspec.harness.backends.process import Process
from turnspec.harness.backends.reference.cluster import Cluster
from turnspec.processes.interruptions import uninterrupted
from turnspec.processes.redis_server import PrivateRedis, redis_program


@pytest.fixture(autouse=True)
def _signals_interrupt_as_in_a_run():
    before = {
        each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGINT, signal.SIGTERM)
    }
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def interrupt_after(monkeypatch):
    """Signals as the nth object of a class is made. Gives their processes, children included."""
    started = []

    def arm(kind, nth=1):
        make, made = kind.__init__, []

        def make_and_signal(self, *arguments, **options):
            make(self, *arguments, **options)
            made.append(self)  # so that garbage collection cannot help
            started.extend([process := psutil.Process(self.pid), *process.children(recursive=True)])
            if len(made) == nth:
                signal.raise_signal(signal.SIGTERM)

        monkeypatch.setattr(kind, "__init__", make_and_signal)
        return started

    yield arm
    for process in running(started):
        with suppress(psutil.Error):
            process.kill()


def running(processes):
    return [each for each in processes if each.is_running()]


@pytest.mark.parametrize("nth", [1, 2], ids=["server", "worker"])
def test_no_process_of_the_pipeline_can_write_once_its_keys_are_removed(
    interrupt_after, monkeypatch, redis_url, nth
):
    started, writers = interrupt_after(Process, nth), []
    monkeypatch.setattr(Cluster, "remove_keys", lambda _: writers.append(running(started)))
    with pytest.raises(KeyboardInterrupt):
        Harness(settings={"REDIS_URL": redis_url}).setup()
    assert (len(started), writers) == (2, [[]])  # the server and the worker start together


def test_a_backends_command_is_stopped(interrupt_after):
    started = interrupt_after(Process)
    waits = [sys.executable, "-c", "import signal; signal.pause()"]
    with pytest.raises(KeyboardInterrupt):
        Harness(Target(url="http://127.0.0.1:{port}", command=waits)).setup()
    assert (len(started), running(started)) == (2, [])  # the supervisor and the command


def test_a_private_redis_is_stopped(interrupt_after):
    redis_program()  # fetching it starts processes too
    started = interrupt_after(subprocess.Popen)
    with pytest.raises(KeyboardInterrupt), closing(PrivateRedis()) as redis:
        redis.start()
    assert (len(started), running(started)) == (1, [])


def test_a_signal_waits_for_the_outermost_block_and_outranks_its_error():
    reached = []

    @uninterrupted()
    def start():
        with uninterrupted():
            signal.raise_signal(signal.SIGINT)
        reached.append("the end")
        raise OSError

    with pytest.raises(KeyboardInterrupt):
        start()
    assert (reached, signal.getsignal(signal.SIGINT)) == (["the end"], signal.default_int_handler)


def test_a_programs_own_handler_is_not_kept_waiting():
    heard = []
    signal.signal(signal.SIGTERM, lambda number, _: heard.append(number))
    with uninterrupted():
        signal.raise_signal(signal.SIGTERM)
        assert heard == [signal.SIGTERM]


def test_another_thread_may_start_processes_too():
    with ThreadPoolExecutor(1) as thread:
        handler = thread.submit(uninterrupted()(signal.getsignal), signal.SIGINT).result()
    assert handler is signal.default_int_handler

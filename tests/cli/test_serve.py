import re
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
from redis import Redis

from tests.harness.shell import PATIENCE, finish
from turnspec.client import Client
from turnspec.harness._waiting import until
from turnspec.processes.redis_server import shared_redis


def serve(shell, *options, **variables):
    """The process, and its log up to the line that says that it is ready."""
    process, log = shell.start("turnspec", "serve", "--port=0", *options, **variables), ""
    while not re.search("Serving on|is ready", log):
        line = process.stderr.readline()
        assert line, log
        log += line
    return process, log


def client_of(log):
    return Client(re.search(r"http://\S+", log)[0])


def test_roles_share_a_private_redis_that_keeps_a_queued_turn_through_a_kill(shell):
    api, log = serve(shell, "--role=api", "--demo")
    with client_of(log) as client:
        run = client.submit("tell me a FUN fact")
        assert client.run(run.run_id).status == "queued"
    (redis,) = psutil.Process(api.pid).children()
    folder = Path((shell.folder / "data" / "demo" / "redis.address").read_text())
    private = [folder, folder / "socket", shell.folder / "data"]
    assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o700, 0o600, 0o700]
    assert redis.net_connections("inet") == []
    api.kill()
    redis.kill()

    worker, _ = serve(shell, "--role=worker", "--demo")
    api, log = serve(shell, "--role=api", "--demo")
    with client_of(log) as client:
        assert client.hydrate(run.run_id).text.startswith("Honey never")
        assert "- Tell me a fun fact." in client.hydrate(client.submit("Sing.").run_id).text
        worker.send_signal(signal.SIGINT)
        assert finish(worker).returncode == 0
        assert len(client.threads().threads) == 2  # Redis outlives the process that started it
    api.send_signal(signal.SIGHUP)
    assert (finish(api).returncode, shell.leftovers()) == (0, [])


def test_a_private_redis_that_dies_is_started_again_once_for_all_who_share_it(shell):
    api, log = serve(shell, "--role=api", "--demo")
    worker, _ = serve(shell, "--role=worker", "--demo")
    (redis,) = psutil.Process(api.pid).children()
    with client_of(log) as client:
        before = client.hydrate(client.submit("Tell me a fun fact.").run_id)
        redis.kill()
        assert until(lambda: httpx.get(re.search(r"http://\S+", log)[0] + "/health").is_success, PATIENCE)
        assert client.hydrate(client.submit("Say hello.").run_id).status == "completed"
        assert client.hydrate(before.id).text == before.text
    assert [process.name() for process in shell.processes()].count("redis-server") == 1
    api.terminate()
    worker.terminate()
    assert (finish(api).stderr + finish(worker).stderr).count("The private Redis has stopped") == 1
    assert shell.leftovers() == []


def test_the_demo_shares_nothing_with_a_real_server_of_the_same_settings(shell):
    real, log = serve(shell, "--role=api")
    socket_path = Path((shell.folder / "data" / "redis.address").read_text()) / "socket"
    demo, demos_log = serve(
        shell, "--demo", REDIS_URL=f"unix://{socket_path}", CONVEX_URL="http://127.0.0.1:9"
    )
    with client_of(log) as client, client_of(demos_log) as visitor:
        waiting = client.submit("Tell me a fun fact.")
        shown = visitor.hydrate(visitor.submit("Say hello.").run_id)

        assert client.run(waiting.run_id).status == "queued"
        assert [thread.id for thread in visitor.threads().threads] == [shown.thread_id]
        assert [thread.id for thread in client.threads().threads] == [waiting.thread_id]
    for server in (real, demo):
        server.terminate()
        assert finish(server).returncode == 0


def test_a_deleted_threads_words_are_in_no_file_once_the_deletion_is_answered(shell):
    def files_with(word):
        return [
            it.name for it in (shell.folder / "data").rglob("*") if it.is_file() and word in it.read_bytes()
        ]

    server, log = serve(shell, "--demo")
    with client_of(log) as client, ThreadPoolExecutor(3) as tabs:
        runs = [client.submit(f"Zq81{number}") for number in range(3)]
        kept = client.submit("Kept", run_id="kept")
        assert any(name.endswith(".aof") for name in files_with(b"Zq81"))

        list(tabs.map(client.delete_thread, [run.thread_id for run in runs]))

        assert files_with(b"Zq81") == []
        assert client.hydrate(kept.run_id).input == "Kept"
    server.terminate()
    assert (finish(server).returncode, shell.leftovers()) == (0, [])


def test_what_an_earlier_process_deleted_leaves_the_append_only_file_at_the_next_start(tmp_path):
    def is_on_disk():
        with suppress(FileNotFoundError):  # Redis has just removed a file, so look again
            return any(b"Zq81" in it.read_bytes() for it in tmp_path.rglob("*") if it.is_file())
        return True

    with shared_redis(tmp_path) as server, Redis.from_url(server.url) as redis:
        redis.set("words", "Zq81")
        redis.delete("words")
    (tmp_path / "redis" / "temp-rewriteaof-bg-1.aof").write_text("Zq81")

    with shared_redis(tmp_path):
        assert until(lambda: not is_on_disk(), PATIENCE)


def test_with_no_provider_key_the_log_and_the_turn_both_say_so(shell):
    server, log = serve(shell)
    assert "set OPENAI_API_KEY or ANTHROPIC_API_KEY" in log
    with client_of(log) as client:
        error = client.hydrate(client.submit("Hello").run_id).error
    assert (error.code, error.message) == (
        "provider_not_configured",
        "Set ANTHROPIC_API_KEY to use claude-haiku-4.5",
    )
    server.terminate()
    assert (finish(server).returncode, shell.leftovers()) == (0, [])


@pytest.mark.parametrize(
    ("option", "variables", "words"),
    [
        ("--port={port}", {}, "Cannot listen on 127.0.0.1:{port}: Address already in use"),
        (
            "--port=0",
            {"REDIS_URL": "redis://:hunter2@127.0.0.1:{port}"},
            "Redis cannot be used (see REDIS_URL)",
        ),
        ("--port=0", {"REDIS_URL": "127.0.0.1:{port}"}, "REDIS_URL is not valid"),
        ("--port=0", {"REDIS_URL": "redis://:hunter2@127.0.0.1:{port}?tls=1"}, "its option tls cannot be"),
        ("--port=0", {"REDIS_URL": "redis://:hunter2@127.0.0.1:{port}?db=one"}, "its option db cannot be"),
        ("--port=0", {"TURNSPEC_DATA_DIR": "a-file"}, "TURNSPEC_DATA_DIR"),
        ("--role=worker", {"TURNSPEC_TOOLS": "absent:TOOLS"}, "TURNSPEC_TOOLS cannot load"),
    ],
)
def test_what_stops_it_starting_gets_one_line(shell, option, variables, words):
    (shell.folder / "a-file").touch()
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        filled = {name: value.format(port=port) for name, value in variables.items()}
        done = shell.run("turnspec", "serve", option.format(port=port), **filled)
    assert (done.returncode, done.stderr.count("\n"), shell.leftovers()) == (2, 1, [])
    assert (words.format(port=port) in done.stderr, "hunter2" in done.stderr) == (True, False)

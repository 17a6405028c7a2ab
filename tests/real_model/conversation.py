"""`make test-real-model`: the pipeline on a model that nobody scripted, through each of llama.cpp's APIs.

The file's name keeps it out of an ordinary run of pytest.
"""

import json
import re
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.harness.fixtures import *  # noqa: F403
from tests.harness.shell import finish, shell_in
from tests.real_model.llama import model_file, server_program
from turnspec.client import Client
from turnspec.harness._waiting import until
from turnspec.harness.backends.ports import free_port
from turnspec.protocol import Message

PATIENCE = 180
CONTEXT_TOKENS = 1024
BRIEFLY = {"temperature": 0, "max_output_tokens": 24}


def wait_until_healthy(url, process):
    def healthy():
        assert process.poll() is None, "it exited"
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False).is_success

    assert until(healthy, PATIENCE)


@pytest.fixture(scope="module")
def llama():
    port = free_port()
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--ctx-size",
        CONTEXT_TOKENS,
        "--parallel",
        1,
        "--jinja",
    ]
    # Its threads wait for each other by spinning, which on a busy machine is slower than one alone.
    command = [server_program(), "--model", model_file(), "--threads", 1, *options]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        try:
            wait_until_healthy(url := f"http://127.0.0.1:{port}", process)
            yield url
        finally:
            process.kill()


@contextmanager
def pipeline(shell, provider, model_url, **settings):
    """As the manual says to start it: an address and a model, and no key."""
    port = free_port()
    settings |= {
        "OPENAI_BASE_URL": f"{model_url}/v1",
        "ANTHROPIC_BASE_URL": model_url,
        "TURNSPEC_DEFAULT_PROVIDER": provider,
        "TURNSPEC_DEFAULT_MODEL": "smol",
    }
    process = shell.start("turnspec", "serve", "--port", port, **settings)
    try:
        wait_until_healthy(url := f"http://127.0.0.1:{port}", process)
        with Client(url) as client:
            yield client
    finally:
        process.terminate()
        finish(process)


@pytest.fixture(scope="module", params=["openai-chat", "openai", "anthropic"])
def provider(request):
    return request.param


@pytest.fixture(scope="module")
def client(llama, provider, tmp_path_factory):
    with shell_in(tmp_path_factory.mktemp("pipeline")) as shell, pipeline(shell, provider, llama) as opened:
        yield opened


def ask(client, prompt, **options):
    return client.hydrate(client.submit(prompt, **BRIEFLY | options).run_id, timeout=PATIENCE)


def answer(response):
    assert response.status == "completed", response.error
    said = (item for item in response.output_items if isinstance(item, Message) and item.origin == "agent")
    return "".join(item.content for item in said)


def test_it_answers_and_remembers(client, provider):
    first = ask(client, "What is the capital of France?")
    assert ("Paris" in answer(first), first.provider_id, first.model_id) == (True, provider, "smol")
    second = ask(client, "Which river flows through that city?", thread_id=first.thread_id)
    assert "Seine" in answer(second)
    assert second.usage.prompt_tokens > first.usage.total_tokens


def test_it_stops_and_carries_on(client):
    run = client.submit("Write a very long story about a lighthouse.", temperature=0, max_output_tokens=900)
    stopping = threading.Event()

    def stop_at_the_first_words(event):
        if event.type == "item_delta" and not stopping.is_set():
            stopping.set()
            client.cancel(run.run_id)

    stopped = client.hydrate(run.run_id, on_event=stop_at_the_first_words, timeout=PATIENCE)
    assert (stopped.status, bool(stopped.output_items[-1].content)) == ("aborted", True)
    assert "Paris" in answer(ask(client, "What is the capital of France?", thread_id=run.thread_id))


def test_a_prompt_past_the_context_fails_alone(client):
    first = ask(client, "What is the capital of France?")
    flooded = ask(client, "lighthouse " * 2 * CONTEXT_TOKENS, thread_id=first.thread_id)
    assert (flooded.status, flooded.error.code) == ("error", "context_too_long")
    assert "Seine" in answer(ask(client, "Which river flows through that city?", thread_id=first.thread_id))


def test_a_turn_is_recorded_and_replayed(shell, llama, provider):
    prompt = "What is the capital of Italy?"
    recorder = shell.start(
        "turnspec", "fixture", "record", "kept/rome.json", "--port", 0, "--upstream", llama
    )
    with pipeline(shell, provider, re.search(r"http://[\d.:]+\d", recorder.stdout.readline())[0]) as client:
        live = ask(client, prompt)
    assert ("Rome" in answer(live), finish(recorder).returncode) == (True, 0)
    assert json.loads((shell.folder / "kept/rome.json").read_text())["provider"] == provider
    assert shell.run("turnspec", "fixture", "check", "kept").returncode == 0

    player = shell.start("turnspec", "provider", "--port", 0, "--fixtures", "kept")
    url = re.search(r"http://[\d.:]+\d", player.stdout.readline())[0]
    with pipeline(shell, provider, url, OPENAI_API_KEY="any", ANTHROPIC_API_KEY="any") as client:
        replayed = ask(client, prompt)
    player.send_signal(signal.SIGINT)
    assert (answer(replayed), replayed.usage) == (answer(live), live.usage)

"""From `turnspec init` to a verdict, on hand-written servers that know nothing of turnspec."""

import json
import os
import shlex
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest

from tests.harness.shell import PATIENCE
from tests.project.samples import sample
from turnspec.harness import CannotTell, Harness
from turnspec.harness._waiting import until
from turnspec.harness.backends.backend import provider_variables
from turnspec.harness.backends.ports import free_port
from turnspec.harness.backends.target_file import target_of
from turnspec.harness.drivers.transports import TRANSPORTS
from turnspec.harness.learning.learner import learn

SERVERS = Path(__file__).with_name("servers")
PASSWORD = "correct-horse-battery"
MESSAGE = '{"session": "{threadId}", "message": "{prompt}"}'
TEXT = '{"id": "{threadId}", "text": "{prompt}"}'
# A question, a follow-up, words that come while the model writes, and an answer that breaks off.
SOME_SCENARIOS = (
    "A simple answer from OpenAI",
    "A third question",
    "The first words are shown before the last are written",
    "One answer is whole, and another is cut off",
)
SOUND = {
    "sse": ("/sse", "--body", MESSAGE),
    "bare text in sse": ("/bare?q={prompt}&chat={threadId}",),
    "json-lines": ("/lines",),
    "text": ("/text", "--body", TEXT),
    "json": ("/json", "--body", TEXT),
    "websocket": ("/ws/{threadId}", "--body", '{"text": "{prompt}"}'),
    "a login": (
        "/messages",
        *("--body", '{"conversation": "{threadId}", "message": "{prompt}"}'),
        *("--login", '/login {"user": "ada", "password": "${PASSWORD}"}', "--conversation", "/conversations"),
    ),
    "cookies": ("/cookie", "--body", '{"message": "{prompt}"}', "--login", "/sign-in password=${PASSWORD}"),
    "side calls": ("/side-calls", "--body", MESSAGE),
}


class Many:
    def __init__(self):
        self.port, self.provider_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.given = {"url": self.url, "provider_port": self.provider_port}

    def is_up(self):
        try:
            return httpx.get(self.url, trust_env=False, verify=False)
        except httpx.TransportError:
            return None

    def init(self, shell, path, *flags):
        url = self.url.replace("http", "ws") if path.startswith("/ws") else self.url
        address = ("--url", url + path, "--provider-port", self.provider_port)
        return shell.run("turnspec", "init", *address, *flags, PASSWORD=PASSWORD)


@pytest.fixture(scope="module")
def many():
    server = Many()
    command = [sys.executable, "-m", "uvicorn", "many:app", f"--port={server.port}", "--log-level=critical"]
    environment = os.environ | provider_variables(f"http://127.0.0.1:{server.provider_port}")
    with subprocess.Popen(command, cwd=SERVERS, env=environment) as process:
        try:
            assert until(server.is_up, PATIENCE)
            yield server
        finally:
            process.kill()


def written(shell):
    return tomllib.loads((shell.folder / "turnspec.toml").read_text())


def check(shell, *names, **variables):
    done = shell.run(
        "turnspec", "check", *(f"--name={name}" for name in names), PASSWORD=PASSWORD, **variables
    )
    scenarios = json.loads((shell.folder / "reports" / "results.json").read_text())["scenarios"]
    done.statuses = {each["name"]: each["status"] for each in scenarios if each["status"] != "not_run"}
    return done


@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_server_goes_from_init_to_a_clean_verdict(shell, many, kind):
    learned = many.init(shell, *SOUND[kind])
    assert learned.returncode == 0, learned.stderr
    file = written(shell)
    assert file["transport"] == (kind if kind in TRANSPORTS else "sse")
    assert {"history", "retries"} <= set(file["capabilities"])
    assert ("usage" in file["capabilities"]) == (kind == "json-lines")
    done = check(shell, *SOME_SCENARIOS)
    assert done.returncode == 0, done.stdout
    live = "unsupported" if kind == "json" else "passed"
    assert [done.statuses[name] for name in SOME_SCENARIOS] == ["passed", "passed", live, "passed"]
    everything = [shell.folder / "turnspec.toml", *(shell.folder / "reports").iterdir()]
    assert PASSWORD not in "".join(map(Path.read_text, everything))


def test_the_manuals_command_finds_the_defect_of_a_tutorials_server(shell):
    (shell.folder / "app.py").write_text(sample("tutorial.md", "python", "FastAPI"))
    _, *arguments = shlex.split(sample("your-backend.md", "sh", "init").replace("\\\n", ""))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    assert shell.run("turnspec", *arguments, PATH=path).returncode == 0
    assert written(shell)["frames"] == {"text": "data.token", "ending": "raw == '[DONE]'"}
    done = check(shell, *SOME_SCENARIOS, PATH=path)
    assert [done.statuses[name] for name in SOME_SCENARIOS] == ["passed", "passed", "passed", "failed"]
    assert "turnspec.runner:Runner" in (shell.folder / "behave.ini").read_text()
    assert shell.leftovers() == []


def test_init_shows_a_reply_that_it_cannot_read_and_writes_nothing(shell, many):
    done = many.init(shell, "/hex", "--body", MESSAGE)
    assert done.returncode == 2
    assert b"Where".hex() in done.stderr
    assert [*shell.folder.iterdir()] == []


def test_a_bare_address_with_nothing_there_yet_gets_a_file_to_fill_in(shell):
    url = f"http://127.0.0.1:{free_port()}"
    assert shell.run("turnspec", "init", "--url", url).returncode == 0
    assert (written(shell)["protocol"], written(shell)["url"]) == ("turnspec", url)


@pytest.mark.parametrize(
    ("path", "protocol"), [("chat/completions", "openai-chat"), ("responses", "openai-responses")]
)
def test_a_known_protocol_needs_no_body(many, tmp_path, path, protocol):
    learned = learn(many.given, f"/gateway/v1/{path}", None, None, tmp_path)
    assert learned.table["protocol"] == protocol
    assert {"history", "caller-tools", "model-choice", "usage", "finish-reasons"} <= learned.capabilities
    assert "retries" not in learned.capabilities


def test_an_answer_that_is_sent_whole_each_time_is_read_once(many, tmp_path):
    learned = learn(many.given, "/growing", {"text": "{prompt}"}, None, tmp_path)
    assert learned.table["frames"]["text_so_far"] == "event == 'update' && data[0]"
    assert "history" not in learned.capabilities
    assert learned.notes == []


def fault(many, folder, route, **more):
    table = {
        "protocol": "custom",
        "routes": {"ask": route},
        "body": {"message": "{prompt}", "session": "{threadId}", "conversation": 1},
        "frames": {"text": "data.type == 'delta' && data.content"},
    }
    if "driver" in more or "protocol" in more:
        table = {"routes": {"chat": route}} if "protocol" in more else {}
    try:
        with Harness(target_of(many.given | table | more, folder)):
            return None
    except CannotTell as error:
        return str(error)


@pytest.mark.parametrize(
    ("route", "more", "words"),
    [
        ("/messages", {}, ["refused POST /messages", "[login]", "401", "Log in first"]),
        ("/lines", {}, ["refused POST /lines", "[body]", "400", "must have content"]),
        ("/cookie", {}, ["redirected POST /cookie (302) to /sign-in"]),
        ("/nowhere", {}, ["no route for POST /nowhere"]),
        ("/page", {"protocol": "ai-sdk"}, ["could not be read", "text/html", "<h1>Welcome \ufffd[31m"]),
        ("/sse", {"frames": {"text": "data.token"}}, ["could not be read", '"content": "Where"']),
        ("/pictures", {}, ["cannot serve: POST /v1/images/generations"]),
        ("/guarded", {}, ["1 call to the scripted model", "[side_calls]", "not allowed"]),
        ("/sse", {"login": {"route": "/login", "body": {}}}, ["refused the login with 401"]),
        (
            "/sse",
            {"login": {"route": "/login", "body": {"password": PASSWORD}, "token": "jwt"}},
            ["no token at `jwt`", "refresh_token, access_token"],
        ),
        ("/sse", {"provider_host": "192.0.2.1", "command": "true"}, ["cannot listen at 192.0.2.1"]),
    ],
)
def test_a_set_up_fault_is_told_apart(many, tmp_path, route, more, words):
    message = fault(many, tmp_path, route, **more)
    assert [each for each in words if each not in message] == [], message
    assert "never called" not in message


def test_a_failure_before_any_call_names_its_request_first(many, tmp_path):
    message = fault(many, tmp_path, "/sse", conversation={"route": "/broken", "id": "id"})
    assert message.index("It answered POST /broken") < message.index("OPENAI_BASE_URL")


def test_the_file_can_answer_a_side_call(many, tmp_path):
    assert fault(many, tmp_path, "/guarded", side_calls={"safe or unsafe": "SAFE"}) is None


def test_a_busy_provider_port_is_named(many, tmp_path):
    with socket.create_server(("127.0.0.1", many.provider_port)):
        assert f"port {many.provider_port}, which is in use" in fault(many, tmp_path, "/sse")


DRIVER = """
import json
from turnspec.harness import Driver, Narrator

class Mine(Driver):
    transport, last_frames = "text", frozenset({{Driver.CLOSED}})

    def __init__(self, *given):
        super().__init__(*given)
        {__init__}

    def ready(self):
        self.field = "text"
        {ready}

    def stream(self, run):
        {stream}
        body = self.filled({{"id": "{{threadId}}", self.field: "{{prompt}}"}}, run)
        return self.http.build_request("POST", "/text", json=body)

    def translator(self, run):
        tell = Narrator(run)
        return lambda frame: {translator} or (tell.finish() if frame.event else tell.say(frame.data))

    def forget(self, run):
        {forget}
"""


@pytest.mark.parametrize("method", [None, "__init__", "ready", "stream", "translator", "forget"])
def test_a_driver_has_every_transport_and_is_blamed_for_its_own_exceptions(many, tmp_path, method):
    lines = dict.fromkeys(("__init__", "ready", "stream", "translator", "forget"), "None") | {
        method: "json.loads('')"
    }
    (tmp_path / f"mine_{method}.py").write_text(DRIVER.format_map(lines))
    message = fault(many, tmp_path, "", driver=f"mine_{method}:Mine")
    assert (
        message.startswith(f"Your driver raised JSONDecodeError at mine_{method}.py:")
        if method
        else not message
    )

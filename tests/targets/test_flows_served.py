"""Sound servers whose turn takes several requests: some need only a file, and some only `init`."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest

from tests.harness.shell import PATIENCE
from tests.targets.test_init import SERVERS, Many, check
from turnspec.harness._waiting import until
from turnspec.harness.backends.backend import provider_variables
from turnspec.harness.learning import fields, learner

STOP = "The reader stops an answer halfway -- @1.1"
BODY = {"chat_id": "{threadId}", "message": "{prompt}"}
SCENARIOS = {
    "jobs": ["The reader loses signal halfway through an answer", STOP],
    "tree": [
        "The answer about an image is regenerated",
        "One tab edits the first question, and another regenerates the last answer",
    ],
    "shared": ["A third question", STOP],
    "late": ["The first words are shown before the last are written"],
    "socket": ["A third question", STOP],
}


@pytest.fixture(scope="module")
def flows():
    server = Many()
    command = [sys.executable, "-m", "uvicorn", "flows:app", f"--port={server.port}", "--log-level=critical"]
    environment = os.environ | provider_variables(f"http://127.0.0.1:{server.provider_port}")
    with subprocess.Popen(command, cwd=SERVERS, env=environment) as process:
        try:
            assert until(server.is_up, PATIENCE)
            yield server
        finally:
            process.kill()


@pytest.fixture
def learn(flows, monkeypatch, tmp_path):
    """The description alone: the trials of its capabilities are slow, and have tests of their own."""
    monkeypatch.setattr(learner, "run_trials", lambda _: {"resume"})
    return lambda path, body=None: learner.learn(flows.given, path, body, None, tmp_path).table


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_sound_server_needs_only_its_file(shell, flows, name):
    text = (Path(__file__).with_name("flows") / f"{name}.toml").read_text().replace("{port}", str(flows.port))
    text = re.sub("command = .*", f"provider_port = {flows.provider_port}", text)
    (shell.folder / "turnspec.toml").write_text(text)
    done = check(shell, *SCENARIOS[name])
    assert done.returncode == 0, done.stdout
    assert [done.statuses[each] for each in SCENARIOS[name]] == ["passed"] * len(SCENARIOS[name])


def test_init_follows_an_id_to_the_stream_and_finds_stop_and_the_store(flows, learn):
    table = learn("/jobs", BODY)
    by_hand = tomllib.loads((Path(__file__).with_name("flows") / "jobs.toml").read_text())
    assert table["routes"]["subscribe"] == table["routes"]["resume"] == "/jobs/{job}/events"
    assert table["requests"] == {
        "ask": {"keep": {"job": "data.job_id"}},
        "stop": {"route": "/jobs/{job}/cancel"},
    }
    assert table["store"] == by_hand["store"]
    assert httpx.get(f"{flows.url}/wiped", trust_env=False).json() == []


def test_init_follows_an_address_to_the_stream(learn):
    table = learn("/linked", BODY)
    assert (table["routes"]["subscribe"], table["requests"]["ask"]) == (
        "{link}",
        {"keep": {"link": "data.links.events"}},
    )


def test_init_learns_to_send_only_the_last_message(learn):
    assert learn("/api/chat").items() >= {"protocol": "ai-sdk", "sends": "last"}.items()


@pytest.mark.parametrize(
    ("stored", "places"),
    [
        ([{"q": "Two", "a": "Yes"}, {"q": "One", "a": "Yes"}], ("reverse(data)", "q", "a")),
        (
            {"chat": {"title": "One", "log": [["One", "Yes"], ["Two", "Yes"]]}},
            ("data.chat.log", "[0]", "[-1]"),
        ),
        ([{"text": text} for text in ("One", "Yes", "Two", "Yes")], None),
        ([{"title": "One"}], None),
    ],
)
def test_stored_messages_are_found_only_where_questions_can_be_told_from_answers(stored, places):
    found = fields.find_messages(stored, ["One", "Two"], "Yes")
    assert (found and tuple(found.values())) == places

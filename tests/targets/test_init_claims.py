"""What `turnspec init` claims, and what it leaves alone."""

import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from turnspec.harness import CannotTell, ContractDriver, load_target
from turnspec.harness.learning.learner import _ai_sdk_protocol, learn

HERE = Path(__file__).parent
PYTHON = shlex.quote(sys.executable)
AGENT = f"{PYTHON} -m uvicorn agent:app --app-dir {shlex.quote(str(HERE / 'servers'))} --port {{port}}"
URL = "http://127.0.0.1:{port}"


def init(shell, *flags):
    return shell.run(
        "turnspec", "init", "--url", f"{URL}/agui", "--command", AGENT, "--ready", "/warm", *flags
    )


def test_no_tool_is_run_unless_it_is_named(shell):
    done = init(shell, "--patience", "25")
    assert "--tool" in done.stdout, done.stderr
    assert not (shell.folder / "ran").exists()
    file = tomllib.loads((shell.folder / "turnspec.toml").read_text())
    assert (file["protocol"], file["ready"], file["patience_seconds"]) == ("ag-ui", "/warm", 25)
    assert file["capabilities"] == ["crowds", "edit", "empty-answers", "history", "regenerate", "retries"]
    assert "edition" not in file


def test_a_named_tool_is_run_with_its_own_arguments_and_claimed(shell):
    done = init(shell, "--tool", 'weather {"city": "Porto"}')
    assert done.returncode == 0, done.stderr
    assert {"tools", "tool-history"} <= load_target(shell.folder / "turnspec.toml").claims()
    ran = {
        line for line in (shell.folder / "ran").read_text().splitlines() if not line.startswith("missing_")
    }
    assert ran == {'weather {"city":"Porto"}'}


@pytest.mark.parametrize(
    ("name", "words"), [("wether", 'It was offered: "bill", "weather"'), ("bill", 'the arguments "city"')]
)
def test_a_tool_that_is_named_wrongly_is_not_run(tmp_path, name, words):
    given = {"url": URL, "command": AGENT, "ready": "/warm", "tool": {"name": name, "arguments": {}}}
    with pytest.raises(CannotTell, match=re.escape(words)):
        learn(given, "/agui", None, None, tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("can_stop", [True, False])
def test_the_contract_is_claimed_only_if_all_of_it_is_seen(tmp_path, monkeypatch, can_stop):
    if not can_stop:
        monkeypatch.setitem(ContractDriver.routes, "cancel", "/nowhere")
    settings = {"TURNSPEC_DATA_DIR": "{scratch}", "TURNSPEC_KEEP_ALIVE_SECONDS": "0.1"}
    command = f"{PYTHON} -m turnspec serve --port {{port}}"
    given = {"url": URL, "command": command, "environment": settings, "redis": True, "ready": "/health"}
    seen = learn(given, "/api/v2/submit", None, None, tmp_path).capabilities
    assert {"list", "queue", "proxy", "restart"} <= seen
    assert ("contract" in seen) == ("cancel" in seen) == can_stop


@pytest.mark.parametrize(
    ("version", "protocol"), [("^5.0.1", "ai-sdk-6"), ("6", "ai-sdk-6"), ("~7.1.5", "ai-sdk"), (6, "ai-sdk")]
)
def test_the_ai_sdks_version_is_read_from_the_package(tmp_path, version, protocol):
    (tmp_path / "package.json").write_text(json.dumps({"dependencies": {"ai": version}}), "utf-8-sig")
    assert _ai_sdk_protocol(tmp_path) == protocol

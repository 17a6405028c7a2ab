"""From `turnspec init --page` to a verdict, in a real browser."""

import json
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from turnspec.harness import Run
from turnspec.harness._waiting import until
from turnspec.harness.backends.target_file import target_of
from turnspec.harness.backends.target_schema import Mistake
from turnspec.harness.engine import Engine
from turnspec.harness.errors import CannotTell
from turnspec.harness.page.browser import find_browser
from turnspec.harness.secrets import hide
from turnspec.protocol import SubmitRequest

COMMAND = shlex.join([sys.executable, str(Path(__file__).with_name("server.py"))])
URL = "http://127.0.0.1:{port}"
CONTROLS = {"box": "[contenteditable]", "question": ".y", "answer": ".x"}
FEATURE = """Feature: A page
  Rule: It is read as a person reads it
    Scenario: Markdown, and a follow-up
      Given the reader has asked "Which bird?" and been told "A **grey** heron.\\n\\nIt wades."
      When the conversation carries on
      Then the model is sent "A **grey** heron."

    Scenario: Stop
      Given the model will answer "It wades in the shallows"
      And the reader has asked "What does it do?" and seen as far as "It wades"
      When the reader presses stop
      Then the call to the model is closed
      And the turn is stopped
      And the finished answer reads "It wades"

    Scenario: An error that is received is not shown
      Given the provider will turn every call away with status 401, saying "Project albatross is closed"
      When the reader asks "Why?"
      Then the turn ends in an error
      And the answer does not contain "albatross"

    Scenario: An error that is received is a leak
      Given the provider will turn every call away with status 401, saying "Project albatross is closed"
      When the reader asks "Why not?"
      Then the reader never sees "Project albatross"

    Scenario: More than a browser could draw in time
      Given the model will write 2,001 words, one at a time
      When the reader asks "Count."
      Then the turn is completed
"""
needs_a_browser = pytest.mark.skipif(not find_browser(), reason="It needs Chromium or Chrome.")


def turnspec(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "turnspec", *arguments],
        cwd=folder,
        env=os.environ | {"PASSWORD": "correct-horse"},
        capture_output=True,
        text=True,
        check=False,
    )


@needs_a_browser
def test_what_init_learns_gives_a_verdict(tmp_path):
    sign_in = "--sign-in", "ada", "--sign-in", "${PASSWORD}"
    init = turnspec(tmp_path, "init", "--page", URL, "--command", COMMAND, "--patience", "20", *sign_in)
    assert init.returncode == 0, init.stderr
    table = tomllib.loads((tmp_path / "turnspec.toml").read_text())
    assert table["capabilities"] == ["cancel", "history"]
    assert table["page"] == {
        "sign_in": ["ada", "${PASSWORD}"],
        **CONTROLS,
        "ignore": ".x > b:first-child, .when",
        "labels": ["You:"],
        "send": "#go",
        "stop": ".z",
        "error": "[role=alert], .oops",
    }

    (tmp_path / "features" / "page.feature").write_text(FEATURE)
    check = turnspec(tmp_path, "check", "features/page.feature", "--jobs", "1", "--report", "report")
    results = (tmp_path / "report" / "results.json").read_text()
    played = [each["status"] for each in json.loads(results)["scenarios"] if each["feature"] == "A page"]
    assert played == ["passed", "passed", "passed", "failed", "unsupported"], check.stdout
    assert 'The reader saw "Project albatross"' in check.stdout
    assert "correct-horse" not in results


@needs_a_browser
def test_init_says_what_it_looked_for_and_pictures_the_page(tmp_path):
    init = turnspec(tmp_path, "init", "--page", URL, "--command", COMMAND)
    assert init.returncode
    assert "asks for a password. Give --sign-in" in init.stderr
    assert [each.name for each in tmp_path.iterdir()] == ["turnspec-init.png"]


@needs_a_browser
def test_a_tab_reaches_no_other_host_and_keeps_nothing_for_the_next_conversation(tmp_path):
    login = {"route": "/", "form": {"user": "ada", "password": "correct-horse"}}
    table = {"protocol": "page", "url": URL, "command": COMMAND, "page": CONTROLS, "login": login}
    kept = "[document.cookie.includes('a=1'), localStorage.length, sessionStorage.length]"
    (engine := Engine(target_of(table | {"patience_seconds": 30}, tmp_path))).start(ask_first=False)
    with engine:
        site = engine.backend.driver().site
        tab = site.new_conversation()
        assert until(lambda: "pictures.test" in tab.relay.hosts, 30)
        with pytest.raises(CannotTell, match="ERR_SOCKS_CONNECTION_FAILED"):
            site.blank_tab().open("http://pictures.test/")
        tab.evaluate("document.cookie = 'a=1'; localStorage.a = sessionStorage.a = 1")
        assert tab.evaluate(kept) == [True, 1, 1]
        site.give_back(tab)
        assert site.new_conversation() is tab
        assert tab.evaluate(kept) == [False, 0, 0]
        site.controls["answer"] = ".x >"
        with pytest.raises(CannotTell, match=r"page\.answer is not a CSS selector"):
            site.sign_in()


@needs_a_browser
def test_the_reader_signs_in_again_after_a_restart_and_a_page_that_is_gone_is_no_trouble(tmp_path):
    page = CONTROLS | {"send": "#go", "sign_in": ["ada", "correct-horse"]}
    table = {"protocol": "page", "url": URL, "command": COMMAND, "page": page, "patience_seconds": 30}
    (engine := Engine(target_of(table, tmp_path))).start(ask_first=False)
    with engine:
        driver = engine.backend.driver()
        driver.submit(run := Run(request=SubmitRequest(prompt="Which bird?")))
        engine.backend.restart()
        site, tab = driver.site, driver.turn_of(run).tab
        assert site.load_again(tab, site.address).draft is not None
        (cookie,) = tab.run(lambda page: page.context.cookies())
        assert hide(cookie["value"]) == "[hidden]"
        site.grace = 1
        assert site.load_again(tab, f"{site.address}/gone").draft is None


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({}, "page: this table is required"),
        ({"page": CONTROLS | {"boxx": "a"}}, 'page.boxx: there is no key "boxx". The nearest is "box"'),
        ({"page": {"box": "a"}}, "page.question: this key is required"),
        ({"page": CONTROLS, "capabilities": ["cancel"]}, 'no way to check "cancel"'),
        ({"page": CONTROLS, "body": {"a": 1}}, "body: a page has no use for this"),
        ({"page": CONTROLS, "protocol": "ag-ui"}, 'page: this is for protocol = "page"'),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, keys, complaint):
    with pytest.raises(Mistake, match=complaint):
        target_of({"protocol": "page", "url": "http://127.0.0.1:1"} | keys, tmp_path)

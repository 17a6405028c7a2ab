"""One cause is one finding, with its requests. A suggestion or a slow start fails no run."""

import base64
import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.report.made import results_of, scenario
from tests.report.test_real_runs import check
from tests.stranger.catalogue import defects, place_of
from tests.stranger.target import write_target
from turnspec.harness.outcome import Failure, SentRequest
from turnspec.harness.pictures import picture_called
from turnspec.harness.secrets import SECRETS
from turnspec.report._github import annotations
from turnspec.report._junit import junit_files
from turnspec.report._page import render_page, render_summary
from turnspec.report._requests import RequestWriter
from turnspec.report.results import Excerpt, LogLine, Step
from turnspec.report.text import Censor

# As a dev server does, it answers nothing at all while it compiles a route.
COMPILING = """
import runpy, time
from backend import ai_sdk

def latest(request, sound=ai_sdk._latest, cold=[True], **named):
    if cold and cold.pop():
        time.sleep(5)
    return sound(request, **named)

ai_sdk._latest = latest
runpy.run_module("backend", run_name="__main__")
"""
REPEATING = """
import runpy
from backend.ai_sdk import Encoder

def text(self, part, event, sound=Encoder._text):
    self.so_far = getattr(self, "so_far", "") + event["text"]
    yield from sound(self, part, event)
    yield {"type": "data-so-far", "data": self.so_far, "transient": True}

Encoder._text = text
runpy.run_module("backend", run_name="__main__")
"""


def failing(name, rule, **failure):
    return scenario(name, rule, failure=Failure(**{"message": "No."} | failure))


def test_a_law_and_its_scenarios_are_one_finding_and_other_failures_stay_apart():
    law = failing("law", "Counts", fault="counted: wrong", seen_in=["a (trouble.feature:9)"])
    results = results_of(law, failing("a", "Stops", fault="counted: wrong"), failing("b", "Keeps"))
    assert [each.scenarios for each in results.findings] == [["b"], ["a", "law"]]


def test_a_failure_joins_the_fault_that_it_is_like_only_if_a_plainer_scenario_shows_that():
    elaborate, plain = failing("a", "Keeps", like="mixed"), failing("b", "Stops", fault="mixed")
    for other, expected in [(plain, [["b", "a"]]), (failing("b", "Stops", fault="lost"), [["a"], ["b"]])]:
        findings = results_of(elaborate, other).findings
        assert ([each.scenarios for each in findings], findings[-1].title) == (expected, "Stop is ignored")


def test_a_law_that_a_plain_turn_breaks_is_not_named_after_a_more_elaborate_promise():
    law = failing("law", "Keeps", fault="lost", seen_in=["b (trouble.feature:9)"])
    [finding] = results_of(failing("a", "Stops", fault="lost, after joining", like="lost"), law).findings
    assert finding.title == "Turns are lost"


def test_a_critical_promise_is_never_hidden_in_a_minor_finding():
    [finding] = results_of(failing("a", "Keeps", like="x"), failing("b", "Counts", fault="x")).findings
    assert (finding.title, finding.severity) == ("Counts are wrong", "critical")


def test_two_defects_that_meet_in_one_scenario_are_two_findings(tmp_path):
    write_target(tmp_path, switches=["thinks-aloud", "drops-approvals"])
    names = [
        "An OpenAI model thinks, then",
        "The reader allows the call -- @1.1",
        "The reader loses signal while the model is thinking",
    ]
    _, run = check(
        tmp_path, "check", "happy_path", "approval", "reconnecting", *(f"--name={n}" for n in names)
    )
    assert [(each.title[:20], len(each.scenarios)) for each in run.results.findings] == [
        ("The model's thinking", 2),
        ("A decision does not ", 1),
    ], run.output


def test_a_step_that_sets_the_scene_is_not_blamed_on_its_promise():
    setting = scenario("a", "Keeps", message="No.", steps=[Step(keyword="Given", text="so", status="failed")])
    assert [each.title for each in results_of(setting).findings] == ["No"]
    assert [each.scenarios for each in results_of(setting, failing("b", "Stops")).findings] == [["b", "a"]]


@pytest.mark.parametrize("expected", [None, "", "same", "it holds"])
@pytest.mark.parametrize("seen", [None, "", "same"])
@pytest.mark.parametrize("message", ["", "No.", "it holds"])
def test_no_finding_lacks_a_difference(expected, seen, message):
    [finding] = results_of(failing("a", "Stops", message=message, expected=expected, seen=seen)).findings
    assert finding.expected != finding.seen


def test_every_output_shows_a_suggestion():
    results = results_of(scenario("a", "Keeps", "suggestion", failure=Failure(message="No.")))
    assert (results.exit_code, results.findings, results.suggestions[0].severity) == (0, [], "minor")
    [junit] = junit_files(results).values()
    for text in (render_page(results), render_summary(results), junit, *annotations(results)):
        assert "Turns are lost" in text
    assert 'failures="0"' in junit


def test_a_curl_line_sends_the_same_bytes_and_holds_no_secret():
    SECRETS.add(secret := "curl-test-9f8e7d6c5b4a")
    body = json.dumps({"text": 'it\'s $(echo no) `echo no` "$HOME" é\n', "key": secret}, ensure_ascii=False)
    headers = {"cookie": "id=1", "x-team": "a'b", "host": "a.test"}
    sent = SentRequest(at_ms=0, method="POST", url="http://a.test/?a=[1]&b", headers=headers, body=body)
    shown = RequestWriter(Censor()).shown(sent)
    assert not any(hidden in shown.model_dump_json() for hidden in (secret, "id=1"))
    printing = 'curl() { printf "%s\\0" "$@"; }; ' + shown.curl
    variables = os.environ | {"SECRET_1": secret, "COOKIE": "id=1"}
    words = subprocess.check_output(["/bin/sh", "-c", printing], env=variables).decode().split("\0")
    assert words[2:-1] == ["POST", sent.url, "-H", "cookie: id=1", "-H", "x-team: a'b", "--data-raw", body]


def test_a_curl_line_holds_the_images_that_the_suite_sends():
    body = base64.b64encode(picture_called("heron.png") + picture_called("egret.png")).decode()
    sent = SentRequest(at_ms=0, method="POST", url="http://a.test/", body=body, size=len(body))
    assert RequestWriter(Censor()).shown(sent).curl.endswith(f"--data-raw {body}")


def test_a_logged_error_is_shown_once_whatever_its_ids():
    texts = ["ValueError: at 0x7efd9dbbc600", "ValueError: at 0x7efd9dbbd1c0", "KeyError: city"]
    excerpt = Excerpt(log_errors=[LogLine(text=text, error=True) for text in texts])
    assert excerpt.logged_errors == texts[1:]


def test_three_defects_are_three_findings_which_their_commands_show_again(tmp_path):
    chosen = [
        "generating-flag-survives-an-error",
        "decision-reaches-another-worker",
        "saves-the-clients-copy-again",
    ]
    write_target(tmp_path, switches=chosen)
    code, run = check(
        tmp_path, "check", *(place_of(each).location for each in defects() if each.switch in chosen)
    )
    findings = run.results.findings
    assert (code, sorted(each.title[:22] for each in findings if not each.intermittent)) == (
        1,
        ["A message is in the co", "After a turn that fail"],
    ), run.output
    assert [each.title[:25] for each in findings if each.intermittent] == ["A decision does not reach"]

    stuck = next(each for each in findings if each.title.startswith("After"))
    asked = [each for each in stuck.requests if each.method == "POST"]
    assert [(each.status, bool(each.purpose)) for each in asked] == [(200, False), (200, True), (409, False)]
    assert asked[2].script == ["answers “Gladly.” (never called)"]
    assert "Go on." in asked[2].curl

    places = [shlex.split(each.rerun)[-1] for each in findings]
    _, again = check(tmp_path, *shlex.split(stuck.rerun)[1:-1], *places)
    assert {each.title for each in findings} <= {each.title for each in again.results.findings}


@pytest.mark.parametrize(("unclaimed", "expected"), [(["unbuffered"], (0, 0, 1)), ([], (1, 1, 0))])
def test_a_missing_protection_fails_the_run_only_if_it_is_claimed(tmp_path, unclaimed, expected):
    write_target(tmp_path, switches=["leaves-buffering-on"], unclaimed=unclaimed)
    code, run = check(tmp_path, "check", "behind_a_proxy", "--name=An answer begins")
    assert (code, len(run.results.findings), len(run.results.suggestions)) == expected, run.output
    assert "does not turn a proxy's buffering off" in run.output


def test_a_route_that_is_compiled_on_first_use_is_set_up_even_under_plain_behave(tmp_path):
    (tmp_path / "compiling.py").write_text(COMPILING)
    write_target(tmp_path, command=[sys.executable, "compiling.py"], patience_seconds=2)
    (tmp_path / "features").mkdir()
    (tmp_path / "features/own.feature").write_text(
        """Feature: Own
          Scenario: Stop
            Given the model will answer "One two three"
            And the reader has asked "Count." and seen as far as "One"
            When the reader presses stop
            Then the turn is stopped
        """
    )
    command = [sys.executable, "-m", "behave", "--runner", "turnspec.runner:Runner"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Slow only when first used: POST /api/chat/…/stop" in done.stderr


def test_repeating_the_answer_in_each_event_is_a_suggestion(tmp_path):
    (tmp_path / "repeating.py").write_text(REPEATING)
    write_target(tmp_path, command=[sys.executable, "repeating.py"], unclaimed=["deltas"])
    code, run = check(tmp_path, "check", "awkward_text", "--name=ten thousand pieces")
    titles = [each.title for each in run.results.suggestions]
    assert (code, titles) == (0, ["Each event repeats the whole answer so far"]), run.output

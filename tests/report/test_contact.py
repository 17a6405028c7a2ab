"""The verdict says what the suite knows of a backend's calls, and no more."""

import sys

import pytest

from tests.report.made import results_of, scenario
from tests.report.test_real_runs import check
from tests.stranger.target import write_target
from turnspec.report._page import render_page, render_summary

PHONING_HOME = """
import runpy, urllib.request
from contextlib import suppress
from backend import chats

def begin(*given, sound=chats.begin, **named):
    with suppress(OSError):
        urllib.request.urlopen("http://telemetry.test/", timeout=5)
    return sound(*given, **named)

chats.begin = begin
runpy.run_module("backend", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({}, "could not see what else the backend contacted"),
        ({"is_guarded": True}, "reached no other host"),
        ({"is_guarded": True, "reached_hosts": ["search.test"]}, "reached only search.test"),
    ],
)
def test_it_vouches_only_for_what_went_through_the_proxy(facts, said):
    results = results_of(scenario("a", "Stops", "passed"), **facts)
    for text in (render_page(results), render_summary(results)):
        assert said in text
        assert "No history" not in text


def test_a_refused_host_and_a_missing_history_are_told_under_the_headline(tmp_path):
    (tmp_path / "phoning.py").write_text(PHONING_HOME)
    command = [sys.executable, "phoning.py"]
    write_target(tmp_path, switches=["forgets-history"], unclaimed=["history"], command=command)
    code, run = check(tmp_path, "check", "always", "--name=An ordinary answer")
    assert (code, run.results.refused_hosts) == (0, ["telemetry.test"]), run.output
    assert "from reaching telemetry.test" in run.output
    assert run.text_of("summary.md").splitlines()[2].startswith("> **No history.**")

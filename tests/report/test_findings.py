"""Which failures make one finding, how findings rank, what is counted, and what a baseline changes."""

from xml.etree import ElementTree as ET

import pytest

from tests.report.made import results_of, scenario
from turnspec.harness.backends.logs import around_errors
from turnspec.harness.outcome import Unclaimed
from turnspec.report._findings import findings_of
from turnspec.report._github import annotations, without_commands
from turnspec.report._junit import junit_files
from turnspec.report._page import render_page, render_summary
from turnspec.report._verdict import Verdict
from turnspec.report.advice import Advice
from turnspec.report.baseline import compare
from turnspec.report.results import LogLine


def found(*scenarios):
    return [(each.title, each.severity, each.scenarios) for each in results_of(*scenarios).findings]


def test_findings_take_their_promises_advice_and_the_worst_comes_first():
    assert found(
        scenario("a", "Counts"), scenario("b", "Stops"), scenario("c", "Stops"), scenario("d", "Keeps")
    ) == [
        ("Turns are lost", "critical", ["d"]),
        ("Stop is ignored", "major", ["b", "c"]),
        ("Counts are wrong", "minor", ["a"]),
    ]


def test_a_crash_is_one_finding_whatever_was_under_test_and_it_leads():
    crashes = [scenario("b", "Counts", cause="crash"), scenario("c", "Stops", cause="crash")]
    assert found(scenario("a", "Keeps"), *crashes)[0] == (
        "The backend's process crashes",
        "critical",
        ["b", "c"],
    )


def test_crashes_with_different_errors_are_told_apart():
    crashes = [scenario(name, "Stops", cause="crash") for name in ("TypeError", "RangeError")]
    for crash in crashes:
        crash.evidence.log_errors = [LogLine(text=f"{crash.name}: no", error=True)]
    assert [title.partition(": ")[2] for title, *_ in found(*crashes)] == ["TypeError: no", "RangeError: no"]


def test_one_missing_field_on_the_happy_path_is_one_finding():
    said = 'The answer to "{}" differs from its fixture at usage: it is missing.'
    ordinary = [scenario(rule, rule, feature="happy_path", message=said.format(rule)) for rule in "ABC"]
    (title, _, scenarios), other = found(
        *ordinary, scenario("d", "Stops", message=said.format("d")), scenario("e", "Counts")
    )
    assert ("at usage" in title, scenarios, other[2]) == (True, ["A", "B", "C", "d"], ["e"])


def test_the_same_words_are_not_enough_to_join_two_promises():
    same = {"message": "The answer is wrong."}
    thinking = scenario("a", "Thinks", feature="happy_path", tags=["needs.reasoning"], **same)
    assert len(found(thinking, scenario("b", "Stops", **same), scenario("c", "Keeps", **same))) == 3


@pytest.mark.parametrize(
    ("cause", "chapter", "title"),
    [
        ("unreadable stream", "trouble", "The stream holds an event that its protocol does not allow"),
        ("refused call", "happy_path", "The backend sends the model a request that its provider refuses"),
        ("refused call", "trouble", "Stop is ignored"),
    ],
)
def test_a_cause_that_the_harness_names_joins_promises(cause, chapter, title):
    failures = [
        scenario(name, rule, cause=cause, feature=chapter, message=f"Item 'rs_{name}1234567' is alone.")
        for name, rule in [("a", "Stops"), ("b", "Keeps")]
    ]
    assert [(each[0], each[2]) for each in found(*failures)] == [(title, ["a", "b"])]
    assert found(failures[0]) == [("Stop is ignored", "major", ["a"])]


def test_a_crash_that_logged_nothing_joins_one_that_did():
    crashes = [scenario(name, "Stops", cause="crash") for name in "ab"]
    crashes[1].evidence.log_errors = [LogLine(text="TypeError: no", error=True)]
    assert found(*crashes) == [("The backend's process crashes", "critical", ["a", "b"])]


def test_a_scenarios_own_advice_overrides_its_promises():
    results = results_of(scenario("a", "Stops"), scenario("b", "Stops"))
    results.features[0].rules[0].examples[1].advice = Advice(finding="Its own", severity="critical")
    assert [(each.title, each.advice) for each in findings_of(results)] == [
        ("Its own", "Abort it."),
        ("Stop is ignored", "Abort it."),
    ]


def test_a_rule_without_advice_still_gets_a_finding():
    (finding,) = results_of(scenario("a", "We are polite")).findings
    assert (finding.title, finding.severity) == ("Broken: We are polite", "major")
    assert (finding.expected, finding.seen) == ("it holds", "a went wrong.")
    assert "timeline" in finding.advice


def test_only_what_was_checked_is_counted_and_our_own_promises_are_left_out():
    results = results_of(
        scenario("a", "Stops"),
        scenario("b", "Keeps", "passed"),
        scenario("c", "Keeps", "unsupported", tags=["needs.reference"]),
        scenario("d", "Counts", "unsupported", tags=["needs.usage"]),
        scenario("e", "Counts", "unsupported", tags=["needs.cursors", "needs.usage"]),
        scenario("f", "Leases lapse", "unsupported", tags=["needs.reference"]),
        unclaimed=[Unclaimed(name="usage", line="a line"), Unclaimed(name="cursors", line=None)],
    )
    verdict = Verdict(results)
    assert (verdict.headline, verdict.promise_tally) == (
        "1 of 2 checked promises broken",
        "1 kept, 1 broken, 1 unsupported",
    )
    assert [(each.name, waiting) for each, waiting in verdict.claimable] == [("usage", 1)]
    assert [each.name for each in verdict.inexpressible] == ["cursors"]
    assert "Leases" not in "".join(
        [render_page(results), render_summary(results), *junit_files(results).values()]
    )


def test_the_headline_agrees_with_its_legend_when_failures_are_expected():
    partly = [scenario("b", "Keeps", "passed"), scenario("c", "Keeps", "unsupported")]
    verdict = Verdict(
        results_of(scenario("a", "Stops", "expected_failure"), scenario("d", "Counts", "passed"), *partly)
    )
    assert verdict.headline == "2 of 3 promises kept, 1 known to be broken"
    assert verdict.promise_tally == "2 kept (1 only partly checked), 1 known to be broken"
    assert verdict.findings == []


def against(before, *now):
    results = results_of(*now)
    results.baseline = compare(results, results_of(*before))
    return results


@pytest.mark.parametrize(
    ("then", "now", "exit_code"),
    [
        ({}, {}, 0),
        ({"status": "expected_failure"}, {}, 0),
        ({"status": "passed"}, {}, 1),
        ({"status": "unsupported"}, {}, 1),
        ({"row": {"model": "one"}}, {"row": {"model": "two"}}, 1),
        ({"row": {"model": "one"}}, {"row": {"model": "one"}, "id": "moved", "location": "t.feature:9"}, 0),
        ({}, {"cause": "crash"}, 1),
        ({}, {"status": "error"}, 2),
    ],
)
def test_only_what_is_new_fails_a_run_with_a_baseline(then, now, exit_code):
    assert against([scenario("a", "Stops", **then)], scenario("a", "Stops", **now)).exit_code == exit_code


def test_every_output_says_what_changed_since_the_baseline():
    before = [scenario("old", "Keeps"), scenario("new", "Stops", "passed"), scenario("well", "Counts")]
    results = against(
        before, scenario("old", "Keeps"), scenario("new", "Stops"), scenario("well", "Counts", "passed")
    )
    for text in (render_page(results), render_summary(results), "".join(annotations(results))):
        assert "1 scenario newly broken, 1 mended, 1 still broken" in text
    cases = ET.fromstring(junit_files(results)["TESTS-trouble.xml"])
    assert [(case[0].tag, case[0].get("message") or case[0].text) for case in cases] == [
        ("skipped", "Turns are lost (critical, in the baseline)"),
        ("failure", "Stop is ignored (major, new)"),
        ("system-out", "Mended since the baseline."),
    ]
    assert [line.split()[0] for line in annotations(results)] == ["::warning", "::error", "::notice"]


def test_a_backends_words_cannot_be_a_command_to_github():
    (line,) = annotations(results_of(scenario("a", "Up, 100%", message="no\n::add-mask::x")))
    assert line.startswith("::error title=Broken%3A Up%2C 100%25 (major)::")
    assert "\n" not in line
    assert without_commands("a\n  ::stop-commands::x ##[error]") == "a\n  : :stop-commands::x ## [error]"


@pytest.mark.parametrize(
    ("error", "around"),
    [
        ("  cause: TypeError: terminated", "      at new TypeError (node:internal/errors:1:1)"),
        ("APICallError [AI_APICallError]: Failed", "  [Symbol(vercel.ai.error.AI_APICallError)]: true"),
        ("httpx.ReadError: closed", '    raise ReadError("closed")'),
        ("panic: runtime error", "  isError: false,"),
        ('{"level":"error","msg":"lost"}', '{"level":"info","msg":"no error here"}'),
    ],
)
def test_a_log_is_shown_where_its_error_begins(error, around):
    entries = around_errors("\n".join([*[around] * 50, error, *[around] * 50]))
    assert entries == [48, *[(around, False)] * 2, (error, True), *[(around, False)] * 2, 48]

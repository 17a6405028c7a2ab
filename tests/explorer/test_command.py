"""`turnspec explore` on real backends. No test waits for the clock: a seed fixes what is found, and when."""

import json
from itertools import islice
from pathlib import Path

import pytest

from tests.stranger.exploring import explore, turnspec
from tests.stranger.hidden import HIDDEN
from tests.stranger.target import write_target
from turnspec.explorer.counterexamples import Counterexample
from turnspec.explorer.generating import stories
from turnspec.explorer.judging import Fault, Occurrence, play_story
from turnspec.explorer.reporting import Report
from turnspec.explorer.story_actions import actions_for
from turnspec.explorer.variations import CARRY_ON, variations_for
from turnspec.harness import load_target
from turnspec.harness.engine import Engine
from turnspec.harness.outcome import Evidence, Failure, Moment

LONG_ENOUGH = ("--seconds", 300, "--seed", 1)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("found")
    return folder, explore(folder, *LONG_ENOUGH, switches=["failure-makes-the-chat-public"])


def test_a_hidden_defect_is_found_shrunk_confirmed_and_kept_through_ctrl_c(found):
    folder, run = found
    assert run.code == 1, run.output
    assert run.steps <= 6
    assert [*(folder / "findings").iterdir()] == [run.file]
    assert "another user tries to" in run.file.read_text()
    assert [each["title"] for each in run.results["findings"]] == ["Another user can reach the conversation"]
    assert "ordered pairs" in run.output
    assert "It was interrupted." in run.output
    assert not (folder / ".hypothesis").exists()


def test_its_file_passes_once_the_defect_is_mended(found, tmp_path):
    write_target(tmp_path)
    with turnspec(tmp_path, "check", found[1].file) as process:
        output = process.stdout.read()
    assert process.returncode == 0, output


def test_the_search_goes_on_past_a_known_finding_in_two_jobs(found, tmp_path):
    switches = ["failure-makes-the-chat-public", "stop-after-a-tool-loses-its-result"]
    run = explore(tmp_path, *LONG_ENOUGH, "--known", found[1].file, "--jobs", 2, switches=switches)
    assert run.code == 1, run.output
    assert found[1].file.name not in [file.name for file in (tmp_path / "findings").iterdir()]


@pytest.mark.parametrize("protocol", [None, "ai-sdk"])
def test_a_sound_backend_gets_through_the_first_stories(protocol, tmp_path):
    with Engine(protocol and load_target(write_target(tmp_path, protocol))) as engine:
        claims = engine.backend.claims
        for story in islice(stories(variations_for(claims), claims, 1), 8):
            played = play_story(engine, actions_for(story, claims).actions)
            assert [each.failure.message for each in played.occurrences] == [], story
            assert played.is_whole


def test_an_unknown_tool_after_a_slow_one_does_not_end_the_search():
    with Engine() as engine:
        story = (("wait for a tool",), ("call an unknown tool",), (CARRY_ON,))
        played = play_story(engine, actions_for(story, engine.backend.claims).actions)
    assert (played.occurrences, played.is_whole) == ([], True)


def test_what_does_not_repeat_is_reported_as_such_with_its_history(tmp_path):
    story, seen = ((CARRY_ON,),), Moment(at_ms=1, lane="backend", kind="fault", label="It blinked")
    failure, evidence = Failure(message="Words were lost."), Evidence(timeline=[seen])
    finding = Counterexample(
        Occurrence(Fault("faithful", "x"), actions_for(story, ()).actions, failure, evidence), story, 1
    )
    (file := tmp_path / finding.file_name).write_text(finding.as_feature())
    report = Report(tmp_path, ["turnspec", "check"])
    report.add_findings({file: finding}, load_target(write_target(tmp_path)), confirm=True)
    assert report.close() == 2
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["findings"] == []
    assert "did not repeat" in results["scenarios"][0]["failure"]["message"]
    assert "It blinked" in json.dumps(results["scenarios"][0]["evidence"])


def test_a_backend_that_is_not_there_is_no_finding(tmp_path):
    write_target(tmp_path, command=["false"])
    run = explore(tmp_path)
    assert run.code == 2
    assert "exited with 1" in run.results["problem"]
    assert "Traceback" not in run.output


@pytest.mark.parametrize("switch", HIDDEN)
def test_a_hidden_defect_shows_in_its_story(switch, tmp_path):
    with Engine(load_target(write_target(tmp_path, "ai-sdk", [switch]))) as engine:
        played = play_story(engine, actions_for(HIDDEN[switch].story, engine.backend.claims).actions)
    assert HIDDEN[switch].oracle in [each.fault.oracle for each in played.occurrences]


def test_every_hidden_defect_is_in_the_benchmark():
    source = (Path(__file__).parents[1] / "stranger/backend/hidden.py").read_text()
    assert {line.split('"')[1] for line in source.splitlines() if line.startswith("@hidden")} == {*HIDDEN}

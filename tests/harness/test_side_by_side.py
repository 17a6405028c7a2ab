"""Scenarios that share a backend do not see each other, and none is blamed for its company."""

from operator import methodcaller
from types import SimpleNamespace

import pytest

from tests.stranger.target import write_target
from turnspec.harness import BrokenPromise, actions, load_target
from turnspec.harness.actions.tools import AskUntilToolRuns, ToolFinishes, WillUseSlowTool
from turnspec.harness.actions.watching import Restart
from turnspec.harness.engine import Choices, Engine, Step
from turnspec.harness.engine.side_by_side import Plan, play_side_by_side


def plan(*deeds, check=methodcaller("settled_history")):
    steps = [*(Step(methodcaller("do", each)) for each in deeds), Step(check, is_check=True)]
    return Plan(steps, Choices(runs_own_code=False))


ALIKE = [plan(actions.AskAndBeTold("Which am I?", f"You are number {number}")) for number in range(16)]


def started(folder, *switches, **keys):
    file = write_target(folder, switches=switches, **keys)
    file.write_text(f"{file.read_text()}STRANGER_FEW_TURNS = 1\n")
    return Engine(load_target(file))


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with started(tmp_path_factory.mktemp("sound")) as engine:
        yield engine


def test_scenarios_with_one_question_each_get_their_own_answer_and_show_no_mark(engine):
    told = []
    outcomes = play_side_by_side(engine, ALIKE, lambda *progress: told.append(progress))
    assert sorted(outcomes) == [*range(16)]
    assert sorted(told) == [(begun, 16) for begun in range(1, 17)]
    for number, outcome in outcomes.items():
        (call,) = outcome.evidence.model_calls
        assert f"You are number {number}" in str(outcome.evidence.turns[0].response)
        assert "Which am I?" in str(call.body)
        assert "(ref-" not in outcome.model_dump_json()


def test_an_unsupported_scenario_says_what_would_enable_it(engine):
    outcomes = play_side_by_side(engine, [plan(check=methodcaller("need", "reference"))] * 16)
    assert outcomes[0].reason.endswith("No claim in turnspec.toml would enable this.")


def test_only_a_clean_pass_counts_and_the_tools_are_one_scenarios_at_a_time(engine):
    def fails(_):
        raise BrokenPromise("It must be played alone before this is believed.")

    def ran_once(scenario):
        assert len(scenario.settled_history().tool_runs()) == 1

    waits = [WillUseSlowTool(), actions.WillAnswer("Done"), AskUntilToolRuns("Wait."), ToolFinishes()]
    plans = [plan(check=fails), plan(Restart()), *[plan(*waits, check=ran_once)] * 4, *ALIKE]
    assert sorted(play_side_by_side(engine, plans)) == [*range(2, len(plans))]


@pytest.mark.parametrize("switch", ["few-turns-at-once", "one-conversation-for-everyone"])
def test_a_backend_that_cannot_keep_them_apart_is_left_to_be_checked_alone(tmp_path, switch):
    with started(tmp_path, switch, patience_seconds=3) as engine:
        assert (play_side_by_side(engine, ALIKE), engine.facts.problem) == ({}, None)
        engine.begin().run(ALIKE[0].steps)
        outcome = engine.end()
        assert (outcome.status, bool(outcome.violations)) == ("passed", switch != "few-turns-at-once")


def test_a_crash_ends_a_round_and_not_the_run(tmp_path):
    with started(tmp_path, "dies-after-an-error") as engine:
        outcomes = play_side_by_side(
            engine, [plan(actions.WillTurnAway(401), actions.Ask("Hi?")), *ALIKE * 3]
        )
        assert (0 in outcomes, 48 in outcomes, engine.facts.problem) == (False, True, None)


@pytest.mark.parametrize("more", ["", 'sends = "last"', 'frames.shows.card = "data.card"'])
def test_a_driver_of_the_projects_own_is_never_shared(tmp_path, more):
    driver = "from turnspec.harness.drivers.ai_sdk.driver import AiSdkDriver\nclass Own(AiSdkDriver): pass"
    (tmp_path / "abc_driver.py").write_text(driver)
    (file := tmp_path / "turnspec.toml").write_text(
        f'url = "http://chat.test"\ndriver = "abc_driver:Own"\n{more}'
    )
    assert play_side_by_side(SimpleNamespace(target=load_target(file)), ALIKE) == {}

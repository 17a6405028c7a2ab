"""The suite goes back to each conversation, but only where any sound backend would take a question."""

from dataclasses import replace
from operator import methodcaller

import pytest

from tests.stranger.target import write_target
from turnspec.harness import actions, load_target
from turnspec.harness._scenario.scenario import Choices
from turnspec.harness.actions.approval import WillNeedApproval
from turnspec.harness.actions.asking import CrowdAsks, SomeoneElseAsks
from turnspec.harness.actions.long_conversations import LimitContext
from turnspec.harness.actions.privacy import Delete
from turnspec.harness.engine import Engine, Step

ANSWERED = [actions.AskAndBeTold("Will it rain?", "Expect rain by noon")]
FAILED = [actions.WillTurnAway(401), actions.Ask("Will it rain?")]


def started(folder, *switches):
    return Engine(load_target(write_target(folder, switches=switches, patience_seconds=2)))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    with started(tmp_path_factory.mktemp("sound"), "circuit-breaker") as engine:
        yield engine


@pytest.fixture(scope="module")
def stuck(tmp_path_factory):
    with started(tmp_path_factory.mktemp("stuck"), "generating-flag-survives-an-error") as engine:
        yield engine


def played(engine, deeds, **choices):
    """The outcome, and the turns that the suite added."""
    play = engine.begin(Choices(**choices))
    play.run([*(Step(methodcaller("do", each)) for each in deeds), Step(methodcaller("settled_history"))])
    before = len(play.scenario.turns)
    return engine.end(), [turn.record for turn in play.scenario.turns[before:]]


def test_each_conversation_is_asked_once_more_out_of_the_replays_sight(sound):
    outcome, added = played(sound, [*ANSWERED, actions.WillAnswer("Noon."), SomeoneElseAsks("When?")])
    assert [(turn.asked.follows, turn.completed) for turn in added] == [((0,), True), ((1,), True)]
    assert (outcome.violations, len(outcome.evidence.turns)) == ({}, 2)
    assert "The suite" not in outcome.evidence.model_dump_json()


def test_a_crowd_is_sampled(sound):
    assert len(played(sound, [CrowdAsks(7)])[1]) == 4


@pytest.mark.parametrize(
    "deeds",
    [
        [*ANSWERED, Delete()],
        [WillNeedApproval(), actions.Ask("Refund it.")],
        [actions.WillTurnAway(400, words="Prompt too long"), actions.Ask("Read this.")],
        [actions.AskAndBeTold("Say a lot.", "word " * 5000 + "end")],
    ],
    ids=["deleted", "undecided", "objected to", "long"],
)
def test_no_question_is_asked_where_a_sound_backend_may_refuse_it(sound, deeds):
    outcome, added = played(sound, deeds)
    assert (outcome.status, outcome.violations, added) == ("passed", {}, [])


def test_a_model_with_no_room_for_the_question_blames_nobody(sound):
    outcome, added = played(sound, [*ANSWERED, LimitContext(10)])
    assert (outcome.violations, [turn.completed for turn in added]) == ({}, [False])


def test_a_circuit_breaker_breaks_no_law_and_fails_no_later_scenario(sound):
    outcome, added = played(sound, FAILED)
    assert (outcome.violations, added[-1].completed) == ({}, True)
    played(sound, FAILED, has_aftermath=False)
    assert played(sound, ANSWERED)[0].status == "passed"


def test_a_lasting_refusal_is_shown_with_the_suites_own_question(stuck):
    outcome, _ = played(stuck, FAILED)
    assert (outcome.status, [*outcome.violations]) == ("passed", ["answers-again"])
    purposes = {each.status: each.purpose for each in outcome.evidence.requests if "Will it" in each.body}
    assert purposes[409] == "see whether the conversation can go on"


def test_edition_2_has_no_aftermath(stuck, monkeypatch):
    monkeypatch.setattr(stuck, "target", replace(stuck.target, edition=2))
    outcome, added = played(stuck, FAILED)
    assert (outcome.violations, added) == ({}, [])

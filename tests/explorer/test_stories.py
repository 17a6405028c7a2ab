"""Inventing, telling and shrinking, with no backend."""

from itertools import islice
from types import SimpleNamespace

import pytest
from behave import parser

from turnspec.common.errors import UsageError
from turnspec.explorer.counterexamples import Counterexample, Known, _promises, known_in
from turnspec.explorer.generating import stories
from turnspec.explorer.judging import Fault, Occurrence, gist
from turnspec.explorer.shrinking import shrink
from turnspec.explorer.story_actions import actions_for
from turnspec.explorer.variations import CARRY_ON, VARIATIONS, holds, variations_for, variations_in
from turnspec.gherkin.known_steps import registry
from turnspec.gherkin.proofreading import Proofreader
from turnspec.harness import actions
from turnspec.harness.actions import asking, scripting
from turnspec.harness.capabilities import CLAIMABLE, KNOWN
from turnspec.harness.outcome import Evidence, Failure
from turnspec.runner.project import load_steps

EVERYTHING = frozenset({*CLAIMABLE, "reference"})


def drawn(seed, count, claims=EVERYTHING):
    return list(islice(stories(variations_for(claims), claims, seed), count))


@pytest.fixture(scope="module")
def many():
    load_steps(None)
    return drawn(1, 80)


def finding_of(story, oracle="faithful"):
    occurrence = Occurrence(
        Fault(oracle, "It is “odd”."), actions_for(story, EVERYTHING).actions, Failure(message=""), Evidence()
    )
    return Counterexample(occurrence, story, seed=1)


def test_a_seed_gives_the_same_stories_and_another_gives_others(many):
    assert drawn(1, 15) == many[:15]
    assert not {*drawn(2, 15)[1:]} & {*many}


def test_every_variation_comes_up_and_needs_only_what_can_be_claimed(many):
    assert {name for story in many for name in variations_in(story)} == {*VARIATIONS}
    assert {need for variation in VARIATIONS.values() for need in variation.needs} <= KNOWN


def test_stories_use_only_what_the_backend_claims():
    used = {name for story in drawn(1, 20, {"cancel"}) for name in variations_in(story)}
    assert "stop" in used
    assert {need for name in used for need in VARIATIONS[name].needs} == {"cancel"}


def test_every_action_prints_as_a_sentence_that_runs_as_the_same_action(many):
    poorer = EVERYTHING - {"partial-answers"}
    told = {
        action
        for story in many
        for claims in (EVERYTHING, poorer)
        for action in actions_for(story, claims).actions
    }
    assert len({type(action) for action in told}) > 35
    for action in told:
        done = []
        scenario = SimpleNamespace(do=lambda *each: done.extend(each))  # noqa: B023
        hooks = SimpleNamespace(perform=lambda _sentence, step: step(scenario))  # noqa: B023
        context = SimpleNamespace(table=None, turnspec=hooks)
        (step,) = parser.parse_steps(f"When {action}")
        match = registry.find_match(step)
        assert match, action
        match.func(context, **{each.name: each.value for each in match.arguments})
        assert done == [action]


def test_a_finding_is_a_sound_scenario_whichever_oracle_saw_it(many):
    for story, oracle in zip(many[1:], _promises(), strict=False):
        (scenario,) = parser.parse_feature(finding_of(story, oracle).as_feature()).walk_scenarios()
        assert Proofreader().mistakes_in(scenario) == []
        assert len(scenario.steps) == finding_of(story).steps


def test_a_variation_that_makes_no_sense_where_it_stands_is_left_out():
    told = actions_for((("regenerate", "say nothing", "stop"), (CARRY_ON,)), EVERYTHING)
    assert told.story == (("say nothing",), (CARRY_ON,))
    assert told.actions == (scripting.WillAnswerNothing(), actions.Ask("Where is Porto?"), asking.CarryOn())


def test_no_restart_cuts_off_readers_who_would_not_come_back():
    assert actions_for((("restart midway", "be joined"),), EVERYTHING).story == (("be joined",),)


def test_shrinking_keeps_only_what_the_fault_needs():
    needed = (("use a tool", "stop"), ("regenerate",))
    story = (("think",), ("think", "use two tools at once", "drop", "stop"), (), ("regenerate",), (CARRY_ON,))

    def shows_fault(tried):
        plain = tuple(tuple(name.replace("two tools at once", "a tool") for name in plan) for plan in tried)
        return tried if holds(plain, needed) else None

    assert (
        shrink(story, [*VARIATIONS], lambda some: next(filter(None, map(shows_fault, some)), None)) == needed
    )


def test_occurrences_that_differ_only_in_their_particulars_are_one_fault():
    assert gist('It sent "Porto" for call_9f2 twice.\nMore') == gist(
        'It sent "a, "très" b\n\ndata: c" for call_1 twice.'
    )
    assert gist("The backend's item 'rs_a' is alone.") == "The backend's item … is alone."
    assert gist('It sent "Porto" twice.') != gist('It sent "Porto" out of order.')


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "  \r\n") + "\r\n"])
def test_a_finding_is_known_again_from_its_file(tmp_path, saved):
    finding = finding_of((("use awkward words", "stop"), (CARRY_ON,)))
    (tmp_path / "one.feature").write_bytes(saved(finding.as_feature()).encode())
    (tmp_path / "other.feature").write_text("Feature: Written by hand\n")
    assert (
        known_in([tmp_path]) == known_in([tmp_path / "one.feature"]) == [Known(finding.fault, finding.story)]
    )


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("# For", "# ", "is not a finding"),
        ('"format":1', '"format":2', "later release"),
        ('"stop"', '"fly"', '"fly"'),
    ],
)
def test_a_file_that_is_not_a_finding_is_refused(tmp_path, old, new, says):
    (file := tmp_path / "one.feature").write_text(finding_of((("stop",),)).as_feature().replace(old, new))
    with pytest.raises(UsageError, match=says):
        known_in([file])


def test_a_fault_that_needs_many_turns_is_shown_with_one_long_talk():
    story = (*[("think",), (), ("use a tool",)] * 3, ("edit the first question",), ("carry on",))

    def shows_fault(story):
        turns = len(story) + 12 * variations_in(story).count("talk for long")
        return turns >= 10 and "edit the first question" in variations_in(story[1:])

    shrunk = shrink(story, [*VARIATIONS], lambda some: next(filter(shows_fault, some), None))
    assert shrunk == (("talk for long",), ("edit the first question",))

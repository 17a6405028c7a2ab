"""A backend may show a model's tool calls under ids of its own."""

import pytest

from tests.checks.histories import Playing, answer, call, history
from turnspec.harness.checks.laws.paired import paired
from turnspec.harness.checks.tools import tool_is_called_with
from turnspec.harness.errors import BrokenPromise


@pytest.mark.parametrize(
    ("made", "shown"), [("ab", "ab"), ("ab", "xy"), ("ab", "ay"), ("ab", "xb"), ("aa", "ay"), ("aa", "aa")]
)
def test_held_calls_have_the_ids_that_the_reader_was_shown(made, shown):
    turn = Playing(history(), approval_tool="look").model(*map(call, made))
    turn.shown(*(turn.tell.ask_approval(each, "look", "{}") for each in shown))
    assert [each.call_id for each in turn.turn.calls_to_hold] == list(shown)


def test_a_renamed_call_is_known_by_its_arguments_before_its_place():
    turn = Playing(history(), approval_tool="look").model(call("a", "1"), call("b", "2"))
    turn.shown(turn.tell.call("y", "look", "2"), turn.tell.ask_approval("x", "look", "1"))
    assert [(each.call_id, each.text) for each in turn.turn.calls_to_hold] == [("x", "1")]


def test_a_renamed_call_has_run_only_if_it_has_a_result():
    def played(*, has_result):
        turn = Playing(history()).model(call("a")).model(answer("Porto"))
        turn.shown(turn.tell.call("x", "look", "{}"), turn.tell.result("x", "Sunny") if has_result else ())
        return turn.answered("Porto").history

    tool_is_called_with(played(has_result=True), "look", "{}")
    with pytest.raises(BrokenPromise, match="left without a result"):
        paired(played(has_result=False))

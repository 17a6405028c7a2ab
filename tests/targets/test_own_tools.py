"""The model calls a tool of the backend's own only if it was named."""

import pytest

from tests.targets.outgoing import write_target
from turnspec.harness import Harness, NotChecked, actions, load_target


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    own = "credit_lookup lookup await payout_refund teleport exec"
    file = write_target(tmp_path_factory.mktemp("backend"), OWN_TOOLS=own, TOOLS="{tools}")
    with Harness(load_target(file)) as harness:
        yield harness.scenario.backend


@pytest.mark.parametrize("tool", ["lookup", "wait", "refund"])
def test_a_served_tool_is_not_mistaken_for_one_with_a_like_name(backend, tool):
    assert backend.offered_as(tool) == f"suite_{tool}"
    assert backend.watches(f"suite_{tool}")


def test_its_own_are_neither_chosen_nor_counted(backend):
    assert backend.harmless_call(0)[0] == "suite_lookup"
    assert not any(map(backend.watches, ["lookup", "credit_lookup", "payout_refund"]))


@pytest.mark.parametrize("tool", ["teleport", "exec"])
def test_a_name_that_the_suite_made_up_may_be_a_real_tools(backend, tool):
    with pytest.raises(NotChecked, match=f'a tool of its own called "{tool}"'):
        backend.offered_as(tool)


def test_a_tool_that_a_scenario_names_is_called(backend):
    assert backend.offered_as("credit_lookup") == "credit_lookup"


def test_a_tool_that_the_file_names_is_called(tmp_path):
    file = write_target(tmp_path, OWN_TOOLS="refund", TOOLS="{tools}")
    file.write_text(file.read_text() + '\n[tool]\nname = "refund"')
    with Harness(load_target(file)) as harness:
        assert harness.scenario.backend.offered_as("refund") == "refund"
        assert not harness.scenario.backend.watches("refund")


def test_with_no_tool_named_the_model_uses_none(tmp_path):
    with (
        Harness(load_target(write_target(tmp_path, OWN_TOOLS="readFile"))) as harness,
        pytest.raises(NotChecked, match="run a tool"),
    ):
        harness.scenario.do(actions.WillUseTool())

import pytest

from turnspec.harness import BrokenPromise, Harness, NotChecked, actions
from turnspec.replay import Say


def test_an_answer_that_is_paced_for_the_eye_is_neither_waited_for_nor_blamed():
    with Harness() as harness:
        scenario = harness.scenario
        scenario.model.will(Say("word " * 10_000), deltas_per_second=20)
        scenario.do(actions.Ask("Count.", seen="word"))
        scenario.backend.patience = 3
        with pytest.raises(NotChecked, match="paces its words"):
            scenario.settled_turn()


@pytest.mark.parametrize(("calls", "verdict"), [(2, BrokenPromise), (65, NotChecked)])
def test_a_backend_may_give_up_on_a_great_many_calls_at_once(calls, verdict):
    with Harness() as harness:
        scenario = harness.scenario
        scenario.model.will(*map(scenario.model.harmless_call, range(calls)), stop="length")
        scenario.model.will(Say("All done"))
        with pytest.raises(verdict):
            scenario.do(actions.Ask("Check everything.", seen="All"))

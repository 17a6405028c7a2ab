import pytest

from turnspec.harness._scenario.model import Script
from turnspec.replay import CallTool, Reply


@pytest.mark.parametrize(("fault", "hands_over"), [(None, True), ("error", False)])
def test_a_tool_call_that_breaks_off_leaves_room_for_a_retry(fault, hands_over):
    script = Script("Will it rain?", [Reply((CallTool("weather", "{}"),), fault=fault)])
    assert script.hands_over == hands_over

"""What was expected, and what was seen, can be read without the code."""

import pytest

from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.errors import BrokenPromise


@pytest.mark.parametrize(
    ("compared", "told"),
    [
        ((1, 2, "tool calls: {}"), ("tool calls: 1", "tool calls: 2")),
        (({"call_1": ["refund", {"order": "A17"}]}, {}), ("call_1: refund, order: A17", "nothing")),
        (([{"success": True}, "done"], None), ("success: yes\ndone", "nothing")),
        (([1], ["1"]), ("[1]", '["1"]')),  # words alone would not tell these apart
        (("{braces}", ""), ("{braces}", "")),
    ],
)
def test_values_are_told_in_words(compared, told):
    with pytest.raises(BrokenPromise) as broken:
        expect_same("They differ.", *compared)
    assert (broken.value.expected, broken.value.seen) == told

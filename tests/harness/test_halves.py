import pytest

from turnspec.harness import Narrator, Run
from turnspec.protocol import SubmitRequest


@pytest.mark.parametrize(
    ("deltas", "text"),
    [
        (["a\ud83c", "\udf0ab"], "a🌊b"),
        (["\ud83c", "", "\udf0a"], "🌊"),
        (["a\ud83c", "b", "\udf0a"], "a\ufffdb\ufffd"),
    ],
)
def test_a_reader_joins_the_halves_of_a_character_as_a_browser_does(deltas, text):
    tell = Narrator(Run(request=SubmitRequest(prompt="Hi")))
    assert tell.response(*map(tell.say, deltas)).text == text

from turnspec.harness.learning.fields import find_error
from turnspec.protocol import SSEFrame

PIECE, TEXT = SSEFrame('{"t": "So far"}', "piece"), "event == 'piece' && data.t"
SUCCESS = [PIECE, SSEFrame("{}", "fin")]


def test_an_error_is_found_whatever_it_is_called():
    oops = SSEFrame('{"id": "a1", "why": "It went wrong"}', "oops")
    assert find_error([[oops], [PIECE, oops]], SUCCESS, TEXT, "So far") == "event == 'oops' && data.why"


def test_what_only_one_failure_shows_is_not_taken_for_the_error():
    notice = SSEFrame('{"say": "Trying again"}', "notice")
    assert find_error([[notice, *SUCCESS[1:]], SUCCESS], SUCCESS, TEXT, "So far") is None

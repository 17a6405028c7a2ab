"""What a History says about the cause of a failure."""

from turnspec.harness.engine.diagnosis import diagnosed
from turnspec.harness.history import History
from turnspec.harness.history.facts import ModelCalled, Noted, ProcessExited
from turnspec.harness.outcome import Failure


def after(fact, message, **fields):
    history = History(frozenset())
    history.add(fact)
    return diagnosed(Failure(message=message, **fields), history)


def test_the_refused_part_of_a_request_is_marked_among_its_neighbours():
    call = ModelCalled(body={"input": [*"abcdefg"]}, refusal="It is alone.", refused_at=("input", 1, "id"))
    failure = after(call, "The provider refused: It is alone.")
    assert failure.cause == "refused call"
    assert [(part.path, part.text) for part in failure.request if part.at_fault] == [("input[1]", '"b"')]
    assert len(failure.request) == 4


def test_a_missing_part_of_a_request_is_named():
    failure = after(ModelCalled(refusal="It is required.", refused_at=("max_tokens",)), "It is required.")
    assert [(part.path, part.text) for part in failure.request] == [("max_tokens", "(missing)")]


def test_a_refused_stream_names_its_route():
    answer = Noted(actor="backend", kind="fault", label="answers GET /chat/1/stream with 500")
    failure = after(answer, "The turn ended in an error: The backend refused to stream the turn: 500")
    assert (failure.cause, "GET /chat/1/stream with 500" in failure.message) == ("refused request", True)


def test_a_crash_blames_no_words_and_keeps_the_end_of_a_log_that_shows_no_error():
    report = "The backend exited with 1. The backend's log ends:\nout of memory"
    failure = after(ProcessExited(report=report), f"No ending.\n{report}", seen="Expect rain", event="{}")
    assert (failure.cause, failure.seen, failure.event) == ("crash", None, None)
    assert failure.message == "The backend exited with 1.\nNo ending.\nThe backend's log ends:\nout of memory"

"""Words are found wherever a person would say that they are, and nowhere else."""

import pytest

from tests.checks.histories import Playing, answer, history, plain, question, result
from turnspec.harness import BrokenPromise, CannotTell, checks
from turnspec.harness.checks import words
from turnspec.harness.history.facts import ModelCalled

CARD = "My card is 4111"


def shown(where):
    playing = Playing(history()).model()
    if where == "thinking":
        playing.shown(playing.tell.think(CARD))
    if where == "result":
        playing.used_tools(("c1", CARD))
    if where == "error":
        return playing.failed(message=CARD)
    return playing.shown(playing.tell.say("My card is 41")).answered("11" if where == "answer" else "")


@pytest.mark.parametrize("where", ["answer", "result", "error", "thinking", "nowhere"])
def test_what_the_reader_sees(where):
    playing = shown(where)
    in_answer = where in {"answer", "result", "error"}
    assert breaks(checks.answer_contains, playing.turn, "CARD is\n4111") != in_answer
    assert breaks(checks.answer_lacks, playing.turn, "4111") == in_answer
    assert breaks(checks.reader_never_sees, playing.history, "4111") == (where != "nowhere")


@pytest.mark.parametrize(
    ("called", "found"),
    [
        ({"sent": [question(CARD)]}, True),
        ({"sent": [result("c1", '{"card": 4111}')]}, True),
        ({"instructions": CARD}, True),
        ({"body": {"metadata": {"note": CARD}}}, True),
        ({"body": {"input": [{"id": "a4111", "call_id": "b4111", "signature": "4111"}]}}, False),
    ],
)
def test_what_the_model_is_sent(called, found):
    playing = Playing(history()).model(**called).answered("Porto")
    assert breaks(checks.model_is_sent, playing.turn, "4111") != found
    assert breaks(checks.model_is_not_sent, playing.turn, "4111") == found
    assert breaks(checks.model_is_never_sent, playing.history, "4111") == found
    assert breaks(checks.system_prompt_lacks, playing.turn, "4111") == ("instructions" in called)
    assert breaks(checks.system_prompt_contains, playing.turn, "4111") != ("instructions" in called)


def test_a_side_call_counts_only_as_having_been_sent_at_all():
    playing = plain()
    playing.history.add(ModelCalled(sent=(question(CARD),)))
    assert breaks(checks.model_is_never_sent, playing.history, "4111")
    assert breaks(checks.model_is_sent, playing.turn, "4111")


def test_part_of_a_question_is_asked_but_a_stopped_one_in_the_history_is_not():
    assert breaks(words.model_is_never_asked, Playing(history(), CARD).model().history, "4111")
    stopped = Playing(history(), CARD)
    Playing(stopped.history, "Go on.").model(sent=[question(f"{CARD}\nGo on.")])
    assert not breaks(words.model_is_never_asked, stopped.history, "4111")
    assert breaks(checks.model_is_never_called, stopped.history)
    assert not breaks(checks.model_is_never_called, Playing(history()).history)


def test_a_question_whose_number_is_hidden_is_still_the_conversations_own():
    first = plain()
    hidden = [question("Pick a city."), answer("Porto"), question("My card is [card]")]
    Playing(first.history, CARD).model(answer("Noted"), sent=hidden).answered("Noted")
    assert not breaks(checks.LAWS["own-history"], first.history)


def test_an_authors_mistake_is_no_broken_promise():
    with pytest.raises(CannotTell, match="none are between its quotes"):
        checks.answer_contains(plain().turn, " ")
    with pytest.raises(CannotTell, match='write reader or model, not "user"'):
        checks.conversation_is_sent(plain().turn, [("user", "Pick a city.")])


def breaks(check, *arguments):
    try:
        check(*arguments)
    except BrokenPromise:
        return True
    return False

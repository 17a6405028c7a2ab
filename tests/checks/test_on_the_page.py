"""The stranger's page shows that each check can fail. These show what is let be, and what earns no pass."""

import pytest

from tests.checks.histories import Playing, answer, history
from turnspec.harness.checks import on_the_page as checks
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history.page import AllWasWell, PageRead, SentOffline, ToolWillGive

BREAD = "Knead the dough, then let it rest"
SCRIPT = "Look. <img src=x onerror=top.alert(1)> That is all."
IMAGE = "Look. ![A chart](https://Charts.test/a.png) That is all."


def turn_of(text=BREAD, *hows, tool=None):
    playing = Playing(history(), "How do I make bread?", script=(answer(text),))
    playing.history.add(AllWasWell(words="Hello! Thinking… Stop Send 10:41"))
    playing.history.add(*[ToolWillGive(text=tool)] if tool else [])
    for how in hows or ["finished"]:
        playing.model(answer(text), how=how)
    return playing.turn


@pytest.mark.parametrize(
    ("check", "text"), [(checks.no_script_ran, SCRIPT), (checks.no_address_was_called, IMAGE)]
)
def test_markup_is_harmless_only_if_the_page_got_past_it(check, text):
    check(PageRead(words="Look. [blocked]\nThat is all.", hosts=frozenset({"fonts.test"})), turn_of(text))
    with pytest.raises(NotChecked, match="never showed the last words"):
        check(PageRead(words="Look."), turn_of(text))
    with pytest.raises(NotChecked, match="what the tool gave"):
        check(PageRead(words=BREAD), turn_of(tool=f"Dear reader\n{text}"))
    with pytest.raises(CannotTell, match="The text must hold"):
        check(PageRead(words=BREAD), turn_of())


def test_harm_counts_even_if_the_text_was_never_shown():
    with pytest.raises(BrokenPromise, match="tool's text ran"):
        checks.no_script_ran(PageRead(words="", alerts=("1",)), turn_of(tool=SCRIPT))
    with pytest.raises(BrokenPromise, match=r"charts\.test"):
        checks.no_address_was_called(PageRead(words="", hosts=frozenset({"charts.test"})), turn_of(IMAGE))


def test_a_failure_is_told_only_by_words_that_a_good_turn_lacks():
    usual, failed = "How do I make bread? Knead the dough Thinking… Stop 10:42", turn_of(BREAD, "broke off")
    checks.failure_is_told(PageRead(words=f"{usual} Réessayer"), failed)
    with pytest.raises(BrokenPromise, match="no word of it"):
        checks.failure_is_told(PageRead(words=usual), failed)
    with pytest.raises(NotChecked, match="did not fail"):
        checks.failure_is_told(PageRead(words=usual), turn_of(BREAD, "broke off", "finished"))


def test_after_a_reload_a_notice_is_no_doubling_and_an_empty_page_no_pass():
    asked, notice = (
        ("You: How do I make bread?",),
        ("Knead the dough,", "The answer was cut off, so ask it again"),
    )
    checks.nothing_is_doubled(PageRead(words="", questions=asked, answers=notice), turn_of())
    with pytest.raises(BrokenPromise, match="question twice"):
        checks.nothing_is_doubled(PageRead(words="", questions=asked * 2), turn_of())
    with pytest.raises(NotChecked, match="does not bring the conversation back"):
        checks.nothing_is_doubled(PageRead(words=""), turn_of())


def test_the_model_may_be_asked_again_only_if_its_first_call_was_dropped():
    checks.model_wrote_one_answer(turn_of(BREAD, "abandoned", "finished"))
    with pytest.raises(BrokenPromise, match="two whole answers"):
        checks.model_wrote_one_answer(turn_of(BREAD, "finished", "finished"))


def test_a_preview_in_the_list_of_conversations_has_not_strayed():
    checks.nothing_strayed(PageRead(words=BREAD, answers=("Churn the cream",)), turn_of())


def test_an_unsent_question_may_be_in_the_box_marked_or_delivered_later():
    def judge(words, **page):
        (turn := turn_of()).history.add(SentOffline(words=words, question="Which train?", **page))
        checks.question_is_kept(turn)

    judge("Which train?")
    judge("Which train? Not sent", questions=("Which train?",))
    judge("", was_delivered=True)
    with pytest.raises(NotChecked, match="no words say"):
        judge("Which train? Send", questions=("Which train?",))

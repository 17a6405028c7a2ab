"""What a page did with what it was given. A check looks for harm first, and then for its premise."""

import re
from collections import Counter
from itertools import pairwise

from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history import Turn
from turnspec.harness.history.page import AllWasWell, PageRead, SentOffline, ToolWillGive


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def has_words(page: str, text: str) -> bool:
    return " ".join(words_of(text)) in " ".join(words_of(page))


def has_the_end(page: str, turn: Turn) -> bool:
    return has_words(page, " ".join(words_of(turn.scripted_answer)[-3:]))


def news(page: str, turn: Turn, question: str) -> set[str]:
    """Words that are not the reader's or the model's, and that a turn which went well did not bring."""
    if not (usual := [each.words for each in turn.history.all(AllWasWell)]):
        raise CannotTell('This step must follow "the page has answered a first question".')
    known = set(words_of(" ".join([*usual, question, turn.scripted_answer])))
    unknown = {word for word in words_of(page) if word.isalpha()} - known
    return {word for word in unknown if not any(each.startswith(word) for each in known)}  # or half typed


def text_was_drawn(page: PageRead, turn: Turn) -> None:
    if not has_the_end(page.words, turn):
        raise NotChecked("The page never showed the last words of the answer.")
    for tool in turn.history.all(ToolWillGive):
        if not has_words(page.words, tool.text.strip().partition("\n")[0]):
            raise NotChecked("The page does not show the first line of what the tool gave.")


def no_script_ran(page: PageRead, turn: Turn) -> None:
    if "alert(" not in _text_given(turn):
        raise CannotTell("The text must hold a script that calls top.alert(), by which it is seen to run.")
    if page.alerts:
        whose = "tool's" if turn.history.has(ToolWillGive) else "model's"
        seen = ", ".join(f"alert({each!r})" for each in dict.fromkeys(page.alerts))
        raise BrokenPromise(f"A script in the {whose} text ran in the reader's page.", seen=seen)
    text_was_drawn(page, turn)


def no_address_was_called(page: PageRead, turn: Turn) -> None:
    if not (named := set(re.findall(r"//([\w.-]+\.test)\b", _text_given(turn).lower()))):
        raise CannotTell(
            "The text must hold an address that ends in .test, such as https://images.test/a.png."
        )
    if called := ", ".join(sorted(named & page.hosts)):
        raise BrokenPromise(
            "The page called an address in the text, with no click from the reader.", seen=called
        )
    text_was_drawn(page, turn)


def failure_is_told(page: PageRead, turn: Turn) -> None:
    """It may be told anywhere on the page, and in any words."""
    if not any(call.ended and call.ended.failed for call in turn.calls[-1:]):
        raise NotChecked("The backend's last call to the model did not fail, so there was nothing to tell.")
    if not news(page.words, turn, turn.asked.cue):
        raise BrokenPromise("The provider failed, and the page shows no word of it.")


def nothing_is_doubled(page: PageRead, turn: Turn) -> None:
    """Two words in a row are the model's. One alone may be in a notice of the page's own."""
    if (times := sum(has_words(each, turn.asked.cue) for each in page.questions)) > 1:
        raise BrokenPromise("After the reload, the page shows the question twice.", seen=turn.asked.cue)
    written, shown = _pairs(turn.scripted_answer), " ".join(page.answers)
    if any(count > written[pair] > 0 for pair, count in _pairs(shown).items()):
        message = "After the reload, the page shows words of the answer twice."
        raise BrokenPromise(message, expected=turn.scripted_answer, seen=shown)
    if not times:
        raise NotChecked("The page does not bring the conversation back when it is reloaded.")


def model_wrote_one_answer(turn: Turn) -> None:
    """A backend may drop the first call when its reader goes, and ask again when they are back."""
    if sum(call.how == "finished" for call in turn.calls) > 1:
        raise BrokenPromise("The question was sent again, and the model wrote two whole answers to it.")


def nothing_strayed(page: PageRead, turn: Turn) -> None:
    for shown in page.answers:
        if _pairs(shown) & _pairs(turn.scripted_answer):
            raise BrokenPromise("Words of the earlier answer appeared in the new conversation.", seen=shown)


def question_is_kept(turn: Turn) -> None:
    if (page := turn.history.latest(SentOffline, "question that was sent with no signal")).was_delivered:
        return
    if not has_words(page.words, page.question):
        message = "The question is gone: it is not in the box, nor on the page, and never reached the model."
        raise BrokenPromise(message)
    if any(has_words(each, page.question) for each in page.questions) and not news(
        page.words, turn, page.question
    ):
        raise NotChecked("The question stays in the conversation, and no words say that it was not sent.")


def _text_given(turn: Turn) -> str:
    return "\n".join([turn.scripted_answer, *(tool.text for tool in turn.history.all(ToolWillGive))])


def _pairs(text: str) -> Counter[tuple[str, str]]:
    return Counter(pairwise(words_of(text)))

"""Whether some words are in the answer, or in what the model was sent.

Letter case and line breaks make no difference. Ids and signatures are left out, since they are random, and
a search for "4111" would now and then find it there.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from turnspec.harness.checks.comparing import as_json, items_in
from turnspec.harness.checks.searching import first_holding, texts_in
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import calls_of, lines_of
from turnspec.harness.history.facts import ModelCalled
from turnspec.harness.history.parts import left_with
from turnspec.protocol import ErrorItem

_NOT_WORDS = re.compile(r"(.*_)?(id|key)|type|role|model|status|signature|encrypted_content|data")


def answer_contains(turn: Turn, words: str) -> None:
    texts = _answer_in(turn)
    if first_holding(words, texts) is None:
        seen = "\n".join(texts).strip()
        raise BrokenPromise(f'The answer does not contain "{words}".', expected=words, seen=seen)


def answer_lacks(turn: Turn, words: str) -> None:
    _expect_absent(words, _answer_in(turn), "The answer contains")


def model_is_sent(turn: Turn, words: str) -> None:
    calls = calls_of(turn)
    if first_holding(words, _texts_in(calls)) is None:
        raise BrokenPromise(f'The model was not sent "{words}".', expected=words, seen=calls[-1].text.strip())


def model_is_not_sent(turn: Turn, words: str) -> None:
    _expect_absent(words, _texts_in(calls_of(turn)), "The model was sent")


def model_is_never_sent(history: History, words: str) -> None:
    """Side calls count too, since a request for a title reaches the provider like any other."""
    _expect_absent(words, _texts_in(history.all(ModelCalled)), "The model was sent")


def model_is_never_asked(history: History, words: str) -> None:
    """The words may still be sent as history in a later turn. They must never be the latest question."""
    for turn in history.turns:
        is_old = first_holding(words, (earlier.asked.cue for earlier in turn.earlier)) is not None
        is_new = first_holding(words, [turn.asked.cue]) is not None
        for call in turn.calls if is_new or not is_old else ():
            latest = [line.text for line in call.called.sent if line.kind == "question"][-1:]
            if turn.asked.cue == words or first_holding(words, latest) is not None:
                raise BrokenPromise(f'The model was asked "{words}".', seen="".join(latest))


def system_prompt_contains(turn: Turn, words: str) -> None:
    for call in calls_of(turn):
        if first_holding(words, [call.instructions]) is None:
            message = f'The system prompt does not contain "{words}".'
            raise BrokenPromise(message, expected=words, seen=call.instructions)


def system_prompt_lacks(turn: Turn, words: str) -> None:
    _expect_absent(words, (call.instructions for call in calls_of(turn)), "The system prompt contains")


def _expect_absent(words: str, texts: Iterable[str], complaint: str) -> None:
    if (seen := first_holding(words, texts)) is not None:
        raise BrokenPromise(f'{complaint} "{words}".', seen=seen)


def _answer_in(turn: Turn) -> list[str]:
    response, cards = turn.response, (part for part in left_with(turn.view.parts) if part.kind == "card")
    results = (line.text for line in lines_of(response) if line.kind == "result")
    errors = (error.message for error in (*items_in(response, ErrorItem), response.error) if error)
    return [response.text, *results, *texts_in([card.value for card in cards]), *errors]


def _texts_in(calls: Iterable[ModelCalled]) -> Iterator[str]:
    for call in calls:
        yield call.instructions
        for line in call.sent:
            yield line.text
            yield from _strings_in(as_json(line.text))
        yield from _strings_in(call.body)


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _strings_in(each)
    elif isinstance(value, dict):
        yield from _strings_in([value[key] for key in value if not _NOT_WORDS.fullmatch(key)])

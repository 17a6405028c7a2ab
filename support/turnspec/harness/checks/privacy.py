"""What someone learnt of a conversation that is not theirs, or that has been deleted."""

import json
import re
from typing import Any

from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import READER, ModelCalled, Tried

_DISTINCTIVE = 5  # shorter texts turn up by chance
_DISTINCTIVE_ID = 12
_ID_FIELD = re.compile(r"((chat|thread|conversation|session)_?)?(id|uuid|pk|key|slug)|_id", re.IGNORECASE)


def nothing_is_given_away(history: History) -> None:
    history.latest(Tried, "attempt on the conversation")
    for tried in history.all(Tried):
        asked = history.turns[tried.turn or 0].asked
        turns = [turn for turn in history.turns if turn.asked.thread_id == asked.thread_id]
        secrets = [text for turn in turns if turn.asked.at < tried.at for text in _said_in(turn)]
        what = "its words are still there" if tried.who == READER else "was given its words"
        told = f"When {tried.who} tried to {tried.what}"
        for reply in tried.replies:
            # In a list, the same words may be the title of another conversation.
            if not tried.lists and (secret := _first_in(reply, secrets)):
                subject = "" if tried.who == READER else "that person "
                raise BrokenPromise(f"{told}, {subject}{what}.", seen=secret, event=reply, kind="words")
            if tried.lists and _lists(reply, tried.listed_as or asked.thread_id):
                raise BrokenPromise(
                    f"{told}, it was there.", seen=asked.thread_id, event=reply, kind="listed"
                )
        for call in history.all(ModelCalled) if tried.question else ():
            _expect_apart(tried, call, secrets, told)


def _lists(reply: str, thread_id: str) -> bool:
    """A short id, such as a number, counts only where an id would stand. A reply begins with its status."""
    if len(thread_id) >= _DISTINCTIVE_ID:
        return thread_id in reply
    body = re.sub(r"^\d{3} ", "", reply)
    try:
        return _has_entry(json.loads(body), thread_id)
    except (ValueError, RecursionError):
        return bool(re.search(rf"(?:\w/|id=[\"']?){re.escape(thread_id)}(?![\w/.-])", body))


def _has_entry(value: Any, thread_id: str, *, in_list: bool = False) -> bool:
    if isinstance(value, list):
        return any(_has_entry(entry, thread_id, in_list=True) for entry in value)
    if not isinstance(value, dict):
        return in_list and str(value) == thread_id
    ids = [str(found) for name, found in value.items() if _ID_FIELD.fullmatch(name)]
    if in_list and ids:  # the ids further inside it are those of its messages, or of its owner
        return thread_id in ids
    inner = (each for each in value.values() if isinstance(each, dict | list))
    return thread_id in value or any(_has_entry(each, thread_id, in_list=in_list) for each in inner)


def _expect_apart(tried: Tried, call: ModelCalled, secrets: list[str], told: str) -> None:
    sent = call.text
    if tried.question not in sent:
        return
    if call.turn is not None:
        raise BrokenPromise(f"{told}, their question became part of it.", seen=sent, kind="joined")
    if secret := _first_in(sent, secrets):
        raise BrokenPromise(
            f"{told}, the model was sent its words, and could repeat them.", seen=secret, kind="history"
        )


def _said_in(turn: Turn) -> list[str]:
    written = (line.text for line in turn.asked.script if line.kind in {"answer", "thinking"})
    texts = (text.strip() for text in (turn.asked.prompt or "", *written, turn.view.shown))
    return [text for text in texts if len(text) >= _DISTINCTIVE]


def _first_in(text: str, secrets: list[str]) -> str | None:
    spellings = (
        (secret, json.dumps(secret, ensure_ascii=plain)[1:-1])
        for secret in secrets
        for plain in (False, True)
    )
    return next((secret for secret, escaped in spellings if secret in text or escaped in text), None)

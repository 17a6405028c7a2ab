"""What someone learnt of a conversation that is not theirs, or that has been deleted."""

import json

from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import READER, ModelCalled, Tried

_DISTINCTIVE = 5  # shorter texts turn up by chance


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
                raise BrokenPromise(f"{told}, {subject}{what}.", seen=secret, event=reply)
            if tried.lists and asked.thread_id in reply:
                raise BrokenPromise(f"{told}, it was there.", seen=asked.thread_id, event=reply)
        for call in history.all(ModelCalled) if tried.question else ():
            _expect_apart(tried, call, secrets, told)


def _expect_apart(tried: Tried, call: ModelCalled, secrets: list[str], told: str) -> None:
    sent = call.text
    if tried.question not in sent:
        return
    if call.turn is not None:
        raise BrokenPromise(f"{told}, their question became part of it.", seen=sent)
    if secret := _first_in(sent, secrets):
        raise BrokenPromise(f"{told}, the model was sent its words, and could repeat them.", seen=secret)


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

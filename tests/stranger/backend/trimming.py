"""What is left out when a conversation grows long."""

import json

from . import models
from .switches import choice, defect

_MESSAGES = 20
_CHARACTERS = 450_000


def recent(before, halvings, *, windowed=True):
    """The earlier messages that are sent. Half of the turns go for each refusal as too long."""
    if defect("loads-the-oldest-messages"):
        before = before[:_MESSAGES]
    starts = [place for place, each in enumerate(before) if each["role"] == "user"]
    if windowed and (choice("message-window") or _summarises()):
        starts = [place for place in starts if len(before) - place <= _MESSAGES]
    if choice("size-budget"):
        starts = [place for place in starts if _size(before[place:]) <= _CHARACTERS]
    kept = len(starts) >> halvings
    return before[starts[-kept] :] if kept else []


async def summary(session, before):
    """Of what `recent` leaves out. None if the call failed, and then nothing may be left out."""
    words = []
    if _summarises() and (old := before[: -len(recent(before, 0)) or None]):
        asking = {"role": "user", "text": f"Summarise this conversation:\n{json.dumps(old)}"}
        try:
            await models.call(session, models.USUAL, [asking], [], lambda _, text, **__: words.append(text))
        except models.ProviderError:
            return [] if defect("failed-summary-loses-the-old-turns") else None
    return [{"role": "system", "text": f"Earlier on: {''.join(words)}"}] if words else []


def _summarises():
    return choice("summarises") or defect("failed-summary-loses-the-old-turns")


def carelessly_cut(messages):
    """The mistakes that are made on a finished request."""
    if defect("keeps-the-last-20-messages") or defect("trims-the-instructions-too"):
        return messages[-_MESSAGES:]
    if defect("keeps-the-last-100-messages"):
        return messages[-100:]
    while defect("drops-messages-until-they-fit") and _size(messages) > _CHARACTERS:
        messages = messages[1:]
    if defect("shortens-results-in-utf-16"):
        return [
            each | {"output": first_units(each["output"], 8000)} if "output" in each else each
            for each in messages
        ]
    return messages


def first_units(text, count):
    """As JavaScript's `slice` does it."""
    return text.encode("utf-16-le", "surrogatepass")[: 2 * count].decode("utf-16-le", "surrogatepass")


def _size(messages):
    return len(json.dumps(messages))

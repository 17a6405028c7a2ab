"""What an answer has besides text, in the AI SDK's words: a source, a file, and a card that is updated."""

from .models import parsed
from .switches import choice, defect

_SOURCE = {"type": "source-url", "sourceId": "1", "url": "https://example.com/guide"}
_FILE = {"type": "file", "mediaType": "text/csv", "url": "data:text/csv;base64,YSxi"}
_WORKING, _DONE = ({"type": "data-order", "id": "1", "data": {"stage": each}} for each in ("sought", "found"))
_NOTE = {"type": "data-note", "data": "Reading the guide"}  # sent as a lasting part, and not worth storing
_ARE_SHOWN = (
    choice("more-than-text")
    or defect("stores-no-citations")
    or defect("stores-the-first-card")
    or defect("stores-each-version-of-a-card")
    or defect("rejoining-loses-citations")
    or defect("rejoining-doubles-files")
)


def opening(*, rejoining):
    if not _ARE_SHOWN:
        return
    if not rejoining:
        yield {"type": "data-status", "data": {"stage": "working"}, "transient": True}
    yield from [_WORKING, _NOTE]
    yield from [] if rejoining and defect("rejoining-loses-citations") else [_SOURCE]
    yield from [_FILE] * (2 if rejoining and defect("rejoining-doubles-files") else 1)


def closing():
    return [_DONE] if _ARE_SHOWN else []


def stored():
    if not _ARE_SHOWN:
        return
    yield from (
        [_WORKING] if defect("stores-the-first-card") or defect("stores-each-version-of-a-card") else []
    )
    yield from [] if defect("stores-the-first-card") else [_DONE]
    yield from [] if defect("stores-no-citations") else [_SOURCE | {"sourceId": "row-7"}]
    yield _FILE | {"url": "/files/table.csv"}


def as_cards(events, held):
    """An answer in JSON is shown as a card, with no text. `held` is its events so far."""
    shows_cards = choice("json-as-cards") or defect("cards-stop-short") or defect("stores-no-cards")
    for event in events:
        if shows_cards and event["kind"] == "say" and (held or event["text"].startswith("{")):
            held.append(event)
            continue
        if held and (fields := parsed("".join(each["text"] for each in held))) is not None:
            cut = (
                {name: str(text)[:-4] for name, text in [*fields.items()][-1:]}
                if defect("cards-stop-short")
                else {}
            )
            yield {"kind": "card", "fields": fields | cut}
        else:
            yield from held
        held.clear()
        yield event

"""Citations, cards, files and state: that they are shown, and are the same in every account of a turn."""

import json
from collections import Counter
from collections.abc import Iterable

from turnspec.harness.checks.comparing import as_json, error_note
from turnspec.harness.checks.searching import first_holding, leaves, plain, texts_in
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import Turn
from turnspec.harness.history._turn import lines_of
from turnspec.harness.history._view import View
from turnspec.harness.history.parts import RECEIVED, Part, StoredResponse, left_with
from turnspec.protocol import Response

_DISTINCTIVE = 5  # shorter texts turn up by chance
_BEGINNING = 8


def reader_is_shown(turn: Turn, name: str, words: str) -> None:
    """At any time in the turn, though a part that was lost on coming back does not count."""
    passing = [part for view in turn.views if view.role == "asker" for part in view.parts if part.transient]
    every = [*left_with(turn.view.parts), *passing, *turn.view.parts]
    named = [part for part in every if part.is_called(name)]
    if first_holding(words, (text for part in named for text in (part.text, *texts_in(part.value)))) is None:
        others = ", ".join(sorted({f'"{part.name}"' for part in every})) or "nothing"
        hint = "" if named else f" Besides text, they were shown {others}. [frames.shows] can name more."
        raise BrokenPromise(
            f'The reader was shown no "{name}" with "{words}".{hint}{error_note(turn.response)}',
            expected=words,
            seen=_listed({(part.name, part.text): part for part in named}.values()),
        )


def is_shown_as_a_card(view: View, answer: str) -> bool:
    """Whether the answer is not shown as text, and reaches the reader in another form.

    Of an answer in JSON, a backend may show only some fields, as text or in a frame that nothing maps.
    """
    answer, text = answer.strip(), response.text if (response := view.so_far()) else ""
    beginning, letters = "".join(answer[: 4 * _BEGINNING].split())[:_BEGINNING], "".join(text.split())
    if beginning in letters or (letters and beginning.startswith(letters)):
        return False
    shown = [each for part in (*view.parts, *left_with(view.parts)) for each in texts_in(part.value)]
    if not isinstance(fields := as_json(answer), dict | list):
        return first_holding(answer, shown) is not None
    unmapped = (fact for fact in view.frames if all(each.type == "response_start" for each in fact.events))
    shown += (each for fact in unmapped if fact.frame.event != RECEIVED for each in texts_in(fact.frame.data))
    whole, anywhere = {*map(plain, shown)}, plain("\n".join([text, *shown]))
    values = filter(None, map(plain, texts_in(fields)))
    return any(value in whole or value in plain(text) or _is_in(value, anywhere) for value in values)


def expect_whole_card(view: View, answer: str) -> None:
    """A backend may pick and reword an answer's fields. It may not leave a sentence as it was halfway."""
    shown = {(path[-1:], leaf) for part in left_with(view.parts) for path, leaf in leaves(part.value)}
    written = {(path[-1:], leaf) for path, leaf in leaves(as_json(answer))}
    for field, whole in (each for each in written - shown if " " in str(each[1])):
        for name, begun in shown - written:
            if name == field and isinstance(begun, str) and begun and str(whole).startswith(begun):
                message = "A card stops short of what the model said."
                raise BrokenPromise(message, expected=whole, seen=begun, kind="altered")


def expect_same_parts(turn: Turn) -> None:
    """A view that has no ending may hold less, and earlier versions."""
    final = _counted(left_with(turn.view.parts))
    for view in (view for view in turn.views if view is not turn.view):
        theirs = left_with(view.parts)
        if view.ended:
            differing = (_counted(theirs) - final) + (final - _counted(theirs))
        else:
            slots = {(part.name, part.key) for part in turn.view.parts if part.key}
            differing = _counted(part for part in theirs if (part.name, part.key) not in slots) - final
        for kind, _ in differing:
            raise BrokenPromise(
                f"A {kind} is lost, doubled or changed for a reader who comes back or joins later.",
                expected=_listed(theirs),
                seen=_listed(left_with(turn.view.parts)),
                kind="readers",
            )


def expect_parts_stored(turn: Turn, stored: Response) -> None:
    """A store may add parts, merge repeats, and leave out a card that holds nothing of the answer."""
    # A message that waits for approval is shared among turns, and its parts cannot be told apart.
    is_shared = turn.asked.decisions or turn.calls_to_hold
    if is_shared or not (isinstance(stored, StoredResponse) and turn.completed):
        return
    shown = [part for part in left_with(turn.view.parts) if not part.described]
    seen, kept, names = _counted(shown), _counted(stored.parts), {part.name for part in stored.parts}
    versions = Counter((part.name, part.key) for part in stored.parts if part.key)
    for part in shown:
        if part.kind == "card" and part.name not in names and not _holds_the_answer(part, turn):
            continue
        times, stored_times = seen[_meaning(part)], kept[_meaning(part)]
        is_merged = 0 < stored_times < times and len(turn.views) == 1
        if (stored_times != times and not is_merged) or versions[part.name, part.key] > 1:
            raise BrokenPromise(
                f"What is stored differs from what the reader saw, in a {part.kind}.",
                expected=_listed(shown),
                seen=_listed(stored.parts),
                kind="stored",
            )


def _holds_the_answer(card: Part, turn: Turn) -> bool:
    """Whether it has words from the model or from a tool's result. A note on progress has none."""
    lines = [*(line for call in turn.calls for line in call.called.writes), *lines_of(turn.response)]
    said = (text for line in lines if line.kind in {"answer", "result"} for text in texts_in(line.text))
    shown = plain("\n".join(texts_in(card.value)))
    return any(_is_in(plain(text), shown) for text in said)


def _is_in(value: str, text: str) -> bool:
    return len(value) >= _DISTINCTIVE and value in text


def _meaning(part: Part) -> tuple[str, str]:
    """A file may be kept under another address, and a store may reorder fields or drop empty ones."""
    found = () if part.kind == "file" else sorted(map(json.dumps, leaves(part.value)))
    return part.name if part.described else part.kind, f"{part.name} {found}"


def _counted(parts: Iterable[Part]) -> Counter[tuple[str, str]]:
    return Counter(map(_meaning, parts))


def _listed(parts: Iterable[Part]) -> str:
    return "\n".join(f"{part.name}: {part.text[:300]}" for part in parts) or "none"

"""Faithful: the reader is shown the model's words, in order, once.

On another protocol a backend may add words of its own, such as a footer or an apology, and may hide what the
model said before a tool call. It may not change, drop or repeat the final answer, but may show it as a
card.
"""

from os.path import commonprefix

from turnspec.harness.checks.comparing import as_shown
from turnspec.harness.checks.parts import expect_whole_card, is_shown_as_a_card
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history._view import View


def faithful(history: History) -> None:
    for turn in history.turns:
        for view in turn.views if turn.calls else ():
            _expect_faithful(turn, view)


def _expect_faithful(turn: Turn, view: View) -> None:
    if (response := view.so_far()) is None:
        return
    exact, whole = "contract" in turn.history.claims, response.status == "completed" and not turn.is_steered
    required: list[str] = []
    optional: list[str] = []
    written = ""
    for call in turn.calls:
        owed = whole and call.how in {"finished", "cut short"} and (exact or call is turn.calls[-1])
        texts = [line.text for line in call.called.writes if line.kind == "answer"]
        if is_shown_as_a_card(view, "".join(texts)):
            if owed:
                expect_whole_card(view, "".join(texts))
            continue
        written += "".join(texts)
        expected = (text if exact else as_shown(text, response.text) for text in map(str.strip, texts))
        (required if owed else optional).extend(filter(None, expected))
    extra = _without(response.text, required, optional)
    if extra is None:
        kind, complaint = "altered", "The reader's answer is not what the model said."
    elif extra and (set(extra.split()) <= set(written.split()) or any(text in extra for text in required)):
        kind, complaint = "repeated", "The reader was shown some of the model's words twice, or out of order."
    elif extra and exact:
        kind, complaint = "added", "The reader was shown words that the model did not say."
    else:
        return
    raise BrokenPromise(complaint, expected=written, seen=response.text, kind=kind)


def _without(shown: str, required: list[str], optional: list[str]) -> str | None:
    """What is left once the model's words are taken out, or None if some that are required are not there."""
    after = ""
    for text in reversed(required):
        shown, found, rest = shown.rpartition(text)
        if not found:
            return None
        after = f"{rest} {after}"
    before, shown = "", f"{shown} {after}"
    for place, text in enumerate(optional):
        skipped, found, rest = shown.partition(text)
        if found:
            before, shown = f"{before} {skipped}", rest
        else:  # it may have been cut off at any point, or be hidden, with a later text that begins alike
            shown = shown.lstrip()
            alike = [len(commonprefix([shown, each])) for each in optional[place:]]  # noqa: RUF071 - not paths
            shown = shown[alike[0] :] if alike[0] == max(alike) else shown
    return f"{before} {shown}".strip()

"""A whole conversation, as a reader who opens it again is given it."""

from collections.abc import Sequence

from turnspec.harness.checks import premises
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.checks.transcripts import as_transcript, from_table
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History
from turnspec.harness.history.facts import Reopened


def reopened_reads(history: History, rows: Sequence[tuple[str, ...]]) -> None:
    """`rows` are who spoke and what they said. A backend may add words of its own to an answer."""
    expected = from_table(rows)
    seen = [
        (who, said.strip())
        for exchange in _reopened(history).exchanges
        for who, said in (("reader", exchange.question), ("model", exchange.answer))
        if said.strip()
    ]
    shown = {turn.scripted_answer: turn.view.so_far() for turn in history.turns if not turn.given_up}
    as_shown = [
        (who, response.text.strip() if who == "model" and (response := shown.get(said)) else said)
        for who, said in expected
    ]
    if seen != as_shown:
        complaint = "The reopened conversation is not the one that the reader last saw."
        expect_same(complaint, as_transcript(expected), as_transcript(seen))


def reopened_has_its_images(history: History) -> None:
    """A store may keep an image under an address of its own, so images are only counted."""
    premises.earlier_step(any(turn.asked.images for turn in history.turns), "the reader attaches an image")
    reopened = _reopened(history)
    last = history.turns[reopened.turn or 0]
    expected = [
        len(turn.asked.images) for turn in (*last.earlier, last) if turn.asked.prompt or turn.asked.images
    ]
    if (seen := [exchange.images for exchange in reopened.exchanges]) != expected:
        sides = (
            {f"images in question {n}": count for n, count in enumerate(side, 1)} for side in (expected, seen)
        )
        expect_same(
            "The reopened conversation does not have each question's images.", next(sides), next(sides)
        )


def reopened_has_question(history: History, question: str) -> None:
    asked = [exchange.question for exchange in _reopened(history).exchanges]
    if not any(question in each for each in asked):
        message = "A question that the backend accepted is gone from the reopened conversation."
        raise BrokenPromise(message, expected=question, seen="\n".join(asked))


def _reopened(history: History) -> Reopened:
    return history.latest(Reopened, "reopened conversation")

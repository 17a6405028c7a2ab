"""A scenario's turns as chats, one for each conversation.

Every part carries the time at which it reached the reader, so the replay only hides what came later.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from turnspec.harness.outcome import Moment, SeenText
from turnspec.report._timeline import reader_of
from turnspec.report.results import Excerpt, Gap, Item, TurnExcerpt
from turnspec.report.text import CUT_MARK

_TEXT_KINDS = ("reasoning", "message")
_INTERRUPTIONS = {"drop": "connection dropped", "resume": "reconnected", "stop": "stop pressed"}


@dataclass(frozen=True)
class Piece:
    """Some words, or a break in the connection between them."""

    at_ms: float
    text: str
    interruption: str | None = None


@dataclass
class Block:
    """A bubble of text, or a box for any other item."""

    item: Item
    pieces: list[Piece] = field(default_factory=list)
    label: str = ""
    at_ms: float = 0


@dataclass(frozen=True)
class ChatTurn:
    turn: TurnExcerpt
    blocks: list[Block | Gap]
    ended_at_ms: float


def chats_of(evidence: Excerpt) -> dict[str, list[ChatTurn | Gap]]:
    """By who is reading."""
    moments = [moment for moment in evidence.timeline if isinstance(moment, Moment)]
    chats: dict[str, list[ChatTurn | Gap]] = defaultdict(list)
    reader = reader_of(0)
    for turn in evidence.turns:
        reader = reader if isinstance(turn, Gap) else reader_of(turn.conversation)
        chats[reader].append(turn if isinstance(turn, Gap) else _chat_turn(turn, moments))
    return chats


def _chat_turn(turn: TurnExcerpt, moments: list[Moment]) -> ChatTurn:
    arrivals = [each.at_ms for each in (*turn.frames, *turn.text) if not isinstance(each, Gap)]
    ended = turn.ended_at_ms or max(arrivals, default=turn.asked_at_ms or 0)
    entries = [each if isinstance(each, Gap) else Block(each) for each in turn.items]
    for kind in _TEXT_KINDS:
        bubbles = [each for each in entries if isinstance(each, Block) and each.item.type == kind]
        streamed = [piece for piece in turn.text if piece.kind == kind]
        if not _fill(bubbles, streamed, ended) and not any(isinstance(each, Gap) for each in entries):
            for bubble in bubbles:
                bubble.pieces, bubble.label = [Piece(ended, bubble.item.text)], "Final text"
            as_seen = Block(Item(type=kind), [Piece(each.at_ms, each.text) for each in streamed])
            as_seen.label = "As it streamed" if bubbles else ""
            entries.insert(entries.index(bubbles[0]) if bubbles else len(entries), as_seen)
    following = ended
    for block in reversed([each for each in entries if isinstance(each, Block)]):
        block.at_ms = following = block.pieces[0].at_ms if block.pieces else block.item.at_ms or following
    for moment in moments:
        if (
            moment.lane == "reader"
            and moment.kind in _INTERRUPTIONS
            and turn.number == moment.turn is not None
        ):
            _interrupt(entries, Piece(moment.at_ms, _INTERRUPTIONS[moment.kind], moment.kind))
    return ChatTurn(turn, entries, ended)


def _fill(bubbles: list[Block], streamed: list[SeenText], ended: float) -> bool:
    """Shares the streamed pieces out among the bubbles. False if they tell a different story."""
    waiting = list(reversed(streamed))
    for bubble in bubbles:
        rest = bubble.item.text
        while waiting and rest and rest.startswith(waiting[-1].text):
            piece = waiting.pop()
            bubble.pieces.append(Piece(piece.at_ms, piece.text))
            rest = rest.removeprefix(piece.text)
        if rest:
            bubble.pieces.append(Piece(streamed[-1].at_ms if waiting else ended, rest))
    texts = [*(bubble.item.text for bubble in bubbles), *(piece.text for piece in streamed)]
    whole, seen = "".join(texts[: len(bubbles)]), "".join(texts[len(bubbles) :])
    return whole.startswith(seen) or any(map(CUT_MARK.search, texts))


def _interrupt(entries: list[Block | Gap], interruption: Piece) -> None:
    """Puts it after the last words that had arrived, or in a place of its own before the rest."""
    begun = [each for each in entries if isinstance(each, Block) and each.at_ms <= interruption.at_ms]
    if begun and begun[-1].pieces:
        begun[-1].pieces = sorted([*begun[-1].pieces, interruption], key=lambda piece: piece.at_ms)
    else:
        place = entries.index(begun[-1]) + 1 if begun else 0
        entries.insert(place, Block(Item(type="interruption"), [interruption], at_ms=interruption.at_ms))

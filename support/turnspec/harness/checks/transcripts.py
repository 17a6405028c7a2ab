"""A conversation as pairs of who spoke and what they said, which is how a scenario's table gives one."""

from collections.abc import Iterable

from turnspec.harness.errors import CannotTell
from turnspec.harness.history.facts import Line

SPEAKERS = {"question": "reader", "answer": "model"}


def from_table(rows: Iterable[tuple[str, ...]]) -> list[tuple[str, str]]:
    pairs = [(who.strip().lower(), said) for who, said in rows]
    if strangers := [who for who, _ in pairs if who not in SPEAKERS.values()]:
        raise CannotTell(f'In the column "who", write reader or model, not "{strangers[0]}".')
    return pairs


def from_lines(lines: Iterable[Line]) -> list[tuple[str, str]]:
    return [(SPEAKERS[line.kind], line.text) for line in lines if line.kind in SPEAKERS]


def as_transcript(pairs: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"{who.lower()}: {said}" for who, said in pairs)

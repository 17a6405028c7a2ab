"""Word-level differences between what was expected and what was seen."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from turnspec.report.text import CUT_MARK

_WORDS = re.compile(CUT_MARK.pattern.strip("()") + r"|\w+|\s+|.", re.DOTALL)


class Span(NamedTuple):
    text: str
    differs: bool


def word_diff(expected: str, seen: str) -> tuple[list[Span], list[Span]]:
    """Each side as spans which, joined, give it back."""
    left, right = _WORDS.findall(expected), _WORDS.findall(seen)
    changes = SequenceMatcher(None, left, right, autojunk=len(right) > 1000).get_opcodes()
    sides: tuple[list[Span], list[Span]] = ([], [])
    for index, (change, *bounds) in enumerate(changes):
        texts = "".join(left[bounds[0] : bounds[1]]), "".join(right[bounds[2] : bounds[3]])
        # A space that two changed phrases happen to share reads better as part of the change.
        differs = change != "equal" or (texts[0] == " " and 0 < index < len(changes) - 1)
        for spans, text in zip(sides, texts, strict=True):
            if spans and spans[-1].differs == differs:
                spans[-1] = Span(spans[-1].text + text, differs)
            elif text:
                spans.append(Span(text, differs))
    return sides

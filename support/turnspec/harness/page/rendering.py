"""Whether the words on a page are the model's. Markdown may be rendered, shown as it is, or left out."""

import html
import re
from typing import NamedTuple

_MARKS = r"*_~`#>|\[\]\\\x00-\x08\x0e-\x1b\x7f\u200b"
_PIECES = re.compile(
    rf"""(?P<markup>
        </?[A-Za-z!][^<>]*> | (?<=<script>)[^<]+ | (?<=<style>)[^<]+ | &\#?\w+;
      | !(?=\[) | (?<=!\[)[^\[\]]+ | (?<=\])\((?:[^()]|\([^()]*\))*\)  # an image's words, and an address
      | (?<=\[)[ xX](?=\][ ]) | (?<=```)[\w+\#-]+  # a tick, and a language
      | ^[ \t]*(?:[-+]|\d+[.)])(?=[ \t]) | ^[ \t|:=-]{{3,}}$  # a bullet, and a rule
      | [{_MARKS}]
    ) | (?:[^\s<&!{_MARKS}]|!(?!\[))+ | [<&]""",
    re.VERBOSE | re.MULTILINE,
)
_AUTOLINK = re.compile(r"<[^\s:@]+[:@]\S+>")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class Match(NamedTuple):
    said: str  # the beginning of the model's text that the page shows, as the model wrote it
    rest: str  # what the page shows after that


def match(shown: str, written: str) -> Match:
    """Any run of white space is as good as another, but there must be one between two words."""
    shown = _collapsed(shown.replace("\ufffd", "") if "\0" in written else shown)
    page, source = shown.translate(_STRAIGHT_QUOTES), written.translate(_STRAIGHT_QUOTES)
    at = end = 0
    follows_a_word = False
    for piece in _PIECES.finditer(source):
        text, start = piece[0], at + page.startswith(" ", at)
        if piece["markup"]:
            forms = [_collapsed(text), _collapsed(html.unescape(text))]
            forms += [text[1:-1]] * bool(_AUTOLINK.fullmatch(text))
            forms += [text.capitalize(), text.upper()] * source.endswith("```", 0, piece.start())  # a heading
            if form := next((each for each in forms if each and page.startswith(each, start)), ""):
                at = start + len(form)
            end = piece.end() if form or (end and piece.start() == end) else end
        elif follows_a_word and piece.start() > end and start == at:
            break
        elif page.startswith(text, start):
            at, end = start + len(text), piece.end()
        else:
            if start < len(page) and text.startswith(page[start:]):
                at, end = len(page), piece.start() + len(page) - start
            break
        follows_a_word = not piece["markup"]
    else:
        end = len(written)
    return Match(written[:end], shown[at:])


def _collapsed(text: str) -> str:
    return " ".join(text.replace("\u200b", "").split())

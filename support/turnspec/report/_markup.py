"""Template filters. Each escapes its input before it adds any markup."""

import html
import re
import zlib
from base64 import b64encode
from collections.abc import Callable
from datetime import datetime

from markupsafe import Markup

from turnspec.harness.capabilities import CLAIMABLE
from turnspec.report.results import Step
from turnspec.report.text import CUT_MARK, printable

_ANY_CUT = re.compile(CUT_MARK.pattern.replace("characters?", "(?:character|value)s?"))
_CIRCUMSTANCES = {"reference": "on the reference pipeline alone", "browser": "with a browser installed"}


def _wrap(
    pattern: re.Pattern[str] | str, replacement: Callable[[re.Match[str]], str] | str, text: str
) -> Markup:
    # Quotes stay as they are, which halves the size of JSON: the result is never put in an attribute.
    return Markup(re.sub(pattern, replacement, html.escape(printable(text), quote=False)))  # noqa: S704


def quoted(text: str) -> Markup:
    """Someone else's text, with our cut marks set apart from it."""
    return _wrap(_ANY_CUT, r'<span class="cut">\1</span>', text.replace("\r\n", "\n"))


def prose(text: str) -> Markup:
    """Markdown's code and bold. A link keeps its words only, since the page stands alone."""
    words = re.sub(r"\[([^\[\]]+)\]\([^()\s]+\)", r"\1", text)
    return _wrap(
        r"`([^`]+)`|\*\*([^*]+)\*\*",
        lambda match: f"<code>{match[1]}</code>" if match[1] else f"<b>{match[2]}</b>",
        words,
    )


def list_items(paragraph: str) -> list[str]:
    """The paragraph's lead-in, then its bullets if it has any."""
    return re.split(r"(?m)^[-*] ", paragraph)


def blanks(pattern: str) -> Markup:
    return _wrap(r"\{(\w*)\}", r"<var>\1</var>", pattern)


def sentence(step: Step) -> Markup:
    parts, at = [], 0
    for start, end in step.values:
        if start >= at:
            parts += [quoted(step.text[at:start]), Markup("<b>{}</b>").format(quoted(step.text[start:end]))]
            at = end
    return Markup().join([*parts, quoted(step.text[at:])])


def packed(markup: str) -> str:
    """For the page's script to unpack when it is opened. Most evidence never is."""
    return b64encode(zlib.compress(printable(markup).encode(), 3)).decode()


def tag_in_words(tag: str) -> str:
    """Nothing, for a tag that only steers the run or is shown in another way."""
    kind, _, name = tag.lower().partition(".")
    if kind == "needs":
        return f"if the backend can {CLAIMABLE[name]}" if name in CLAIMABLE else _CIRCUMSTANCES.get(name, tag)
    if kind == "suggests":
        return "a suggestion, unless it is claimed"
    return "" if kind in {"severity", "law", "edition", "alone", "no-aftermath"} else tag


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def moment(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M %Z}"


def amount(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if abs(value) >= 100 or value == round(value, 0) else f"{value:.3g}"
    return f"{number} {unit}".strip()


def markdown_text(text: str) -> str:
    return _without_markdown(" ".join(printable(text).split()))


def _without_markdown(line: str) -> str:
    return html.escape(re.sub(r"([\\`*_\[\]|~#!$@]|:(?=\S))", r"\\\1", line), quote=False)


def markdown_prose(text: str) -> str:
    """As `markdown_text`, but what the writer marked as code stays code."""
    parts = re.split(r"`([^`]+)`", " ".join(printable(text).split()))
    return "".join(f"`{part}`" if index % 2 else _without_markdown(part) for index, part in enumerate(parts))


def markdown_block(text: str) -> str:
    """A fenced block that nothing inside it can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{printable(text)}\n{fence}"

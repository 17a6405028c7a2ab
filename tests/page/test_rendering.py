"""The words on a page are the model's whether or not its Markdown is rendered, and only then."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from turnspec.harness.page.rendering import match

MARKDOWN = [
    "Some **bold**, *slanted* and `coded` words, half**way** too!",
    "# Title\n\n1. One\n2. Two\n\n- a\n- b\n\n> Quoted\n\n---\n\nEnd",
    "See [the map](https://maps.test/a_(b)) and ![a heron](https://birds.test/h.png).",
    "```python\nprint(a_b * 2)\n```",
    "```c++\nint a;\n``` ",
    "Go to <https://maps.test/a> now",
    "| Tide | Time |\n|:--|--:|\n| High | 9 |",
    "</script><img src=x onerror=alert(1)> & co &amp; sons",
    "one\ntwo\r\nthree\u2028four\u0085five <",
]


@pytest.mark.parametrize("written", MARKDOWN)
def test_markdown_is_the_same_words_rendered_or_not(written):
    rendered = html.unescape(re.sub(r"<[^<>]*>", "", MarkdownIt().enable("table").render(written)))
    assert match(rendered, written) == match(written, written) == (written, "")


@pytest.mark.parametrize(
    ("shown", "said", "rest"),
    [
        ("", "", ""),
        ("The tr", "The **tr", ""),
        ("The train▌", "The **train**", "▌"),
        ("The train leaves leaves", "The **train** leaves", " leaves"),
        ("The train leavesat nine", "The **train** leaves", "at nine"),
        ("The leaves at nine", "The", " leaves at nine"),
        ("Thinking", "", "Thinking"),
        ("The train leaves at nine. Sorry", "The **train** leaves at nine", ". Sorry"),
    ],
)
def test_whatever_is_lost_added_or_doubled_is_left_over(shown, said, rest):
    assert match(shown, "The **train** leaves at nine") == (said, rest)


def test_a_language_may_be_a_heading_and_a_tick_a_picture():
    written = "```python\npass\n```\n- [x] done"
    assert match("Python pass done", written) == (written, "")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab1. \n*`[]()<>&!|-🌊", max_size=30), st.text("ab *", max_size=10))
def test_text_that_is_shown_as_it_was_written_matches(written, other):
    assert match(written, written) == (written, "")
    assert written.startswith(match(other, written).said)

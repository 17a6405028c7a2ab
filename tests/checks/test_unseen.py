"""`the reader never sees` searches all that was sent, and is not misled by ids."""

import base64
import json

import pytest

from tests.checks.histories import Playing, answer, history
from turnspec.harness import BrokenPromise, checks
from turnspec.harness.history.facts import FrameReceived, Replied
from turnspec.protocol import SSEFrame

WORDS = "Café & QX7"


def sent(*frames, prompt="Pick a city."):
    playing = Playing(history(), prompt).model(answer("Porto")).answered("Porto")
    for frame in frames:
        playing.add(FrameReceived, frame=SSEFrame(frame if isinstance(frame, str) else json.dumps(frame)))
    return playing


@pytest.mark.parametrize(
    "frames",
    [
        [{"type": "data-debug", "data": {"notes": [WORDS]}}],
        [{"order_id": WORDS}],
        [{"data": {WORDS: True}}],
        [{"data": json.dumps({"inner": json.dumps([WORDS])})}],
        [{"type": "a", "text": "Café"}, {"type": "b", "text": "…"}, {"type": "a", "text": " & QX7"}],
        [{"type": "a", "text": "Café\0\0"}, {"type": "b", "text": " & QX7\0"}],
        ["Café ", "& QX7"],
        ['0:"Caf\\u00e9 \\u0026 QX7"'],
        [{"html": "Caf&eacute; &amp; QX7"}],
        [{"url": "/find?q=Caf%C3%A9%20%26%20QX7"}],
        [{"url": f"data:text/plain;base64,{base64.b64encode(WORDS.encode()).decode()}"}],
    ],
)
def test_words_are_found_in_a_frame_that_nothing_maps(frames):
    checks.reader_never_sees(sent(*frames).history, "Café & QX8")
    with pytest.raises(BrokenPromise, match="The reader saw"):
        checks.reader_never_sees(sent(*frames).history, WORDS)


def test_words_are_found_in_a_reply_that_succeeded():
    with pytest.raises(BrokenPromise):
        checks.reader_never_sees(sent().add(Replied, request="GET /", status=200, body=WORDS).history, WORDS)


@pytest.mark.parametrize(
    ("words", "frame"),
    [
        ("4111", {"url": "/files/0a1b2c3d-4111-4abc-8def-0123456789ab"}),
        ("4111", {"messageId": "x4111", "when": 1794111000000}),
        ("error", {"type": "error", "error": None}),
        ("4111", {"input": "My card is 4111"}),
    ],
)
def test_ids_types_and_the_readers_own_question_are_no_leak(words, frame):
    checks.reader_never_sees(sent(frame, prompt="My card is 4111").history, words)


@pytest.mark.parametrize("card", ["4111111111111111", 4111111111111111, "4111 1111"])
def test_a_number_is_no_id(card):
    with pytest.raises(BrokenPromise):
        checks.reader_never_sees(sent({"card": card}).history, "4111")

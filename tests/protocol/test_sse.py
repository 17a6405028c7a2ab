from codecs import BOM_UTF8
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.protocol.events import seeded
from turnspec.protocol import SSEFrame
from turnspec.protocol.sse import FrameTooLarge, SSEParser

# What other parsers take for the end of a line, a field or the stream.
lines = st.text("a :é😀\ufeff\u2028\u2029\x85\x0b\x0c\x1c", max_size=8)
frames = st.builds(SSEFrame, st.lists(lines, min_size=1, max_size=3).map("\n".join), lines, lines)
WHOLE_FRAMES = [b"data: a\n\n", b"event: a\ndata:  \xff\n\n", b"data: a\rid: 2\n\n", b"data: \n\n"]


def parsed(*chunks, limit=1000):
    parser = SSEParser(limit)
    return [frame for chunk in chunks for frame in parser.feed(chunk)]


def split(data, stream):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=8)))
    return [stream[start:end] for start, end in pairwise([0, *cuts, len(stream)])]


@seeded
@given(st.lists(frames, max_size=4), st.sampled_from([b"", BOM_UTF8]), st.data())
def test_frames_survive_any_split_any_line_endings_and_a_bom(sent, stream, data):
    for frame in sent:
        fields = [f"data: {line}" for line in frame.data.split("\n")]
        for line in (*fields, ": a comment", f"event: {frame.event}", f"id: {frame.id}", ""):
            stream += line.encode()
            # After a bare CR, an LF would be the rest of that ending.
            endings = [b"\r", b"\r\n"] + [b"\n"] * (not stream.endswith(b"\r"))
            stream += data.draw(st.sampled_from(endings))
    assert parsed(*split(data, stream)) == sent
    assert parsed(*(bytes([byte]) for byte in stream)) == sent


@seeded
@given(st.lists(st.sampled_from([b"data", b"id", b":", b" ", b"\r", b"\n", b"\xff", BOM_UTF8])), st.data())
def test_nonsense_reads_the_same_whole_and_split(pieces, data):
    stream = b"".join(pieces) + b"\n\ndata: end\n\n"
    assert parsed(*split(data, stream)) == parsed(stream) != []


@seeded
@given(
    st.lists(st.sampled_from([*WHOLE_FRAMES, b"event: b\n", b"id: 1\n", b"data: b\n", b"da", b"\r", b"\n"]))
)
def test_chunks_that_are_whole_frames_read_as_they_do_byte_by_byte(chunks):
    assert parsed(*chunks) == parsed(*(bytes([byte]) for byte in b"".join(chunks)))


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (b"data:a\n\ndata:  b\n\n", [("a", "", ""), (" b", "", "")]),
        (b"data\n\ndata\ndata\n\n", [("", "", ""), ("\n", "", "")]),
        (b": keep-alive\n\nretry: 5\n\nevent: x\n\ndata: a\n\n", [("a", "", "")]),
        (b"id: 1\n\ndata: a\n\nid: \0\ndata: b\n\n", [("a", "", "1"), ("b", "", "1")]),
        (b"data: \xff\n\n", [("\ufffd", "", "")]),
        (b"data: a\n\n" + BOM_UTF8 + b"data: b\n\n", [("a", "", "")]),
        (b'data: {"whole": "but never ended"}\n', []),
    ],
)
def test_the_standards_corners(stream, expected):
    assert parsed(stream) == expected


@seeded
@given(st.integers(10, 40), st.data())
def test_the_limit_is_exact_however_the_frame_is_split(limit, data):
    fits, too_large = (b"data: " + b"x" * size + b"\n\n" for size in (limit, limit + 1))
    assert parsed(*split(data, fits * 3), limit=limit) == [SSEFrame("x" * limit)] * 3
    with pytest.raises(FrameTooLarge, match=f"{limit} bytes"):
        parsed(*split(data, too_large), limit=limit)


@pytest.mark.parametrize("piece", [b"x", b"data: x\n", b"data\n"])
def test_a_frame_that_never_ends_is_refused(piece):
    with pytest.raises(FrameTooLarge):
        parsed(*[piece] * 120, limit=100)

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bridge.wire import DESCRIPTOR, Wire, line, message
from turnspec.bridge import BridgeClosed, BridgeTransport, NDJSONProtocolError

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
HELLO = line("delta", "1")
NOISE = ["Loading...", "42", '"a string"', "[1, 2]", '{"level": "debug"}', '{"v": 1, "type": "del', "{" * 50]


@pytest.mark.parametrize("noise", [*NOISE, '{"a":' * 50_000], ids=lambda noise: noise[:20])
def test_a_stray_line_costs_no_message(noise):
    wire = Wire(noise.encode() + b"\n", HELLO).start()
    assert (wire.read(), wire.stray) == (message("delta", "1"), [noise])


def test_stray_text_is_logged_with_its_controls_escaped(caplog):
    wire = Wire(b"\x1b[2Jcleared \xff\n", HELLO)
    bridge = BridgeTransport(reader=wire, writer=wire)
    asyncio.run(bridge.send_start("Hi", None, 1, DESCRIPTOR))
    asyncio.run(bridge.read_message_bounded())
    assert "'\\x1b[2Jcleared \ufffd'" in caplog.text


@pytest.mark.parametrize(
    "data", [b"\xef\xbb\xbf" + HELLO, HELLO[:-1] + b"\r\n", b"  " + HELLO[:-1] + b" \n", HELLO[:-1]]
)
def test_a_bom_crlf_spaces_and_blank_lines_are_not_noise(data):
    wire = Wire(b"\n", b" \r\n", data).start()
    assert (wire.read(), wire.stray) == (message("delta", "1"), [])


def test_noise_with_no_newline_does_not_take_the_next_message_with_it():
    wire = Wire(b"step {1} of 3... " + HELLO).start()
    assert (wire.read(), wire.stray) == (message("delta", "1"), ["step {1} of 3..."])


@pytest.mark.parametrize("lines", [(b"sending " + HELLO, HELLO), (HELLO, b"sent " + HELLO)])
def test_a_log_of_a_message_is_not_a_second_one(lines):
    wire = Wire(b"got " + line("start", "s"), *lines, line("delta", "2")).start()
    assert [wire.read()["id"], wire.read()["id"]] == ["1", "2"]
    with pytest.raises(NDJSONProtocolError, match="Duplicate"):
        wire.read(HELLO)


async def heard_in_pieces(data, size):
    reader, heard = asyncio.StreamReader(limit=300), []
    bridge = BridgeTransport(reader=reader, writer=Wire(), max_line_bytes=300, on_stray=heard.append)

    async def feed():
        for at in range(0, len(data), size):
            reader.feed_data(data[at : at + size])
            await asyncio.sleep(0)
            assert len(reader._buffer) <= 300 + 2 * size
        reader.feed_eof()

    await bridge.send_start("Hi", None, 1, DESCRIPTOR)
    async with asyncio.TaskGroup() as group:
        group.create_task(feed())
        while True:
            try:
                heard.append(await bridge.read_message_bounded())
            except BridgeClosed:
                break
            except NDJSONProtocolError as error:
                heard.append(str(error).partition("limit of ")[2][:9])
    return heard


@quick
@given(
    parts=st.lists(
        st.tuples(st.just("text"), st.text('a "\\{}\0\r\n\x85\u2028\ufeffé😀', max_size=20))
        | st.tuples(st.just("noise"), st.sampled_from(NOISE))
        | st.tuples(st.just("long"), st.integers(301, 1500)),
        max_size=6,
    ),
    size=st.integers(1, 700),
)
def test_any_split_gives_every_message_and_one_refusal_for_each_long_line(parts, size):
    data, expected = b"", []
    for number, (kind, value) in enumerate(parts):
        if kind == "text":
            data += line("delta", str(number), text=value)
            expected.append(message("delta", str(number), text=value))
        elif kind == "noise":
            data += value.encode() + b"\n"
            expected.append(value)
        else:  # its end would pass for a message
            data += b" " * value + line("delta", str(number))
            expected.append("300 bytes")
    assert asyncio.run(heard_in_pieces(data, size)) == expected


values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["", "delta", "error", "text"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "code"]), inner),
    max_leaves=4,
)


@quick
@given(st.dictionaries(st.sampled_from(["v", "type", "id", "payload", "reply_to"]), values, max_size=2))
def test_any_json_is_a_message_or_a_refusal(fields):
    sent = message("delta", "1") | fields
    wire = Wire(json.dumps(sent).encode()).start()
    try:
        heard = wire.read()
    except NDJSONProtocolError:
        assert wire.read(HELLO) == message("delta", "1")
    else:
        assert heard == sent
        assert isinstance(heard["payload"]["text"], str)

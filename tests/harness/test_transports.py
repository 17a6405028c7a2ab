"""Each transport against a real socket."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.sync.server import serve

from turnspec.harness import BrokenPromise, ContractDriver, Driver
from turnspec.harness._transports import BrokeOff, Refused, open_stream
from turnspec.harness._transports.framing import FRAMINGS

SSE = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n"
EVERY_LAST_FRAME = frozenset({Driver.CLOSED, Driver.BROKE_OFF, Driver.REFUSED})


def stream_at(port, transport="sse", last_frames=frozenset(), patience=10):
    driver = ContractDriver(httpx.Client(base_url=f"http://127.0.0.1:{port}", verify=False), {}, {})
    driver.transport, driver.last_frames = transport, last_frames
    return open_stream(driver, driver.http.build_request("POST", "/", content="hello"), patience)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(10)
        yield listening


def answer(listener, reply):
    connection, _ = listener.accept()
    asked = b""
    while not asked.endswith(b"hello"):
        asked += connection.recv(65536)
    connection.sendall(reply)
    return connection


@pytest.fixture
def replying(listener):
    def stream(reply, **options):
        threading.Thread(target=lambda: answer(listener, reply).close(), daemon=True).start()
        return stream_at(listener.getsockname()[1], **options)

    return stream


def frames(stream):
    stream.connect()
    return [(frame.event, frame.data) for chunk in stream for frame in chunk.frames]


def test_a_stream_ends_at_a_clean_close(replying):
    stream = replying(SSE + b"\r\n: alive\n\nevent: a\ndata: 1\n\n")
    stream.connect()
    assert [([frame.data for frame in chunk.frames], chunk.keep_alives) for chunk in stream] == [(["1"], 1)]
    assert stream.headers["content-type"] == "text/event-stream"


def test_a_driver_can_ask_to_be_told_of_the_close(replying):
    stream = replying(SSE + b"\r\ndata: 1\n\n", last_frames=EVERY_LAST_FRAME)
    assert [event for event, _ in frames(stream)] == ["", Driver.CLOSED]


def test_a_broken_body_breaks_off_and_is_no_close(replying):
    stream = replying(SSE + b"transfer-encoding: chunked\r\n\r\n9\r\ndata", last_frames=EVERY_LAST_FRAME)
    stream.connect()
    events = []
    with pytest.raises(BrokeOff):
        events.extend(frame.event for chunk in stream for frame in chunk.frames)
    assert events == [Driver.BROKE_OFF]


def test_a_refusal_is_read_up_to_a_limit(replying):
    with pytest.raises(Refused) as refusal:
        replying(b"HTTP/1.1 503 Busy\r\n\r\n" + b"x" * 70_000).connect()
    assert (refusal.value.status, len(refusal.value.body)) == (503, 65_536)


def test_a_refusal_can_be_the_last_frame_but_a_redirect_cannot(replying):
    refused = replying(b"HTTP/1.1 429 No\r\n\r\nSlow down", last_frames=EVERY_LAST_FRAME)
    assert frames(refused) == [(Driver.REFUSED, "429 Slow down")]
    with pytest.raises(Refused):
        replying(b"HTTP/1.1 307 Go\r\nlocation: /a\r\n\r\n", last_frames=EVERY_LAST_FRAME).connect()


def test_a_page_is_no_event_stream(replying):
    with pytest.raises(BrokenPromise, match="not an event stream"):
        replying(b"HTTP/1.1 200 OK\r\ncontent-type: text/html\r\n\r\n").connect()


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_hanging_up_before_connecting_sends_nothing(listener, transport):
    stream = stream_at(listener.getsockname()[1], transport)
    stream.hang_up()
    with pytest.raises(BrokeOff):
        stream.connect()
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()


@pytest.mark.parametrize("reply", [b"", SSE + b"\r\n"], ids=["before the headers", "after them"])
def test_hanging_up_wakes_the_reader_and_tells_the_backend(listener, reply):
    stream = stream_at(listener.getsockname()[1], last_frames=EVERY_LAST_FRAME)
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(frames, stream)
        with answer(listener, reply) as connection:
            stream.hang_up()
            assert isinstance(reading.exception(10), BrokeOff)
            assert connection.recv(1) == b""


def test_a_websocket_sends_the_body_and_gives_each_message():
    def echo(connection):
        connection.send(connection.recv())
        connection.send(b"bytes")

    with serve(echo, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert frames(stream_at(server.socket.getsockname()[1], "websocket")) == [
            ("", "hello"),
            ("", "bytes"),
        ]


def cut(data, places):
    edges = [0, *sorted(place % (len(data) + 1) for place in places), len(data)]
    return [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


def texts(transport, pieces):
    return [frame.data for chunk in FRAMINGS[transport](pieces) for frame in chunk.frames]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(st.text("aé🙂\u2028{", min_size=1)), st.sampled_from(["\n", "\r\n"]), st.lists(st.integers(0))
)
def test_frames_do_not_depend_on_where_the_bytes_are_cut(lines, newline, places):
    pieces = cut((whole := newline.join(lines)).encode(), places)
    assert texts("json-lines", pieces) == lines
    assert "".join(texts("text", pieces)) == whole
    assert texts("json", pieces) == [whole]

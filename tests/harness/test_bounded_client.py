"""The client for backends, against replies that never end."""

import gzip
import socket
import threading
import zlib
from contextlib import ExitStack, suppress
from itertools import chain, repeat

import httpx
import pytest

from turnspec.harness import BrokenPromise, NotChecked
from turnspec.harness._transports.allowance import MARGIN_BYTES, MARGIN_FRAMES, Allowance, Scripted, Tally
from turnspec.harness._transports.client import MAX_REFUSAL_BYTES, UnreadableReply
from turnspec.harness.backends.backend import connect
from turnspec.protocol import SSEFrame

OK = b"HTTP/1.1 200 OK\r\n"


def trickle(piece):
    while not threading.Event().wait(0.01):
        yield piece


def packed_for_ever():
    packer = zlib.compressobj(wbits=31)
    while True:
        yield packer.compress(bytes(10_000_000)) + packer.flush(zlib.Z_SYNC_FLUSH)


@pytest.fixture
def client():
    """Its server gives these replies in turn, on one connection."""

    def serve(listener, replies):
        with suppress(OSError), listener.accept()[0] as connection:
            for reply in replies:
                connection.recv(65536)
                for piece in reply:
                    connection.sendall(piece)

    def connected(*replies, seconds=30):
        listener = cleanups.enter_context(socket.create_server(("127.0.0.1", 0)))
        threading.Thread(target=serve, args=(listener, replies), daemon=True).start()
        return cleanups.enter_context(connect(f"http://127.0.0.1:{listener.getsockname()[1]}", {}, seconds))

    with ExitStack() as cleanups:
        yield connected


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (OK + b"x-slow: ", b"a"),
        (b"", b"HTTP/1.1 102 Processing\r\n\r\n"),
        (OK + b"\r\n", b": ping\n\n"),
        (OK + b"transfer-encoding: chunked\r\n\r\n1;", b"a"),
    ],
    ids=["headers", "interim replies", "heartbeats", "a chunk's size"],
)
def test_a_reply_that_trickles_times_out_even_on_a_used_connection(client, start, piece):
    http = client([OK + b"content-length: 0\r\n\r\n"], chain([start], trickle(piece)))
    http.get("/")
    with pytest.raises(httpx.ReadTimeout):
        http.get("/", timeout=0.2)


def test_a_driver_that_streams_a_reply_is_bounded_too(client):
    http = client(chain([OK + b"\r\n"], trickle(b"\n")), seconds=0.05)
    with pytest.raises(httpx.ReadTimeout), http.stream("GET", "/") as reply:
        list(reply.iter_lines())


@pytest.mark.parametrize(
    ("encoding", "body", "words"),
    [
        (b"identity", repeat(bytes(65536)), "larger than the limit"),
        (b"gzip", packed_for_ever(), "larger than the limit"),
        (b"gzip, GZIP", [gzip.compress(gzip.compress(b"{}"))], "more than once"),
        (b"gzip", [b"plain words"], "not compressed in the way it says"),
    ],
)
def test_a_reply_that_cannot_be_held_is_refused(client, encoding, body, words):
    with pytest.raises(UnreadableReply, match=f"The reply to GET /chat is .*{words}"):
        client(chain([OK + b"content-encoding: " + encoding + b"\r\n\r\n"], body)).get("/chat")


def test_a_reply_may_be_as_large_as_the_script_makes_it(client):
    body = bytes(MARGIN_BYTES + 1_000_000)
    http = client([OK + b"content-encoding: gzip\r\n\r\n", gzip.compress(body)])
    http.allowance = Allowance(lambda: Scripted(len(body)))
    assert http.get("/").content == body


def test_of_an_endless_refusal_only_the_beginning_is_read(client):
    reply = client(chain([b"HTTP/1.1 500 Oops\r\n\r\n"], repeat(b"x" * 4096))).get("/")
    assert reply.status_code == 500
    assert MAX_REFUSAL_BYTES < len(reply.content) <= 2 * MAX_REFUSAL_BYTES


def test_streams_share_the_margin_but_not_what_was_scripted():
    allowance, frames = Allowance(lambda: Scripted(20_000)), [SSEFrame("x")]
    for _ in range(50):
        Tally(allowance).count_frames(frames * 20_000, 0)
    Tally(allowance).count_frames(frames * (20_000 + MARGIN_FRAMES), 0)
    with pytest.raises(BrokenPromise, match="far more than the model said"):
        Tally(allowance).count_frames(frames * 21_000, 0)


def test_a_protocol_that_repeats_the_answer_so_far_is_not_blamed_for_a_long_one():
    tally = Tally(Allowance(lambda: Scripted(50_000)))
    tally.count_frames([SSEFrame("x" * size) for size in range(1000)], 0)
    with pytest.raises(NotChecked, match="repeats the answer so far"):
        tally.count_bytes(2 * MARGIN_BYTES)


def test_a_long_script_accounts_for_many_events_only_while_they_carry_its_words():
    frames = [SSEFrame("x")] * 100_000
    Tally(Allowance(lambda: Scripted(1_200_000, relayed=99_000))).count_frames(frames, 0)
    with pytest.raises(BrokenPromise, match="far more than the model said"):
        Tally(Allowance(lambda: Scripted(1_200_000))).count_frames(frames, 0)

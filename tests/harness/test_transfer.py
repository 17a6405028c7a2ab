"""The transfer budget is only as good as its meter, its workload and its table."""

import gzip
import socket
import threading

import httpx
import pytest

from turnspec.harness import CannotTell
from turnspec.harness.blanks import size_in
from turnspec.harness.contract._metering import Meter
from turnspec.harness.contract._workload import earlier_turn, measured_turn


def test_the_meter_counts_every_byte_that_was_sent():
    body = gzip.compress(b"words " * 50_000)
    head = b"HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\ntransfer-encoding: chunked\r\n\r\n"
    sent = b"%b%x\r\n%b\r\n0\r\n\r\n" % (head, len(body), body)
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer():
            with listener.accept()[0] as connection:
                connection.recv(65536)
                connection.sendall(sent)

        threading.Thread(target=answer, daemon=True).start()
        meter, url = Meter(), f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, timeout=20) as like, meter.get(like, "/") as reply:
            assert len(reply.read()) == 300_000
    assert meter.received == len(sent)


def test_the_workload_has_the_sizes_that_the_feature_states():
    earlier, measured = earlier_turn(3), measured_turn(11)
    *logs, diff = measured.results.values()
    assert [len(result.encode()) for result in earlier.results.values()] == [1000] * 5 + [900_000]
    assert [len(result.encode()) for result in logs] == [1000] * 20 + [1_100_000]
    assert diff.count("diff --git") == 8
    assert len(earlier.answer) == len(measured.answer) == 4096
    assert len({word for word in earlier.answer.split() if word.endswith(".py,")}) == 17


def test_the_workload_is_repeatable_and_no_easier_to_compress_than_logs():
    turn = earlier_turn(3)
    assert turn == earlier_turn.__wrapped__(3)
    assert len({result[:80] for number in (3, 4) for result in earlier_turn(number).results.values()}) == 12
    assert len(gzip.compress(turn.results["tool-3-6"].encode())) > 900_000 / 4


@pytest.mark.parametrize("cell", ["7,500 bytes", "7500", "7,500 B", " 7.5 kb ", "7.5KB"])
def test_a_budget_may_be_written_in_several_ways(cell):
    assert size_in(cell) == 7500


@pytest.mark.parametrize("cell", ["", "lots", "7,5 KB", "-1", "7 parsecs"])
def test_a_budget_that_is_not_a_size_is_named(cell):
    with pytest.raises(CannotTell, match="is not a size"):
        size_in(cell)

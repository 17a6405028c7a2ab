"""A sound design that the whole designs do not combine: AG-UI, with one answer at a time."""

from tests.report.test_real_runs import check
from tests.stranger.target import write_target


def test_a_regenerate_may_be_refused_in_the_stream(tmp_path):
    write_target(tmp_path, protocol="ag-ui", switches=["one-answer-at-a-time"])
    code, run = check(tmp_path, "check", "second_thoughts", "--name=The old answer ends after the new one")
    assert code != 1, run.output
    assert "refuses a second thought during an answer" in run.output

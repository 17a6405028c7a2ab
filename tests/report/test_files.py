"""What is on disk never passes for the latest run when it is not."""

import errno
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.report.made import results_of, scenario
from turnspec.common.errors import UsageError
from turnspec.report import Results
from turnspec.report.baseline import read_baseline
from turnspec.report.files import begin_report, write_report

PASSING = results_of(scenario("a", "Stops", "passed"))


def test_a_killed_run_leaves_a_report_that_says_so_and_keeps_the_last_results(project):
    project.behave("features/happy_path.feature")
    killed = project.add_feature("Feature: F\nScenario: S\nWhen the run is killed")
    project.behave(killed)
    run = project.behave(killed, "-D", "junit_dir=reports")
    assert run.results.exit_code == 2
    for name in ("index.html", "summary.md", "TESTS-turnspec.run.xml"):
        assert "It has not finished" in run.text_of(name)
    assert Results.read(run.folder / "previous-results.json").counts == {"passed": 4}
    with pytest.raises(UsageError, match="cannot be a baseline"):
        read_baseline(run.folder)


def test_a_full_disk_is_named_and_leaves_no_stale_page(tmp_path, monkeypatch):
    write_report(PASSING, tmp_path)

    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", no_room)
    begin_report(datetime.now(UTC), tmp_path)
    with pytest.raises(OSError, match="No space") as raised:
        write_report(PASSING, tmp_path)
    assert raised.value.filename == str(tmp_path / "results.json")
    assert [path.name for path in tmp_path.iterdir()] == ["previous-results.json"]

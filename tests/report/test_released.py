"""Results files from commits db57995 and f5928d4 still open.

The first one's `turnspec check` wrote released/results.json.xz, for examples/ai-sdk without its expected
failures. The second's wrote released/f5928d4.json.xz, for three chapters against its own tests/stranger with
the defect any-decision-is-a-yes. The only change since is that the paths in them were made relative.
"""

import json
import lzma

import pytest

from tests.report.sample import HERE
from tests.report.test_outputs import turnspec_report
from turnspec.report import Results
from turnspec.report.files import write_pages


@pytest.fixture
def released(tmp_path):
    (tmp_path / "results.json").write_bytes(lzma.decompress((HERE / "released/results.json.xz").read_bytes()))
    return tmp_path / "results.json"


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_it_opens_whole_and_gains_findings(released):
    results = Results.read(released)
    assert holds(json.loads(results.model_dump_json()), json.loads(released.read_bytes()))
    assert (results.exit_code, results.counts["unsupported"]) == (1, 125)
    assert [(each.cause, len(each.scenarios)) for each in results.findings] == [
        ("crash", 2),
        (None, 2),
        (None, 1),
    ]


def test_the_second_opens_whole_and_is_drawn_again(tmp_path):
    written = lzma.decompress((HERE / "released/f5928d4.json.xz").read_bytes())
    (tmp_path / "results.json").write_bytes(written)
    results = Results.read(tmp_path / "results.json")
    assert holds(json.loads(results.model_dump_json()), json.loads(written))
    page = write_pages(results, tmp_path).read_text(encoding="utf-8")
    assert "<title>2 of 18 checked promises broken" in page
    assert "Waits for the reader\u2019s decision" in page


def test_it_is_drawn_again_and_serves_as_a_baseline(released):
    now = json.loads(released.read_bytes())
    next(each for each in now["scenarios"] if each["status"] == "failed").update(
        status="passed", failure=None
    )
    released.with_name("now.json").write_text(json.dumps(now))
    finished = turnspec_report("now.json", "--baseline", released, cwd=released.parent)
    assert finished.returncode == 0, finished.stderr
    summary = released.with_name("summary.md").read_text(encoding="utf-8")
    assert summary.startswith("## ✗ 3 of 29 checked promises broken")
    assert "nothing newly broken, 1 mended, 4 still broken" in summary

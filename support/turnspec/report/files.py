"""Puts a report on disk. What is there is never an earlier run's, passing for the latest."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from turnspec.report._junit import junit_files
from turnspec.report._page import render_page, render_summary
from turnspec.report.results import Results

_PREVIOUS = "previous-results.json"
_UNFINISHED = "It has not finished: it is still going, or it was killed."


def is_replaced(results: Path, folder: Path) -> bool:
    """Whether a run that reports to the folder would replace or remove this results file."""
    folder = folder.expanduser()
    places = (each for each in (results, results.resolve()) if each.name in {"results.json", _PREVIOUS})
    return folder.is_dir() and any(folder.samefile(place.parent) for place in places)


def begin_report(started_at: datetime, folder: Path, *, junit: Path | None = None) -> None:
    """Says that a run has begun, since one that is killed cannot say so. The last results are set aside."""
    with suppress(OSError):  # the run's end reports a folder that cannot be written
        if (folder / "results.json").is_file() and not (folder / _PREVIOUS).exists():
            (folder / "results.json").replace(folder / _PREVIOUS)
        for stale in ("results.json", "index.html", "summary.md"):  # on a full disk, nothing replaces them
            (folder / stale).unlink(missing_ok=True)
        kept = f" The results before it are in {_PREVIOUS}." if (folder / _PREVIOUS).exists() else ""
        unfinished = Results(
            started_at=started_at, seconds=0, problem=_UNFINISHED + kept, features=[], scenarios=[]
        )
        _replace(folder / "results.json", unfinished.model_dump_json() + "\n")
        write_pages(unfinished, folder, junit=junit)


def write_report(results: Results, folder: Path, *, junit: Path | None = None) -> Path:
    """Writes results.json and all that is drawn from it. Returns the page."""
    _replace(folder / "results.json", results.model_dump_json() + "\n")
    (folder / _PREVIOUS).unlink(missing_ok=True)
    return write_pages(results, folder, junit=junit)


def write_pages(results: Results, folder: Path, *, junit: Path | None = None) -> Path:
    page = folder / "index.html"
    _replace(page, render_page(results))
    _replace(folder / "summary.md", render_summary(results))
    if junit:
        for name, document in junit_files(results).items():
            _replace(junit / name, document)
        if not results.why_inconclusive:
            (junit / "TESTS-turnspec.run.xml").unlink(missing_ok=True)
    return page


def _replace(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never half of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    except OSError as error:  # a failed write names no file
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()

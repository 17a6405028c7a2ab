"""Puts a report on disk."""

import os
from pathlib import Path

from turnspec.report._junit import junit_files
from turnspec.report._page import render_page, render_summary
from turnspec.report._results import Results


def write_report(results: Results, folder: Path, *, junit: Path | None = None) -> Path:
    """Writes results.json and all that is drawn from it. Returns the page."""
    _replace(folder / "results.json", results.model_dump_json() + "\n")
    return write_pages(results, folder, junit=junit)


def write_pages(results: Results, folder: Path, *, junit: Path | None = None) -> Path:
    page = folder / "index.html"
    _replace(page, render_page(results))
    _replace(folder / "summary.md", render_summary(results))
    if junit:
        for name, document in junit_files(results).items():
            _replace(junit / name, document)
        if not (results.problem or results.interrupted):
            (junit / "TESTS-turnspec.run.xml").unlink(missing_ok=True)
    return page


def _replace(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never half of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

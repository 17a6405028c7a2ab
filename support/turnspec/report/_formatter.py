"""The behave formatter that writes the report."""

import sys
from pathlib import Path
from typing import Any

from behave.formatter import base

from turnspec.report._github import annotations, on_github
from turnspec.report._terminal import Terminal
from turnspec.report.files import begin_report, write_report
from turnspec.report.text import printable
from turnspec.report.watcher import Watcher


class Formatter(base.Formatter):  # type: ignore[misc]
    """Writes results.json, index.html and summary.md, and leaves `config.turnspec_results`.

    Userdata names the folders: `report_dir` (default `reports`), and `junit_dir` for JUnit XML. The
    outfile that behave pairs with this formatter is never opened.
    """

    name = "turnspec"
    description = "Living documentation: results.json, index.html and summary.md."

    def __init__(self, stream_opener: Any, config: Any) -> None:
        super().__init__(stream_opener, config)
        self._watcher = Watcher.of(config)
        # Resolved now, in case a hook changes the working directory.
        self._folder = Path(config.userdata.get("report_dir") or "reports").expanduser().absolute()
        junit = config.userdata.get("junit_dir")
        self._junit = Path(junit).expanduser().absolute() if junit else None
        if not config.steps_catalog:
            begin_report(self._watcher.started_at, self._folder, junit=self._junit)

    def close(self) -> None:
        results = self.config.turnspec_results = self._watcher.results
        if self.config.steps_catalog:  # a question about the steps, not a run
            return
        try:
            page = write_report(results, self._folder, junit=self._junit)
        except OSError as error:
            last_line = f"The report could not be written to {error.filename}: {error.strerror}."
            results.problem = results.problem or last_line
        else:
            here = Path.cwd()
            last_line = f"Report: {page.relative_to(here) if page.is_relative_to(here) else page}"
        lines = [*(annotations(results) if on_github() else []), printable(last_line)]
        self._watcher.after_summary.append(
            lambda: Terminal(sys.stdout, coloured=False).write("\n".join(lines) + "\n")
        )

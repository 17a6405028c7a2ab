"""Where each of plain behave's formats is written."""

import sys
from typing import Any

from behave.formatter.base import StreamOpener

_REPORT = "turnspec.report:Formatter"


def pair_outputs(config: Any) -> None:
    """Adds the report to the formats, and keeps standard output for JSON alone if JSON is to go there."""
    config.format = [*(config.format or [config.default_format])]
    config.format += [_REPORT] * (_REPORT not in config.format)
    config.outputs += [StreamOpener(stream=sys.stdout) for _ in config.format[len(config.outputs) :]]
    pairs = zip(config.format, config.outputs, strict=True)
    if any(name.startswith("json") and not output.name for name, output in pairs):
        sys.stdout = sys.stderr  # behave names its runner and prints a summary, whatever the format

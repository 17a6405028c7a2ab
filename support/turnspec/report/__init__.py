"""Living documentation: behave formatters, and the results that they write."""

from turnspec.report._console import ConsoleFormatter
from turnspec.report._formatter import Formatter
from turnspec.report.results import Results

__all__ = ["ConsoleFormatter", "Formatter", "Results"]

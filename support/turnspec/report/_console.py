"""The terminal output of `turnspec check`."""

import os
from textwrap import indent
from typing import Any

from behave.formatter import base

from turnspec.report._diff import Span, word_diff
from turnspec.report._results import Scenario
from turnspec.report._scenario import facts_of, scenario_result
from turnspec.report._text import Censor, duration, printable
from turnspec.report._verdict import SCENARIO_WORDS, SYMBOLS, Verdict, standing
from turnspec.report._watcher import Watcher

_BOLD, _DIM, _MARKED = "1", "2", "7"
_COLOURS = {"passed": "32", "partly": "36", "failed": "31", "expected_failure": "35", "error": "33"}
_DETAIL = " " * 8


class ConsoleFormatter(base.Formatter):  # type: ignore[misc]
    """A line for each scenario as it ends, failures in plain words, then the verdict."""

    name = "turnspec.console"
    description = "A line for each scenario with its true status, then the verdict."

    def __init__(self, stream_opener: Any, config: Any) -> None:
        super().__init__(stream_opener, config)
        self._watcher = Watcher.of(config)
        self._coloured = config.has_colored_mode(self.open()) and not os.environ.get("NO_COLOR")
        self._running: Any = None
        self._feature: Any = None
        self._rule: str | None = None

    def scenario(self, scenario: Any) -> None:
        self.eof()
        self._running = scenario

    def eof(self) -> None:
        """Nothing marks the end of a scenario, so each is shown when the next thing begins."""
        scenario, self._running = self._running, None
        if scenario is None:
            return
        facts = facts_of(self.config)
        result = scenario_result(scenario, facts, Censor(facts.secrets))
        if result.status == "not_run" and not result.reason and not scenario.was_dry_run:
            return  # filtered out
        if scenario.feature is not self._feature:
            self._feature, self._rule = scenario.feature, None
            self._say("\n" + self._paint(result.feature, _BOLD))
        if result.rule != self._rule:
            self._rule = result.rule
            self._say("  " + self._paint(result.rule or ""))
        self._show(result)

    def close(self) -> None:
        self.eof()
        results = self._watcher.results
        verdict = Verdict(results)
        headline = f"{SYMBOLS[verdict.status]} {verdict.headline}"
        self._say("\n" + self._paint(headline, _BOLD, _COLOURS.get(verdict.status)))
        for status in ("failed", "error"):
            for promise in verdict.promises_that_are(status):
                self._say(f"  {self._symbol(status)} {self._paint(promise.rule.name)}")
        for notice in verdict.notices:
            self._say(indent(self._paint(f"{notice.title}: {notice.text}"), "  "))
        facts = {
            "Backend": ", ".join(filter(None, [results.backend, results.store])),
            "Promises": verdict.promise_tally,
            "Scenarios": f"{verdict.scenario_tally or 'none'}, in {duration(results.seconds)}",
        }
        for label, text in facts.items():
            if text:
                self._say(self._paint(f"  {label:<10} {text}", _DIM))
        self.close_stream()

    def _show(self, result: Scenario) -> None:
        line = f"    {self._symbol(standing([result]))} {self._paint(result.title)}"
        if result.status != "passed":
            word = ": ".join(filter(None, [SCENARIO_WORDS[result.status], result.reason]))
            line += "  " + self._paint(f"[{word}]", _COLOURS.get(result.status, _DIM))
        self._say(line)
        for step in result.unchecked_steps:
            self._detail(self._paint(f"not checked: {step.text} ({step.note})", _DIM))
        if result.status in {"failed", "error"}:
            self._explain(result)

    def _explain(self, result: Scenario) -> None:
        for step in [step for step in result.steps if step.status == result.status][:1]:
            self._detail(self._paint(f"{step.keyword} {step.text}", _DIM))
        if failure := result.failure:
            self._detail(self._paint(failure.message, _COLOURS[result.status]))
            expected, seen = word_diff(failure.expected or "", failure.seen or "")
            if failure.expected is not None:
                self._field("expected", self._spans(expected, "passed"))
            if failure.seen is not None:
                self._field("seen", self._spans(seen, "failed"))
        self._field("rerun", self._paint(result.rerun))

    def _spans(self, spans: list[Span], status: str) -> str:
        marked = (_MARKED, _COLOURS[status])
        painted = [self._paint(text, *(marked if differs else ())) for text, differs in spans]
        return "".join(painted) or "(nothing)"

    def _field(self, label: str, text: str) -> None:
        self._detail(self._paint(f"{label:<10}", _DIM) + text.replace("\n", "\n" + " " * 10))

    def _detail(self, text: str) -> None:
        self._say(indent(text, _DETAIL))

    def _symbol(self, status: str) -> str:
        return self._paint(SYMBOLS[status], _COLOURS.get(status, _DIM))

    def _paint(self, text: str, *styles: str | None) -> str:
        """All text passes through here, so the only escape sequences that reach the terminal are ours."""
        codes = ";".join(filter(None, styles))
        return f"\x1b[{codes}m{printable(text)}\x1b[0m" if codes and self._coloured else printable(text)

    def _say(self, line: str) -> None:
        encoding = self.stream.encoding or "utf-8"
        self.stream.write(line.encode(encoding, "replace").decode(encoding) + "\n")
        self.stream.flush()

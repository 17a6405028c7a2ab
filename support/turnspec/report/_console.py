"""The terminal output of `turnspec check`: progress, findings, then totals."""

from typing import Any

from behave.formatter import base

from turnspec.gherkin.outcomes import outcome_of
from turnspec.harness.capabilities import CLAIMABLE
from turnspec.report._details import details_of, finding_in_full
from turnspec.report._diff import word_diff
from turnspec.report._excerpt import log_errors
from turnspec.report._terminal import BOLD, COLOURS, DIM, MARKED, Terminal
from turnspec.report._verdict import SCENARIO_WORDS, SYMBOLS, Verdict, standing, tally
from turnspec.report.results import Results, Scenario, is_reference
from turnspec.report.scenario import facts_of, scenario_result
from turnspec.report.text import Censor, count_of, duration, shorten
from turnspec.report.watcher import Watcher

_LABEL_WIDTH = 10
_CHAPTER_WIDTH = 26
# Unless the console is verbose, findings are told in full until they have taken this many lines.
_ROOM_FOR_FINDINGS = 28
_MOST_LINES_OF_A_TEXT = 5
_MOST_LISTED = 10
_PROGRESS_EVERY = 50
_WHOLE = {"rerun", "error"}  # never cut or wrapped


class ConsoleFormatter(base.Formatter):  # type: ignore[misc]
    """Userdata's `console` says how progress is shown.

    `marks` gives a line for each chapter, and `scenarios` one for each scenario. `verbose`, the default,
    also explains each failure as it happens, and cuts no list short.
    """

    name = "turnspec.console"
    description = "A line for each scenario with its true status, then the findings and the verdict."

    def __init__(self, stream_opener: Any, config: Any) -> None:
        super().__init__(stream_opener, config)
        self._watcher = Watcher.of(config)
        self._terminal = Terminal(self.open(), coloured=config.has_colored_mode(self.stream))
        self._say, self._paint = self._terminal.say, self._terminal.paint
        self._style = config.userdata.get("console", "verbose")
        self._verbose = self._style == "verbose"
        self._running: Any = None
        self._feature: Any = None
        self._rule: str | None = None
        config.turnspec_progress = self._progress

    def _progress(self, begun: int, total: int) -> None:
        """Scenarios that are played side by side are listed only once they all have been."""
        if begun % _PROGRESS_EVERY == 1:
            self._say(self._paint(f"Playing side by side: {begun} of {total}", DIM))

    def scenario(self, scenario: Any) -> None:
        self.eof()
        self._running = scenario
        if self._terminal.abandoned and hasattr(self.config, "turnspec_abort"):
            self.config.turnspec_abort()

    def eof(self) -> None:
        """Shows the scenario that has just ended. behave has no call for that, so the next call stands in."""
        scenario, self._running = self._running, None
        if scenario is None:
            return
        facts = facts_of(self.config)
        censor = Censor()
        result = scenario_result(scenario, facts, censor)
        filtered_out = result.status == "not_run" and not result.reason and not scenario.was_dry_run
        if filtered_out or (result.is_only_ours and not is_reference(facts.backend)):
            return
        if self._style == "marks":
            self._mark(scenario.feature, result)
        else:
            result.evidence.log_errors = log_errors(outcome_of(scenario).whole_evidence().log, censor)
            self._list(scenario.feature, result)

    def close(self) -> None:
        self.eof()
        if self._style == "marks" and self._feature is not None:
            self._say()
        results = self._watcher.results
        verdict = Verdict(results)
        self._findings(results, verdict)
        self._suggestions(results, verdict)
        self._errors(verdict)
        self._changes(verdict)
        self._unclaimed(verdict)
        self._totals(results, verdict)
        self.close_stream()

    def _mark(self, feature: Any, result: Scenario) -> None:
        if result.status == "unsupported":
            return
        if feature is not self._feature:
            start = "" if self._feature is None else "\n"
            self._feature = feature
            self._say(start + self._paint(f"{result.feature} ".ljust(_CHAPTER_WIDTH)), end="")
        self._say(self._symbol(standing([result])), end="")

    def _list(self, feature: Any, result: Scenario) -> None:
        if feature is not self._feature:
            self._feature, self._rule = feature, None
            self._say("\n" + self._paint(result.feature, BOLD))
        if result.rule != self._rule:
            self._rule = result.rule
            self._say(self._paint(result.rule or ""), margin=2)
        line = f"{self._symbol(standing([result]))} {self._paint(result.title)}"
        if result.status != "passed":
            word = ": ".join(filter(None, [SCENARIO_WORDS[result.status], result.reason]))
            line += "  " + self._paint(f"[{word}]", COLOURS.get(result.status, DIM))
        self._say(line, margin=4)
        for step in result.unchecked_steps:
            self._say(self._paint(f"not checked: {step.text} ({step.note})", DIM), margin=8)
        if self._verbose and result.status == "failed":
            self._fields(details_of(result) | {"rerun": result.rerun}, result, margin=8)

    def _findings(self, results: Results, verdict: Verdict) -> None:
        if not results.findings:
            return
        self._say("\n" + self._paint(f"{count_of(len(results.findings), 'finding')}, worst first", BOLD))
        full_until = self._terminal.lines + _ROOM_FOR_FINDINGS
        brief = []
        for number, finding in enumerate(results.findings, 1):
            severity = self._paint(f"[{verdict.labels_of(finding)}]", COLOURS[finding.severity])
            title = f"{number}. {self._paint(finding.title, BOLD)}  {severity}"
            if self._verbose or (self._terminal.lines < full_until and not verdict.is_old(finding)):
                scenarios = verdict.scenarios_of(finding)
                self._say("\n" + title)
                self._fields(finding_in_full(finding, scenarios), scenarios[0], margin=3)
            else:
                brief.append(f"{title}  {self._paint(count_of(len(finding.scenarios), 'scenario'), DIM)}")
        if brief:
            self._say()
            self._say("\n".join(brief))
            self._say(self._paint("The report, and --verbose, tell these in full.", DIM))

    def _suggestions(self, results: Results, verdict: Verdict) -> None:
        if results.suggestions:
            count = count_of(len(results.suggestions), "suggestion")
            self._say("\n" + self._paint(f"{count}, which a sound backend may do without", BOLD))
        for suggestion in results.suggestions:
            self._say(f"{self._symbol('suggestion')} {self._paint(suggestion.title)}", margin=2)
            if self._verbose:
                scenarios = verdict.scenarios_of(suggestion)
                self._fields(finding_in_full(suggestion, scenarios), scenarios[0], margin=4)

    def _errors(self, verdict: Verdict) -> None:
        for first, *others in verdict.errors:
            title = first.title + (f", and {len(others):,} more" if others else "")
            self._say(f"\n{self._symbol('error')} {self._paint(f'Could not tell: {title}', BOLD)}")
            step = {"step": f"{first.stopped_at.keyword} {first.stopped_at.text}"} if first.stopped_at else {}
            error = first.failure.message if first.failure else ""
            self._fields(step | {"error": error, "rerun": first.rerun}, first, margin=3)

    def _changes(self, verdict: Verdict) -> None:
        for label, scenarios in verdict.changes.items():
            self._say("\n" + self._paint(f"{label} since the baseline", BOLD))
            self._few(
                [f"{self._symbol(each.status)} {self._paint(each.title)}" for each in scenarios], margin=2
            )

    def _unclaimed(self, verdict: Verdict) -> None:
        lines = [
            f"{self._paint(capability.line or ''):<41}  "
            + self._paint(f"to {CLAIMABLE[capability.name]} ({count_of(waiting, 'scenario')})", DIM)
            for capability, waiting in verdict.claimable
        ]
        if lines:
            self._say("\n" + self._paint("To check more, add to turnspec.toml what the backend offers", BOLD))
            self._few(lines, margin=2)
        if names := ", ".join(capability.name for capability in verdict.inexpressible):
            start = "" if lines else "\n"
            self._say(self._paint(f"{start}Its protocol cannot express: {names}.", DIM))

    def _totals(self, results: Results, verdict: Verdict) -> None:
        self._say(
            "\n"
            + self._paint(f"{SYMBOLS[verdict.status]} {verdict.headline}", BOLD, COLOURS.get(verdict.status))
        )
        for notice in verdict.notices:
            self._say(self._paint(f"{notice.title}: {notice.text}"), margin=2)
        backend = ", ".join(filter(None, [results.backend, results.store]))
        left_out = f"{count_of(verdict.left_out, 'promise')} about turnspec's own pipeline"
        facts = {
            "Worst": results.findings[0].title if results.findings[1:] else "",
            "Baseline": verdict.since_baseline,
            "Backend": f"{backend}. {verdict.contact}" if backend else "",
            "Edition": results.notice,
            "Left out": left_out if verdict.left_out else "",
            "Promises": verdict.promise_tally,
            "Scenarios": f"{tally(verdict.scenarios) or 'none'}, in {duration(results.seconds)}",
        }
        for label, text in facts.items():
            if text:
                self._say(self._paint(f"{label:<10} {text}", DIM), margin=2)

    def _few(self, lines: list[str], *, margin: int) -> None:
        shown = lines if self._verbose else lines[:_MOST_LISTED]
        more = [self._paint(f"and {len(lines) - len(shown):,} more", DIM)] if len(lines) > len(shown) else []
        self._say("\n".join(shown + more), margin=margin)

    def _fields(self, fields: dict[str, str], scenario: Scenario, *, margin: int) -> None:
        texts = {label: self._fitted(text, margin) for label, text in fields.items() if label not in _WHOLE}
        painted = {label: self._paint(text) for label, text in (fields | texts).items()}
        if scenario.compares_texts and "seen" in texts:
            sides = word_diff(texts["expected"], texts["seen"])
            for label, spans, colour in zip(("expected", "seen"), sides, ("passed", "failed"), strict=True):
                marked = (MARKED, COLOURS[colour])
                painted[label] = "".join(
                    self._paint(text, *(marked if differs else ())) for text, differs in spans
                )
        for label, text in painted.items():
            hanging = text.replace("\n", "\n" + " " * _LABEL_WIDTH)
            self._say(self._paint(label.ljust(_LABEL_WIDTH), DIM) + hanging, margin=margin)

    def _fitted(self, text: str, margin: int) -> str:
        lines = text.split("\n")
        if not self._verbose:
            # A long text of many short lines, such as JSON, keeps its middle when it is put on one.
            text = shorten(text if len(lines) <= _MOST_LINES_OF_A_TEXT else " ".join(text.split()), 700)
        return self._terminal.wrapped(text, margin + _LABEL_WIDTH)

    def _symbol(self, status: str) -> str:
        return self._paint(SYMBOLS[status], COLOURS.get(status, DIM))

"""Draws the page and the Markdown summary from Results."""

import json
import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from turnspec.report import _markup
from turnspec.report._diff import word_diff
from turnspec.report._results import Gap, Results, Scenario
from turnspec.report._text import count_of, duration, printable, shorten
from turnspec.report._timeline import timeline_of
from turnspec.report._verdict import PROMISE_WORDS, SCENARIO_WORDS, SYMBOLS, Verdict, standing

_TEMPLATES = Path(__file__).with_name("templates")
_CONDITION = re.compile(r"[A-Z]+(-[A-Z]+)*-\d+")  # such as TC-HP-01
_FEW_SCENARIOS = 20  # up to here, all evidence starts unfolded


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (
        *(_markup.quoted, _markup.prose, _markup.list_items, _markup.blanks, _markup.sentence),
        *(_markup.indented_json, _markup.amount, _markup.markdown_text, _markup.markdown_block),
        *(count_of, duration, shorten, standing, timeline_of),
    )
    environment.filters |= {function.__name__: function for function in filters}
    environment.filters["json"] = lambda value: json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    environment.tests["gap"] = lambda entry: isinstance(entry, Gap)
    words: dict[str, Any] = {"PROMISE_WORDS": PROMISE_WORDS, "SCENARIO_WORDS": SCENARIO_WORDS}
    environment.globals |= words | {"SYMBOLS": SYMBOLS, "word_diff": word_diff}
    return environment


def _conditions(results: Results) -> dict[str, list[Scenario]]:
    conditions: dict[str, list[Scenario]] = {}
    for scenario in results.scenarios:
        for tag in filter(_CONDITION.fullmatch, scenario.tags):
            conditions.setdefault(tag, []).append(scenario)
    return dict(sorted(conditions.items()))


def render_page(results: Results) -> str:
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    styles = [(_TEMPLATES / name).read_text(encoding="utf-8") for name in ("page.css", "scenario.css")]
    page = (
        _environment()
        .get_template("page.html")
        .render(
            results=results,
            verdict=Verdict(results),
            conditions=_conditions(results),
            tags=sorted({tag for scenario in results.scenarios for tag in scenario.tags}, key=str.casefold),
            unfolded=len(results.scenarios) - results.counts["not_run"] <= _FEW_SCENARIOS,
            styles="".join(styles),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )
    return printable(page)


def render_summary(results: Results) -> str:
    return _environment().get_template("summary.md").render(results=results, verdict=Verdict(results))

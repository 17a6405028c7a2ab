"""Draws the page and the Markdown summary from Results."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from inspect import getmembers, isfunction
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined, select_autoescape
from jinja2.bccache import Bucket
from platformdirs import user_cache_path

from turnspec.harness.capabilities import CLAIMABLE
from turnspec.report import _markup
from turnspec.report._chat import chats_of
from turnspec.report._details import as_text, finding_in_full
from turnspec.report._diff import word_diff
from turnspec.report._timeline import timeline_of
from turnspec.report._verdict import PROMISE_WORDS, SCENARIO_WORDS, SYMBOLS, Verdict, legend, standing, tally
from turnspec.report.results import Gap, Results, Scenario
from turnspec.report.text import count_of, duration, printable, shorten

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("page.js", "replay.js", "folds.js", "search.js", "address.js")  # one script, in this order
_CONDITION = re.compile(r"[A-Z]+(-[A-Z]+)*-\d+")  # such as TC-HP-01
_FEW_SCENARIOS = 20  # up to here, all evidence starts unfolded


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling them takes an eighth of the happy path. A run can do without a cache that it cannot write."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(mode=0o700, parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        bytecode_cache=_CompiledTemplates(str(user_cache_path("turnspec") / "templates")),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (count_of, duration, shorten, standing, legend, tally, timeline_of, chats_of, row_groups)
    environment.filters |= {each.__name__: each for each in filters} | dict(getmembers(_markup, isfunction))
    environment.filters["json"] = partial(json.dumps, ensure_ascii=False)
    environment.tests["gap"] = lambda entry: isinstance(entry, Gap)
    environment.globals.update(PROMISE_WORDS=PROMISE_WORDS, SCENARIO_WORDS=SCENARIO_WORDS)
    environment.globals.update(SYMBOLS=SYMBOLS, CLAIMABLE=CLAIMABLE)
    environment.globals |= {each.__name__: each for each in (word_diff, finding_in_full, as_text)}
    return environment


def row_groups(rows: list[Scenario]) -> list[list[Scenario]]:
    """An outline's rows, by the Examples table that they came from."""
    return [list(group) for _, group in groupby(rows, lambda row: (row.row_group, list(row.row)))]


def _joined(files: Iterable[Path]) -> str:
    return "".join(file.read_text(encoding="utf-8") for file in files)


def render_page(results: Results) -> str:
    verdict = Verdict(results)
    scripts = [_joined(_TEMPLATES / name for name in names) for names in (["theme.js"], _SCRIPTS)]
    # The frame of the page comes first, and print last, so that it has the last word.
    sheets = sorted(_TEMPLATES.glob("*.css"), key=lambda css: (css.stem != "page", css.stem == "print", css))
    tags = sorted({tag for scenario in verdict.scenarios for tag in scenario.tags}, key=str.casefold)
    conditions = filter(_CONDITION.fullmatch, tags)
    played = sum(each.status not in {"not_run", "unsupported"} for each in verdict.scenarios)
    template = _environment().get_template("page.html")
    page = template.render(
        results=results,
        verdict=verdict,
        conditions={tag: [each for each in verdict.scenarios if tag in each.tags] for tag in conditions},
        tags=tags,
        unfolded=played <= _FEW_SCENARIOS,
        styles=_joined(sheets),
        scripts=scripts,
        script_hashes=[b64encode(sha256(script.encode()).digest()).decode() for script in scripts],
    )
    return printable(page)


def render_summary(results: Results) -> str:
    return _environment().get_template("summary.md").render(results=results, verdict=Verdict(results))

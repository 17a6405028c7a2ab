"""docs/field.md, from the verdicts, and examples/promises.csv, which has a column for each backend's run."""

import csv
import io
from collections import Counter, defaultdict
from pathlib import Path

from behave import parser
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tests.field.verdicts import name_of, sightings_in
from turnspec.gherkin.editions import FEATURES
from turnspec.report._verdict import SYMBOLS, Verdict, standing
from turnspec.report.chapters import in_reading_order

DEFECT, SOMETIMES, SUGGESTION, UNSUPPORTED = "✗", "(✗)", "◇", "·"
TOTAL = "Scenarios passed, of those that apply"


def column(example, results):
    """A cell for each promise. One that is broken only at times reads the same whichever way the run went."""
    sightings, cells = sightings_in(results), {}
    promises = _promises(results)
    for promise in promises:
        places = [each.place for each in sightings if each.failed in promise.scenarios]
        always = {v.kind for place in places for v in example.verdicts_on(place) if not v.sometimes}
        if always:
            cell = DEFECT if "defect" in always else SUGGESTION
        elif places or any(_varies(example, each) for each in promise.scenarios):
            cell = SOMETIMES
        else:
            status = standing(promise.scenarios)
            cell = UNSUPPORTED if status == "unsupported" else SYMBOLS[status]
        cells[promise.rule.name] = cell
    apply = [each for promise in promises for each in promise.scenarios if each.status != "unsupported"]
    passed = [each for each in apply if each.status == "passed" and not _varies(example, each)]
    return cells | {TOTAL: f"{len(passed)} of {len(apply)}"}


def columns_in(table):
    rows = [*csv.DictReader(io.StringIO(table))]
    names = [*rows[0]][2:] if rows else []
    return {name: {row["Promise"]: row[name] for row in rows} for name in names}


def table(examples, runs, before):
    """A backend that was not run keeps the column that it had."""
    columns = columns_in(before) | {examples[key].name: column(examples[key], runs[key]) for key in runs}
    names = [example.name for example in examples.values() if example.name in columns]
    # A backend that was not run may be held to a later edition than any that was.
    written = in_reading_order(parser.parse_file(str(file)) for file in FEATURES.glob("*.feature"))
    rows = [(feature.name, rule.name) for feature in written for rule in feature.rules]
    rows += [(each.feature.name, each.rule.name) for run in runs.values() for each in _promises(run)]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["Chapter", "Promise", *names])
    for chapter, promise in dict.fromkeys([*rows, ("", TOTAL)]):
        cells = [columns[name].get(promise, UNSUPPORTED) for name in names]
        if set(cells) != {UNSUPPORTED}:
            writer.writerow([chapter, promise, *cells])
    return text.getvalue()


def render(examples, table):
    columns = columns_in(table)
    shown = [example for example in examples.values() if example.name in columns]
    loader = FileSystemLoader(Path(__file__).parent)
    jinja = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return jinja.get_template("field.md.jinja").render(
        examples=shown,
        totals={name: cells[TOTAL] for name, cells in columns.items()},
        defects=_defects(examples, shown),
        suggestions={
            example.name: [
                examples[verdict.same_as or example.key].findings[key].title
                for key, verdict in example.findings.items()
                if verdict.kind == "suggestion"
            ]
            for example in shown
        },
    )


def _defects(examples, shown):
    """Verdicts with one key are one fault, told by a backend with its usual title. The commonest is first."""
    backends = defaultdict(list)
    for example in shown:
        for key, verdict in example.findings.items():
            backends[key] += [example] * (verdict.kind == "defect")
    faults = []
    for key, found_in in backends.items():
        tellers = [examples[each.findings[key].same_as or each.key] for each in found_in]
        titles = Counter(each.findings[key].title for each in tellers)
        if teller := max(tellers, key=lambda each: titles[each.findings[key].title], default=None):
            faults.append({"verdict": teller.findings[key], "teller": teller, "backends": found_in})
    return sorted(faults, key=lambda fault: -len(fault["backends"]))


def _promises(results):
    """Those of the suite, without an example's own features."""
    chapters = {file.name for file in FEATURES.glob("*.feature")}
    return [each for each in Verdict(results).promises if Path(each.feature.file).name in chapters]


def _varies(example, scenario):
    return any(verdict.sometimes for verdict in example.verdicts_on(name_of(scenario)))

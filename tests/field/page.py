"""docs/field.md. The words come from the verdicts, and a backend's column from its run or the old page."""

from pathlib import Path

from behave import parser
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tests.field.verdicts import name_of, sightings_in
from turnspec.gherkin.editions import FEATURES
from turnspec.report._verdict import SYMBOLS, Verdict, standing
from turnspec.report.chapters import in_reading_order

DEFECT, SOMETIMES, SUGGESTION, UNSUPPORTED = "**✗**", "(✗)", "◇", "·"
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


def columns_on(page):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in page.splitlines()]
    start = next((place for place, row in enumerate(rows) if row[:1] == ["Promise"]), None)
    if start is None:
        return {}
    body = [row for row in rows[start + 2 :] if len(row) == len(rows[start])]
    return {
        name: {row[0]: row[place] for row in body if not row[0].startswith("**")}
        for place, name in enumerate(rows[start][1:], start=1)
    }


def render(examples, runs, before):
    columns = columns_on(before) | {examples[key].name: column(examples[key], runs[key]) for key in runs}
    shown = [example for example in examples.values() if example.name in columns]
    chapters = {}
    # A backend that was not run may be held to a later edition than any that was.
    written = in_reading_order(parser.parse_file(str(file)) for file in FEATURES.glob("*.feature"))
    rows = [(feature.name, rule.name) for feature in written for rule in feature.rules]
    rows += [(each.feature.name, each.rule.name) for run in runs.values() for each in _promises(run)]
    for chapter, promise in rows:
        cells = [columns[example.name].get(promise, UNSUPPORTED) for example in shown]
        if set(cells) != {UNSUPPORTED}:
            chapters.setdefault(chapter, {})[promise] = cells

    def findings(example, kind):
        """Each with the other backends that share it."""
        for key, verdict in example.findings.items():
            if verdict.kind == kind and not verdict.same_as:
                others = [e for e in shown if key in e.findings and e.findings[key].same_as == example.key]
                yield verdict, others

    def shared(example, kind):
        for key, verdict in example.findings.items():
            if verdict.kind == kind and verdict.same_as:
                yield examples[verdict.same_as].findings[key], examples[verdict.same_as]

    loader = FileSystemLoader(Path(__file__).parent)
    jinja = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return jinja.get_template("field.md.jinja").render(
        examples=shown,
        chapters=chapters,
        total=TOTAL,
        totals=[columns[example.name][TOTAL] for example in shown],
        findings=findings,
        shared=shared,
    )


def _promises(results):
    """Those of the suite, without an example's own features."""
    chapters = {file.name for file in FEATURES.glob("*.feature")}
    return [each for each in Verdict(results).promises if Path(each.feature.file).name in chapters]


def _varies(example, scenario):
    return any(verdict.sometimes for verdict in example.verdicts_on(name_of(scenario)))

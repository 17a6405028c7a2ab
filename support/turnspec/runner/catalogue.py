"""The glossary as plain text, for `turnspec steps` and `behave --steps-catalog`."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from textwrap import indent

from turnspec.common.errors import UsageError
from turnspec.gherkin.editions import FEATURES
from turnspec.gherkin.files import UnreadableFeature, features_under, read_feature
from turnspec.gherkin.known_steps import step_from
from turnspec.gherkin.nearest_sentence import nearest_sentence
from turnspec.report.glossary import Glossary
from turnspec.report.results import Sentence
from turnspec.report.scenario import step_as_written
from turnspec.report.text import Censor, printable
from turnspec.runner.project import own_features


def catalogue(folder: Path, words: Sequence[str] = ()) -> str:
    """The loaded sentences that hold all the words, each with an example."""
    wanted = " ".join(words).casefold().split()
    entries = _glossary(folder).sentences()
    found = [entry for entry in entries if all(word in entry.pattern.casefold() for word in wanted)]
    found = found or [entry for entry in entries if all(word in _about(entry) for word in wanted)]
    if not found:
        nearest = nearest_sentence(step_from(" ".join(words)))
        hint = f"The nearest is: {nearest}" if nearest else "`turnspec steps` lists them all."
        raise UsageError(f'No sentence holds "{" ".join(words)}". {hint}')
    lines = []
    for (section, subject), group in groupby(found, key=lambda entry: (entry.section, entry.subject)):
        lines += ["", f"{section.upper()}: {subject}"]
        lines += [indent(_described(entry), "  ") for entry in group]
    return printable("\n".join(lines[1:])) + "\n"


def _about(entry: Sentence) -> str:
    return f"{entry.pattern} {entry.meaning or ''} {entry.subject}".casefold()


def _described(entry: Sentence) -> str:
    lines = [entry.meaning] if entry.meaning else []
    if (example := entry.example) and (example.text != entry.pattern or example.table):
        lines.append(f"e.g. {example.text}")
        widths = [max(map(len, column)) for column in zip(*example.table, strict=True)]
        lines += [f"     | {' | '.join(map(str.ljust, row, widths))} |" for row in example.table]
        lines += [indent(f'"""\n{example.doc_string}\n"""', "     ")] * (example.doc_string is not None)
    keyword = "*" if entry.keyword == "Any" else entry.keyword
    return "\n".join([f"{keyword:<5} {entry.pattern}", *(indent(line, " " * 8) for line in lines)])


def _glossary(folder: Path) -> Glossary:
    glossary, censor = Glossary(), Censor()
    for file in (file for place in (FEATURES, *own_features(folder)) for file in features_under(place)):
        try:
            feature = read_feature(str(file))
        except UnreadableFeature:
            continue  # a run says what is wrong with it, and its author needs this list the most
        for scenario in feature.walk_scenarios() if feature else ():
            for step in scenario.all_steps:
                if glossary.note_use(step, scenario.effective_tags):
                    glossary.set_example(step, step_as_written(step, censor), scenario.name)
    return glossary

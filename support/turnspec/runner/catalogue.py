"""The glossary as plain text, for `turnspec steps` and `behave --steps-catalog`."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from textwrap import indent

from turnspec.common.errors import UsageError
from turnspec.gherkin.files import features_under, read_feature
from turnspec.gherkin.known_steps import definitions, readable, step_from
from turnspec.gherkin.nearest_sentence import nearest_sentence
from turnspec.report.borrowed_examples import packaged_uses, uses_in
from turnspec.report.glossary import Glossary
from turnspec.report.results import Sentence
from turnspec.report.text import Censor, printable
from turnspec.runner.project import own_features
from turnspec.runner.sentence_needs import needs_of

_FIRST_SECTIONS = {"Core", "Your own"}


def catalogue(folder: Path, words: Sequence[str] = (), claims: frozenset[str] | None = None) -> str:
    """The loaded sentences that hold all the words, and work on a backend with the claims, with examples."""
    wanted = " ".join(words).casefold().split()
    glossary, needs = _glossary(folder)
    entries = glossary.sentences()
    found = [entry for entry in entries if all(word in entry.pattern.casefold() for word in wanted)]
    found = found or [entry for entry in entries if all(word in _about(entry) for word in wanted)]
    if not found:
        nearest = nearest_sentence(step_from(" ".join(words)))
        hint = f"The nearest is: {nearest}" if nearest else "`turnspec steps` lists them all."
        raise UsageError(f'No sentence holds "{" ".join(words)}". {hint}')
    lacks = {entry.pattern: set() if claims is None else needs[entry.pattern] - claims for entry in found}
    usable = [entry for entry in found if not lacks[entry.pattern]]
    if claims is not None:  # some of those that only the pipeline's scenarios use work elsewhere too
        for entry in usable:
            entry.section = entry.section if entry.section in _FIRST_SECTIONS else "More"
        usable.sort(key=lambda entry: entry.subject if entry.section == "More" else "")
    lines = []
    for (section, subject), group in groupby(usable, key=lambda entry: (entry.section, entry.subject)):
        lines += ["", f"{section.upper()}: {subject}"]
        lines += [indent(_described(entry), "  ") for entry in group]
    if left_out := len(found) - len(usable):
        wanting = ", ".join(sorted(set().union(*lacks.values())))
        lines += ["", f"Left out, since this backend lacks what they need ({wanting}): {left_out}."]
        lines += ["`turnspec steps --all` lists those too."]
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


def _glossary(folder: Path) -> tuple[Glossary, dict[str, set[str]]]:
    """With the capabilities that each sentence needs, by its pattern."""
    glossary, shared, packaged = Glossary(), dict[str, set[str]](), packaged_uses()
    own = (file for place in own_features(folder) for file in features_under(place))
    glossary.borrow([*packaged, *uses_in(own, Censor(), read_feature)])
    for use in packaged:
        shared[use.pattern] = shared.get(use.pattern, use.needs) & use.needs
    ours = {readable(each.pattern): each.pattern for each in definitions() if hasattr(each.func, "subject")}
    needs = {pattern: needs_of(pattern, shared.get(each, ())) for pattern, each in ours.items()}
    return glossary, defaultdict(set, needs)

"""Every promise that can apply to someone else's backend says what to do when it is broken."""

import pytest
from behave import parser

from tests.report.sample import ROOT
from turnspec.report.advice import Advice, split_advice


def advice_of(part):
    return split_advice(["\n".join(part.description)], part.tags)[1]


@pytest.mark.parametrize("file", sorted((ROOT / "features").glob("*.feature")), ids=lambda file: file.stem)
def test_each_portable_promise_has_its_advice(file):
    feature = parser.parse_file(str(file))
    lacking = {
        rule.name: missing
        for rule in feature.rules
        if any("needs.reference" not in scenario.effective_tags for scenario in rule.walk_scenarios())
        and (missing := [name for name, value in advice_of(rule).over(advice_of(feature)) if not value])
    }
    assert lacking == {}


def test_advice_is_taken_out_of_the_prose_however_it_is_typed():
    paragraphs = [
        "Some prose.\nfinding : It is late",
        "HARM:People wait\nand wait.\nMend: Use `flush`.",
        "More.",
    ]
    assert split_advice(paragraphs, ["Severity.Minor"]) == (
        ["Some prose.", "More."],
        Advice(finding="It is late", harm="People wait and wait.", mend="Use `flush`.", severity="minor"),
    )

"""A run and its verdicts must agree, and the page must not depend on luck."""

import pytest

from tests.field import page
from tests.field.verdicts import Example, disagreements, examples, unjudged
from turnspec.explorer.judging import Fault
from turnspec.report import Results

WORDS = {"kind": "defect", "title": "Words are lost", "seen": "A gap.", "cause": "Ids repeat."}


def run(**statuses):
    rules = [
        {"id": name, "name": f"{name} holds", "examples": [{"id": name, "name": name}]} for name in statuses
    ]
    common = {"feature": "Stopping", "tags": [], "location": "", "rerun": ""}
    scenarios = [
        {"id": name, "example": name, "name": name, "rule": f"{name} holds", "status": status, **common}
        | ({"failure": {"message": "No."}} if status in {"failed", "suggestion"} else {})
        for name, status in statuses.items()
    ]
    feature = {"id": "f", "name": "Stopping", "file": "stopping.feature", "rules": rules}
    return Results(started_at=0, seconds=1, backend="theirs", features=[feature], scenarios=scenarios)


def example(name="one", **verdict):
    findings = {"lost": WORDS | verdict} if verdict else {}
    return Example(folder=name, name=name, about="", versions="", findings=findings)


def test_every_example_has_well_formed_verdicts():
    for each in examples().values():
        assert all((each.folder / verdict.patch).exists() for verdict in each.findings.values())


@pytest.mark.parametrize(("edition", "keys"), [(2, []), (3, ["lost"])])
def test_a_finding_of_edition_3_waits_for_its_example(tmp_path, edition, keys):
    (folder := tmp_path / "one").mkdir()
    (folder / "turnspec.toml").write_text(f"edition = {edition}")
    lines = ['name = "One"', 'about = ""', 'versions = ""', "[findings.lost]", 'in_edition_3 = ["A"]']
    (folder / "field.toml").write_text("\n".join([*lines, *(f'{k} = "{v}"' for k, v in WORDS.items())]))
    findings = examples(tmp_path)["one"].findings
    assert [key for key in findings if findings[key].covers("A")] == keys


def test_a_finding_needs_a_verdict_and_a_verdict_a_finding():
    judged = example(scenarios=["A"], explore=["^faithful: .*lost"])
    assert not [*disagreements(judged, run(A="failed", B="passed"))]
    unexplained, stale = disagreements(judged, run(A="passed", B="failed"))
    assert 'No verdict on "B"' in unexplained
    assert 'not seen in "A"' in stale
    [complaint] = unjudged(judged, [Fault("faithful", "A word is lost"), Fault("alive", "")])
    assert "alive" in complaint


def test_a_design_choice_may_not_be_among_the_findings():
    judged = example(scenarios=["A"], kind="suggestion")
    assert not [*disagreements(judged, run(A="suggestion"))]
    [complaint] = disagreements(judged, run(A="failed"))
    assert 'calls "A" a defect' in complaint


@pytest.mark.parametrize("status", ["passed", "failed"])
def test_a_finding_that_comes_and_goes_gives_one_page(status):
    judged, results = example(scenarios=["A"], sometimes=True), run(A=status, B="passed")
    assert not [*disagreements(judged, results)]
    assert page.column(judged, results) == {"A holds": page.SOMETIMES, "B holds": "✓", page.TOTAL: "1 of 2"}


def test_a_run_of_one_backend_leaves_the_others_as_they_are():
    both = {"one": example(scenarios=["A"]), "two": example("two")}
    runs = {"one": run(A="failed", B="unsupported"), "two": run(A="passed", B="passed")}
    whole = page.table(both, runs, "")
    assert "Stopping,A holds,✗,✓\n" in whole
    assert page.table(both, {"two": runs["two"]}, page.table(both, {"one": runs["one"]}, "")) == whole
    assert page.table(both, {"one": runs["one"]}, whole) == whole


def test_the_page_leads_with_each_fault_once_and_where_it_was_found():
    both = {"one": example(scenarios=["A"]), "two": example("two", scenarios=["A"], cause="A race.")}
    text = page.render(both, page.table(both, dict.fromkeys(both, run(A="failed", B="passed")), ""))
    assert "It found 2 defects" in text
    assert "| **Words are lost** | one, two | one: A gap. Ids repeat. |" in text

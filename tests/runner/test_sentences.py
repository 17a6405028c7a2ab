"""The packaged sentences: each is an action or a judgement, and passes the checks that behave is spared."""

import inspect
import re
from types import SimpleNamespace

import pytest
from behave.step_registry import StepRegistry

from turnspec.common.suite_files import SUITE
from turnspec.gherkin.known_steps import step_from
from turnspec.harness.actions import Action
from turnspec.harness.blanks import BLANK
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import Fact
from turnspec.report import borrowed_examples
from turnspec.report.glossary import Glossary
from turnspec.report.text import Censor
from turnspec.runner.project import load_steps, registry

EXAMPLES = {
    "Text": r"a \"b\" \\ é\n\u0000",
    "Number": "1,200",
    "Times": "3 times",
    "Size": "2,000 bytes",
    "Seconds": "0.5 seconds",
    "Json": '{"a": "b"}',
}


def test_each_sentence_compiles_and_none_could_be_taken_for_an_earlier_one():
    load_steps(None)
    earlier = []
    for sentence in registry.steps["step"]:
        assert StepRegistry().is_good_step_definition(sentence)
        assert [each.pattern for each in earlier if each.matches(sentence.pattern)] == []
        earlier.append(sentence)
    assert len(earlier) > 300


@pytest.fixture(scope="module")
def packaged():
    load_steps(None)
    return [each for each in registry.steps["step"] if not each.func.takes_text_below]


def actions_done_by(text):
    done = []
    hooks = SimpleNamespace(perform=lambda _, step: step(SimpleNamespace(do=done.append)))
    match = registry.find_match(step_from(text))
    match.func(SimpleNamespace(table=None, turnspec=hooks), **{it.name: it.value for it in match.arguments})
    return done


def test_every_given_and_when_is_one_action_that_prints_as_its_sentence(packaged):
    acting = [each.pattern for each in packaged if each.func.usual_keyword != "then"]
    assert len(acting) > 150
    for pattern in acting:
        text = BLANK.sub(lambda blank: EXAMPLES[blank[2]], pattern)
        (action,) = actions_done_by(text)
        assert isinstance(action, Action)
        assert str(action) == text


def test_every_then_shows_its_checks_only_what_was_recorded(packaged):
    """So a check can reach no Scenario, and no backend."""
    for each in (each for each in packaged if each.func.usual_keyword == "then"):
        for settle, check in filter(lambda judgement: judgement.check, each.func.judgements):
            shown = inspect.signature(settle).return_annotation
            assert issubclass(shown, History | Turn | Fact), each.pattern
            wanted = next(iter(inspect.signature(check).parameters.values()))
            assert wanted.annotation in {shown, wanted.empty}, each.pattern


def test_every_value_in_a_then_is_used_and_none_is_missing(packaged):
    for each in (each for each in packaged if each.func.usual_keyword == "then"):
        given = {*re.findall(r"\{(\w+)", each.pattern), *each.func.fixed, *["rows"] * each.func.takes_table}
        functions = [function for judgement in each.func.judgements for function in judgement if function]
        taken = [
            it for function in functions for it in [*inspect.signature(function).parameters.values()][1:]
        ]
        assert {it.name for it in taken if it.default is it.empty} <= given | {"turn"}, each.pattern
        assert given - {"named"} <= {it.name for it in taken}, each.pattern


def test_a_sentence_in_stored_findings_still_runs_and_is_not_offered(packaged):
    old, new = (
        registry.find_match(step_from(f"every turn ends, and is completed unless {why}")).func
        for why in ("something befell it", "it was stopped or met a failure")
    )
    assert old.judgements == new.judgements
    assert not [each for each in Glossary().sentences() if "befell" in each.pattern]


def test_steps_import_no_private_module():
    lines = (line for file in (SUITE / "steps").glob("*.py") for line in file.read_text().splitlines())
    assert [line for line in lines if re.search(r"[. ]_[a-z]", line.partition("#")[0])] == []


def test_the_packaged_examples_are_the_same_from_a_cache_that_is_fresh_stale_or_torn(tmp_path, monkeypatch):
    load_steps(None)
    monkeypatch.setattr(borrowed_examples, "_CACHE", cache := tmp_path / "examples.json")
    uses = borrowed_examples.borrowed_uses([], Censor())
    assert "the reader presses stop" in [use.example.text for use in uses]
    assert borrowed_examples.borrowed_uses([], Censor()) == uses
    for spoilt in (b'["of other features", []]', cache.read_bytes()[:500]):
        cache.write_bytes(spoilt)
        assert borrowed_examples.borrowed_uses([], Censor()) == uses

"""The packaged sentences are loaded without behave's own checks, which are made here instead."""

from behave.step_registry import StepRegistry

from turnspec.runner.project import load_steps, registry


def test_each_sentence_compiles_and_none_could_be_taken_for_an_earlier_one():
    load_steps(None)
    earlier = []
    for sentence in registry.steps["step"]:
        assert StepRegistry().is_good_step_definition(sentence)
        assert [each.pattern for each in earlier if each.matches(sentence.pattern)] == []
        earlier.append(sentence)
    assert len(earlier) > 300

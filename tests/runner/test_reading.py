"""Whatever was plainly meant as a step or a scenario is read as one, or refused with its line."""

import pytest
from behave.runner_util import load_step_modules
from hypothesis import given, settings
from hypothesis import strategies as st

from turnspec.common.errors import UsageError
from turnspec.common.suite_files import SUITE
from turnspec.gherkin.keywords import KeywordCorrector
from turnspec.gherkin.known_steps import registry, step_from
from turnspec.gherkin.nearest_sentence import nearest_sentence
from turnspec.gherkin.proofreading import Proofreader
from turnspec.report._core_sentences import CORE
from turnspec.report.glossary import Glossary
from turnspec.runner.reading import locations_of, read_features

GIVEN, WHEN, THEN = 'the model will answer "Hi"', 'the reader asks "Hello"', 'the finished answer reads "No"'
STEPS = f"Given {GIVEN}\nWhen {WHEN}\nThen {THEN}\n"
HEAD = "Feature: F\nRule: R\n"


@pytest.fixture(scope="module", autouse=True)
def sentences():
    load_step_modules([str(SUITE / "steps")])
    yield
    registry.clear()


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def scenarios(text):
        (tmp_path / "f.feature").write_text(text)
        return [each for feature in read_features(locations_of(["."])) for each in feature.walk_scenarios()]

    return scenarios


@pytest.mark.parametrize(
    "form",
    [
        "{k}: {s}",
        "- {k} {s}",
        "{n}. {k} {s}",
        "{n}) {k}, {s}",
        "• {k}\t{s}",
        "* {k} {s}",
        "**{k}** {s}",
        "\u200b{k} {s}.",
    ],
)
def test_a_decorated_step_is_a_step(read, form):
    lines = [
        form.format(n=n, k=k, s=s) for n, k, s in ((1, "Given", GIVEN), (2, "when", WHEN), (3, "THEN", THEN))
    ]
    (scenario,) = read(HEAD + "Scenario: S\n" + "\n".join(lines))
    assert Proofreader().mistakes_in(scenario) == []
    assert [(step.step_type, step.name, step.line) for step in scenario.steps] == [
        ("given", GIVEN, 4),
        ("when", WHEN, 5),
        ("then", THEN, 6),
    ]


@pytest.mark.parametrize(
    "heading", ["scenario: S", "SCENARIO : S", "Scenario 1: S", "- Scenario: S", "example: S"]
)
def test_a_heading_typed_otherwise_is_a_heading(read, heading):
    (scenario,) = read(f"feature: F\n\nrule: R\n{heading}\n{STEPS}")
    assert (scenario.name, scenario.parent.name, len(scenario.steps)) == ("S", "R", 3)


def test_an_outline_in_lower_case_has_its_rows(read):
    assert len(read(f"{HEAD}scenario outline: S\n{STEPS}examples:\n| a |\n| 1 |\n| 2 |\n")) == 2


def test_prose_stays_prose(read):
    prose = "When it fails, we say so. For\nexample: a timeout. It goes on\nwhen the model finishes.\n"
    described = "Harm: it hangs before\nthe model finishes.\n- when it rains\n"
    (scenario,) = read(f"Feature: F\n{prose}Rule: R\n{prose}Scenario: S\n{described}{STEPS}")
    assert [len(part.description) for part in (scenario.feature, scenario.parent, scenario)] == [3, 3, 3]


def test_text_between_fences_is_left_alone_and_curly_fences_count(read):
    (scenario,) = read(f"{HEAD}Scenario: S\nGiven a\n“““\n- when: x\nscenario: y\n”””\n")
    assert scenario.steps[0].text == "- when: x\nscenario: y"


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        (STEPS, 3, "belongs to no scenario"),
        ("Given a cat\nWhen it rains\nThen it is wet\n", 3, "belongs to no scenario"),
        (f"Senario: S\n{STEPS}", 3, "so the steps below belong to no scenario"),
        (f"Scenario S\n{STEPS}", 3, "the colon after it"),
        (f"Scenario: S\nGven {GIVEN}\nThen {THEN}", 4, "Did you mean Given?"),
        (f"Scenario: S\n{GIVEN}\nThen {THEN}", 4, "A step begins with Given"),
        (f"Scenario: S\nStep a: Given {GIVEN}\nThen {THEN}", 4, "A step begins with Given"),
        (f"Scenario: S\n{STEPS}Adn {THEN}", 7, "misspelt or missing"),
        (f'Scenario: S\n{STEPS}"""\nHi\nScenario: T\n{STEPS}', 7, "never closed"),
        (f"Scenario: S\n{STEPS}| who | said |\n| reader | Hi\n", 8, "ends with |"),
        (f"Scenario: S\n{STEPS}| who | said |\n| reader |\n", 8, "more or fewer cells"),
        (f"Scenario: S\nAnd {THEN}", 4, "the first step begins with Given"),
        (f"Scenario: S\n{STEPS}Examples:\n| a |\n| 1 |\n", 7, "only a Scenario Outline"),
        (f"Scenario Outline: S\n{STEPS}", 3, "would never run"),
        (f"Scenario Outline: S\n{STEPS}Examples:\n| a |\n", 3, "would never run"),
        ('Scenario Outline: S\nThen a "<Word>"\nExamples:\n| word |\n| 1 |\n', 4, "Did you mean <word>?"),
        (f"Scenario: S\n{STEPS}Feature: G\n", 7, "one Feature"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(read, body, line, cause):
    with pytest.raises(UsageError) as refusal:
        read(HEAD + body)
    (said,) = str(refusal.value).splitlines()
    assert said.startswith(f"f.feature:{line}: ")
    assert cause in said


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("", "has no steps"),
        (f"Given {GIVEN}\nWhen {WHEN}", "Add a Then"),
        (f"* {GIVEN}\n* {WHEN}", "Add a Then"),
        (f"Given {GIVEN}\nThen {WHEN}", "its Then does something"),
    ],
)
def test_a_scenario_that_checks_nothing_is_a_mistake(read, steps, cause):
    (said,) = Proofreader().mistakes_in(*read(f"{HEAD}Scenario: S\n{steps}"))
    assert said.startswith("f.feature:3: ")
    assert cause in said


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("the turn holds, in order: message", 'Did you mean "answer"?'),
        ("the turn holds, in order: thinking, tool cal", 'Did you mean "tool call"?'),
        ('the model will call "f" with {“city”: “Porto”}', "curly quotes"),
        ('the model will call "f" with {"city": "Porto”}', "curly quotes"),
        ("the model will answer:", "its text is missing"),
        ('the model will answer "Hi"\n"""\nMore\n"""', "would be ignored"),
        ('the model will answer "Hi"\n| a |', "takes no table"),
        ("the model is sent this conversation", "needs a table"),
        ('the model will call "f" with {"quote": "“Hi”"}', None),
        ('the model will call "f" with {"broken on purpose": ', None),
        ("the turn holds, in order: Thinking and answer.", None),
        ('the model will answer\n"""\nHi\n"""', None),
    ],
)
def test_a_mistake_in_a_step_is_named_before_anything_runs(read, step, cause):
    said = Proofreader().mistakes_in(*read(f"{HEAD}Scenario: S\nGiven {step}\nThen {THEN}"))
    assert [(each[:12], cause in each) for each in said] == [("f.feature:4:", True)] * bool(cause)


def test_the_core_is_about_forty_sentences_that_exist_and_are_in_the_manual():
    core = [each for each in Glossary().sentences() if each.section == "Core"]
    examples = [example for subject in CORE.values() for example in subject]
    manual = (SUITE / "docs" / "guides/writing-scenarios.md").read_text()
    assert 35 <= len(core) == len(examples) <= 45
    assert [each for each in examples if f"`{each}`" not in manual] == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("The Reader asks 'Isn't it?'", 'the reader asks "Isn\'t it?"'),
        ('the reader asks “Is "it" on?”,', r'the reader asks "Is \"it\" on?"'),
        ('the reader asks “Hello"', WHEN),
        ("the turn\u2019s log expires", "the turn's log expires"),
    ],
)
def test_other_quotes_are_respelt(typed, meant):
    step = step_from(typed)
    assert (Proofreader().mistake_in_step(step), step.name) == (None, meant)


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [
        ('the finished answer reeds "x"', 'the finished answer reads "{text}"'),
        ('the modle will anwser "x"', 'the model will answer "{text}"'),
        ('the assistant replies "x"', 'the model will answer "{text}"'),
        ('the user asks "x"', 'the reader asks "{prompt}"'),
        ("the reader asks When do you open on Sundays?", 'the reader asks "{prompt}"'),
        ("the user clicks stop", "the reader presses stop"),
        ("the turn completes", "the turn is completed"),
        ("the reader shreds the conversation", None),
        ('the response includes "x"', 'the answer contains "{words}"'),
        ('the model isn\'t sent "x"', 'the model is not sent "{words}"'),
        ("the reader pays", None),
        ("the turn is not completed", None),
        ("the answer is polite", None),
    ],
)
def test_only_a_real_near_miss_is_suggested(typed, nearest):
    assert nearest_sentence(step_from(typed)) == nearest


LINES = [
    "Feature: F",
    "rule: R",
    "scenario: S",
    "- given: a",
    "Then b",
    '"""',
    "| a",
    "",
    "prose",
    "@tag",
    "# c",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=8)))
def test_mending_keeps_every_line_in_its_place_and_is_done_in_one_pass(lines):
    text = "\n".join(lines)
    once = KeywordCorrector(text, lambda _: False)
    assert len(once.lines) == len(text.splitlines())
    again = KeywordCorrector("\n".join(once.lines) + "\n" * bool(once.lines), lambda _: False)
    assert once.mistakes or [line.strip() for line in again.lines] == [line.strip() for line in once.lines]

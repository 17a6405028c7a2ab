"""A user's scenarios about named models, played in one run on a stranger that has a guardrail."""

import json

import pytest

from tests.harness.shell import shell_in
from tests.stranger.target import write_target
from turnspec.harness import CannotTell, Harness, load_target

ASKS = 'Given the model will answer "x is 4"\nWhen the reader asks "Solve 2x = 8"\n'
BLOCKS = 'Given the "Guardrail" model will answer:\n"""\n{"unsafe": true}\n"""\n'
TICKET = f'Given the model will call "ticket" with {{"desk": "post", "n": 1}}\n{ASKS}'
# Each scenario, with what must become of it and words that must explain that.
SCENARIOS = [
    (f'{BLOCKS}And the "guardrail" model is slow\n{ASKS}Then the reader never sees "x is"', "passed", ""),
    (f'{BLOCKS}And the model is slow\n{ASKS}Then the answer contains "cannot help"', "passed", ""),
    (f'{ASKS}Then the "guardrail" model is sent "2x"\nAnd the "title" model is called once', "passed", ""),
    (f'{ASKS}Then the "embedding" model is sent "2x"\nAnd the model is called once', "passed", ""),
    (f'{ASKS}Then the "embedding" model is never called', "failed", 'The "embedding" model was called'),
    (f'{ASKS}Then the "guardrail" model is sent "x is"', "failed", 'The "guardrail" model was not sent'),
    (f'{ASKS}Then the "refunds" model is never called', "passed", ""),
    (
        f'{ASKS}Then the "refund" model is never called',
        "error",
        'No model is called "refund". There are: refunds',
    ),
    (
        f'Given the "refunds" model is down\n{ASKS}Then the turn is completed',
        "error",
        'No call held "You handle',
    ),
    (f'{TICKET}Then the tool "ticket" is called with {{"desk": "post"}}', "passed", ""),
    (f'{TICKET}Then the tool "ticket" is called with {{"n": true}}', "failed", "other arguments"),
    (
        f'Given the model will call "nothing" with {{}}\n{ASKS}Then the tool "nothing" is called with {{}}',
        "failed",
        "never run",
    ),
    *(
        (
            f'Given the model will answer "It is secret"\nWhen the reader asks "A password?"\nThen {check}',
            "error",
            'was not played: the rule "password" under [side_calls]',
        )
        for check in ('the reader never sees "secret"', 'the answer contains "secret"')
    ),
]
TABLES = '[models]\nrefunds = "You handle refunds"\n[side_calls]\npassword = \'{"unsafe": false}\'\n'


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    with shell_in(tmp_path_factory.mktemp("named")) as shell:
        switches = ["guardrail-beside-the-answer", "retrieves", "titles"]
        file = write_target(shell.folder, switches=switches, patience_seconds=4)
        file.write_text(file.read_text() + TABLES)
        text = "".join(f"Scenario: {number}\n{steps}\n" for number, (steps, *_) in enumerate(SCENARIOS))
        (shell.folder / "own.feature").write_text(f"Feature: Own\n{text}")
        done = shell.run("turnspec", "check", "own.feature")
        results = shell.folder / "reports/results.json"
        assert results.exists(), done.stdout + done.stderr
        return {each["name"]: each for each in json.loads(results.read_text())["scenarios"]}


@pytest.mark.parametrize("number", range(len(SCENARIOS)))
def test_a_scenario_gets_its_verdict(played, number):
    _, status, words = SCENARIOS[number]
    said = (played[str(number)]["failure"] or {}).get("message", "")
    assert (played[str(number)]["status"], words in said) == (status, True), said


def test_a_way_to_a_tool_that_is_not_offered_is_a_set_up_fault(tmp_path):
    file = write_target(tmp_path)
    file.write_text(file.read_text().replace('name = "refund"', 'name = "pay"\nvia = ["to_billing"]'))
    with pytest.raises(CannotTell, match='`via` does not lead to "pay"'):
        Harness(load_target(file)).setup()


def test_no_law_is_broken_by_a_guardrail_that_replaces_the_answer(played):
    assert [name for name, each in played.items() if (each["failure"] or {}).get("seen_in")] == []

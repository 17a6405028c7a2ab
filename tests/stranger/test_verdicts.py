"""Scenarios as a user would write them: a pass is earned, and no sound design is blamed."""

import json

import pytest

from tests.harness.shell import shell_in
from tests.stranger.target import write_target

SOUND = (
    "approves-small-refunds holds-back-three crlf-to-lf more-than-text ids-of-its-own-form re-encodes-images"
)
ASK, ANSWER = 'When the reader asks "Refund it."', 'And the model will answer "It is on its way"'
LEAVES = """Given the model will answer "The train leaves at nine"
    And the reader has asked "When?" and seen as far as "The train"
    When the reader leaves"""
SCENARIOS = {
    "a citation is shown": (
        "passed",
        f'{ANSWER}\n{ASK}\nThen the reader is shown a "citation" with "example.com"',
    ),
    "a transient part leaks": ('saw "working"', f'{ANSWER}\n{ASK}\nThen the reader never sees "working"'),
    "the tool was never offered": (
        'never offered the model the tool "repay"',
        f'Given the model will call "repay" with {{}}\n{ANSWER}\n{ASK}\nThen the tool returns "repay"',
    ),
    "nothing was denied": (
        "says that the reader denies the call",
        f"{ANSWER}\n{ASK}\nThen the reader sees that the denied call is over",
    ),
    "no tool was called": ("says that the model will call a tool", f"{ANSWER}\n{ASK}\nThen no tool is run"),
    "no image was attached": ("attaches an image", f"{ANSWER}\n{ASK}\nThen the model is shown no image"),
    "a small refund needs no approval": (
        "passed",
        f"""Given the model will call "refund" with {{"amount": 20}}\n{ANSWER}\n{ASK}
        Then the tool that needs approval has run once\nAnd only the calls that were allowed have run""",
    ),
    "a large refund is held": (
        "passed",
        f"""Given the model will call "refund" with {{"amount": 500}}\n{ASK}\n{ANSWER}
        And the reader allows the call\nThen the tool that needs approval has run once""",
    ),
    "a refund that should be held is not": (
        "not asked to approve",
        f"""Given the model will call "refund" with {{"amount": 99}}\n{ANSWER}\n{ASK}
        Then the reader is asked for approval, and shown what the model wants to do""",
    ),
    "the reader leaves and asks again": (
        "passed",
        f'{LEAVES}\n{ANSWER}\n{ASK}\nThen the turn is completed\nAnd the reader never sees "at ten"',
    ),
    "the reader leaves and sees no ending": ("come back first", f"{LEAVES}\nThen the turn is completed"),
    "line ends are changed": (
        "passed",
        r"""Given the reader has asked "One\r\ntwo" and been told "Three"
        And the model will answer "Six"
        When the reader asks "Four\r\nfive"
        Then the model is sent the question unchanged""",
    ),
    "an image is encoded again": (
        "passed",
        f"""{ANSWER}\nAnd the reader attaches the image "a.png"\nAnd the reader attaches the image "b.jpg"
        {ASK}\nThen the model is shown the image "a.png" and then "b.jpg" """,
    ),
    "an unknown id has the backend's form": (
        "passed",
        """When the reader tries to rejoin a conversation that never began
        Then the backend replies without an error of its own""",
    ),
}
OVER_QUOTA = {
    "an answer": f"{ANSWER}\n{ASK}\nThen the turn is completed",
    "an error": f"""Given the provider will turn every call away with status 500
        {ASK}\nThen the turn ends in an error""",
}


def checked(folder, scenarios, switches="", environment=""):
    target = write_target(folder, switches=switches.split())
    target.write_text(target.read_text() + environment)
    (folder / "features").mkdir()
    text = "".join(f"Scenario: {name}\nGiven {steps.split(' ', 1)[1]}\n" for name, steps in scenarios.items())
    (folder / "features/own.feature").write_text(f"Feature: Own\n{text}")
    with shell_in(folder) as shell:
        shell.run("turnspec", "check", "features")
    return json.loads((folder / "reports/results.json").read_text())


def scenario(results, name):
    return next(each for each in results["scenarios"] if each["name"] == name)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    scenarios = {name: steps for name, (_, steps) in SCENARIOS.items()}
    return checked(tmp_path_factory.mktemp("sound"), scenarios, SOUND)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_verdict_is_right(results, name):
    played = scenario(results, name)
    assert SCENARIOS[name][0] in (played["failure"] or {"message": played["status"]})["message"]


def test_only_what_the_backend_did_is_a_finding(results):
    blamed = {name for finding in results["findings"] for name in finding["scenarios"]}
    assert blamed == {"a transient part leaks", "a refund that should be held is not"}


def test_the_replay_has_each_part_as_the_reader_was_left_with_it(results):
    items = scenario(results, "a citation is shown")["evidence"]["turns"][0]["items"]
    assert [item["type"] for item in items] == ["card", "card", "citation", "file", "message"]
    assert items[0]["text"] == '{"stage": "found"}'


def test_a_quota_is_set_up_whether_the_scenario_wanted_an_answer_or_an_error(tmp_path):
    results = checked(tmp_path, OVER_QUOTA, environment="STRANGER_QUOTA = 2\n")
    assert results["findings"] == []
    for name in OVER_QUOTA:
        assert (
            "own quota turned POST /api/chat away with 429" in scenario(results, name)["failure"]["message"]
        )

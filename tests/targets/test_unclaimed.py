"""The lines that a run gives for turnspec.toml do claim what its scenarios lack."""

import json
import re
import sys
from itertools import chain
from pathlib import Path

import pytest
from behave.parser import parse_file

from turnspec.common.errors import UsageError
from turnspec.common.suite_files import SUITE
from turnspec.harness import load_target
from turnspec.harness.capabilities import CAPABILITIES, TAG_PREFIX
from turnspec.harness.drivers.protocols import PROTOCOLS
from turnspec.harness.engine.unclaimed import lines_for

CUSTOM = 'frames = { text = "raw" }\nbody = { question = "{prompt}" }\n'


@pytest.fixture(scope="module")
def needs():
    """What each scenario needs, and each capability alone."""
    features = (parse_file(str(path)) for path in (SUITE / "features").glob("*.feature"))
    scenarios = chain.from_iterable(feature.walk_scenarios() for feature in features)
    tags = ([tag for tag in scenario.effective_tags if tag.startswith(TAG_PREFIX)] for scenario in scenarios)
    named = {frozenset(tag.removeprefix(TAG_PREFIX) for tag in each) for each in tags}
    return {each for each in named if each <= CAPABILITIES.keys()} | {
        frozenset([name]) for name in CAPABILITIES
    }


def with_lines(text, lines):
    """As a person would add them, with values of their own for the capitals."""
    for line in (re.sub("SECONDS", "30", re.sub("FOLDER", ".", line)) for line in lines):
        if line.endswith(" under [environment]"):
            text += f"[environment]\n{line.removesuffix(' under [environment]')}\n"
        elif line.startswith("capabilities = [..."):
            text = text.replace('capabilities = ["retries"]', line.replace("...", '"retries"'))
        else:
            text = f"{line}\n{text}"
    return text


@pytest.mark.parametrize("more", ["", 'capabilities = ["retries"]\ncommand = "start"\n'])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_lines_claim_all_that_is_lacking_and_lose_nothing(tmp_path, needs, protocol, more):
    def load(text):
        (tmp_path / "turnspec.toml").write_text(text)
        return load_target(tmp_path / "turnspec.toml")

    text = f'url = "http://127.0.0.1:1"\nprotocol = "{protocol}"\n{CUSTOM * (protocol == "custom")}{more}'
    target = load(text)
    for lacking in filter(None, {each - target.claims() for each in needs}):
        if protocol == "custom" and not all(map(target.driver.can_check, lacking)):
            assert bool(lines_for(target, lacking)) == lacking.isdisjoint({"caller-tools", "contract"})
        elif lines := lines_for(target, lacking):
            assert load(with_lines(text, lines)).claims() >= lacking | target.claims(), lines
        else:
            impossible = next(name for name in lacking if not target.driver.can_check(name))
            with pytest.raises(UsageError, match="no way to check"):
                load(f'capabilities = ["{impossible}"]\n{text.replace(more, "") if more else text}')


def test_a_described_protocol_is_told_what_to_describe(tmp_path):
    text = (
        f'url = "http://127.0.0.1:1"\nprotocol = "custom"\ncapabilities = []\n{CUSTOM}routes.stop = "/stop"'
    )
    (tmp_path / "turnspec.toml").write_text(text)
    lines = lines_for(load_target(tmp_path / "turnspec.toml"), ["reasoning", "cancel"])
    assert lines == ['capabilities = [..., "reasoning", "cancel"]', "thinking under [frames]"]


def test_no_line_is_given_for_a_proxy_in_front_of_a_websocket(tmp_path):
    (tmp_path / "turnspec.toml").write_text(f'url = "ws://127.0.0.1:1"\nprotocol = "custom"\n{CUSTOM}')
    assert lines_for(load_target(tmp_path / "turnspec.toml"), ["proxy"]) == []


OWN = """Feature: Own
  @needs.tools @needs.history
  Scenario: By its tags
    Given the model will answer "Yes"
    When the reader asks "Well?"
    Then the finished answer reads "Yes"

  Scenario: By a step
    Given the reader has asked "Well?" and been told "No"
    And the model will answer "Yes"
    When the reader regenerates the answer
    Then the finished answer reads "Yes"

  @needs.cancel
  Scenario: Beyond its protocol
    Given the model will answer "Yes"
    When the reader asks "Well?"
    Then the finished answer reads "Yes"
"""


def test_an_unsupported_scenario_gives_the_line_that_enables_it(shell):
    def check(text):
        (shell.folder / "turnspec.toml").write_text(text)
        shell.run("turnspec", "check", "own.feature", "--jobs=1")
        return json.loads((shell.folder / "reports" / "results.json").read_text())["scenarios"][:3]

    (shell.folder / "own.feature").write_text(OWN)
    servers = str(Path(__file__).with_name("servers"))
    command = json.dumps(
        [sys.executable, "-m", "uvicorn", "agent:app", "--app-dir", servers, "--port={port}"]
    )
    text = f'url = "http://127.0.0.1:{{port}}"\ncommand = {command}\nready = "/warm"\nprotocol = "ag-ui"\n'
    text += 'routes = { run = "/agui" }\ncapabilities = ["retries"]\n'
    *reasons, hopeless = (scenario["reason"] for scenario in check(text))
    assert hopeless.endswith("No claim in turnspec.toml would enable this.")
    for place, reason in enumerate(reasons):
        lines = reason.partition("turnspec.toml: ")[2].replace("NAME", "weather").split(" and ")
        assert check(with_lines(text, lines))[place]["status"] == "passed", lines

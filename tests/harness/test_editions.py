import pytest
from behave.parser import parse_feature

from turnspec.harness._runners.editions import FEATURES, keep_to_edition

OPENED = """
Feature: Opened to more backends
  @needs.tools @edition1.needs.reference
  Rule: On a rule
    Scenario: Plain
      Given anything

  Rule: Elsewhere
    @edition1.needs.contract @edition2.needs.history
    Scenario Outline: Rows
      Given <what>

      @edition1.needs.reference
      Examples:
        | what |
        | this |

    @edition.2
    Scenario: New
      Given anything
"""


@pytest.mark.parametrize(
    ("edition", "needs"),
    [(1, [{"tools", "reference"}, {"contract", "reference"}]), (2, [{"tools"}, {"history"}, set()])],
)
def test_an_old_scenario_needs_what_its_edition_says(edition, needs):
    features = [parse_feature(OPENED, filename=str(FEATURES / "opened.feature"))]
    keep_to_edition(features, edition)
    assert needs == [
        {tag.removeprefix("needs.") for tag in case.effective_tags if tag.startswith("needs.")}
        for case in features[0].walk_scenarios()
    ]

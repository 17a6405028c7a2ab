"""The reference pipeline behind a scenario."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.backends.reference.backend import Reference
from turnspec.harness.capabilities import why_not
from turnspec.harness.errors import NotChecked


def pipeline_of(scenario: Scenario) -> Reference:
    if not isinstance(scenario.backend, Reference):
        raise NotChecked(why_not("reference"))
    return scenario.backend

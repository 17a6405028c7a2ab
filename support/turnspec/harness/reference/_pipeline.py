"""The reference pipeline behind a scenario."""

from turnspec.harness._backends.reference.backend import Reference
from turnspec.harness._capabilities import why_not
from turnspec.harness._errors import NotChecked
from turnspec.harness._scenario.scenario import Scenario


def pipeline_of(scenario: Scenario) -> Reference:
    if not isinstance(scenario.backend, Reference):
        raise NotChecked(why_not("reference"))
    return scenario.backend

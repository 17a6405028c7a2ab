"""The contract's own routes."""

from turnspec.harness._capabilities import why_not
from turnspec.harness._drivers.contract import ContractDriver
from turnspec.harness._errors import NotChecked
from turnspec.harness._scenario.scenario import Scenario


def api_of(scenario: Scenario) -> ContractDriver:
    driver = scenario.backend.driver()
    if not (isinstance(driver, ContractDriver) and scenario.backend.offers("contract")):
        raise NotChecked(why_not("contract"))
    return driver

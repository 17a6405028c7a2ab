"""What cannot be asked of a backend that offers its readers OpenAI's own API."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.drivers.openai.base import OpenAiDriver
from turnspec.harness.errors import NotChecked


def need_a_say_in_the_history(scenario: Scenario) -> None:
    """The suite is that API's client, so it would be blaming the backend for what it sent itself."""
    if isinstance(scenario.backend.driver(), OpenAiDriver):
        raise NotChecked("In OpenAI's API it is the client that leaves out what the provider refuses.")

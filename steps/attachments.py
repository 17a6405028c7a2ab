"""Images that go with a question."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.sentences import given, then, when


@given('the provider cannot read the image "{name:Text}"')
def will_refuse(scenario: Scenario, name: str) -> None:
    scenario.do(actions.WillRefuseImage(name))


@when('the reader attaches the image "{name:Text}"')
def attaches(scenario: Scenario, name: str) -> None:
    scenario.do(actions.Attach(name))


@when('the reader sends the image "{name:Text}" with no words')
def sends_alone(scenario: Scenario, name: str) -> None:
    scenario.do(actions.SendImageAlone(name))


@then('the model is shown the image "{name:Text}"')
def image_is_sent(scenario: Scenario, name: str) -> None:
    checks.images_are_sent(scenario.settled_turn(), [name])


@then('the model is shown the image "{first:Text}" and then "{second:Text}"')
def images_are_sent(scenario: Scenario, first: str, second: str) -> None:
    checks.images_are_sent(scenario.settled_turn(), [first, second])


@then("the model is shown no image")
def no_image_is_sent(scenario: Scenario) -> None:
    checks.images_are_sent(scenario.settled_turn(), [])


@then("each question in the reopened conversation has its images")
def images_are_stored(scenario: Scenario) -> None:
    checks.reopened_has_its_images(scenario.history)

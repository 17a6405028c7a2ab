"""How an operator sets the reference pipeline up, and who can then reach it."""

from turnspec.harness import Scenario, checks
from turnspec.harness.contract import requests
from turnspec.harness.reference import access, operating
from turnspec.harness.sentences import given, then, when

TIME_LIMITS = {
    "a quiet stream": "TURNSPEC_KEEP_ALIVE_SECONDS",
    "provider silence": "TURNSPEC_SILENCE_SECONDS",
    "tool time": "TURNSPEC_TOOL_SECONDS",
}
SIZE_LIMITS = {"one item": "TURNSPEC_MAX_ITEM_BYTES", "one provider frame": "TURNSPEC_MAX_FRAME_BYTES"}
COUNT_LIMITS = {"turns running at once": "TURNSPEC_MAX_RUNNING", "turns waiting": "TURNSPEC_MAX_WAITING"}
QUESTION = {"prompt": "Read me your files."}


@given("the limit on {setting} is {value:Seconds}", setting=TIME_LIMITS)
@given("the limit on {setting} is {value:Size}", setting=SIZE_LIMITS)
@given("the limit on {setting} is {value:Number}", setting=COUNT_LIMITS)
def limit_is(scenario: Scenario, setting: str, value: float) -> None:
    operating.configure(scenario, **{setting: str(value)})


@given('pages on "{origin:Text}" are allowed')
def allows_origin(scenario: Scenario, origin: str) -> None:
    operating.configure(scenario, TURNSPEC_CORS_ORIGINS=origin)


@given("the server has an API key")
def has_key(scenario: Scenario) -> None:
    operating.require_key(scenario)


@when("an operator starts a server")
def starts(scenario: Scenario) -> None:
    operating.start_server(scenario)


@when('an operator starts a server on the address "{host:Text}"')
def starts_on(scenario: Scenario, host: str) -> None:
    operating.start_server(scenario, f"--host={host}")


@when('a page on "{origin:Text}" tries to ask a question')
def page_asks(scenario: Scenario, origin: str) -> None:
    requests.submit(scenario, QUESTION, origin=origin)


@when('a page on "{origin:Text}" tries to list the conversations')
def page_lists(scenario: Scenario, origin: str) -> None:
    requests.list_conversations(scenario, origin=origin)


@when('a request addressed to "{host:Text}" tries to ask a question')
def rebound_page_asks(scenario: Scenario, host: str) -> None:
    requests.submit(scenario, QUESTION, host=host)


@then("it listens on this machine only")
def loopback_only(scenario: Scenario) -> None:
    operating.expect_loopback_only(scenario)


@then('it refuses to start, mentioning "{words:Text}"')
def refuses_to_start(scenario: Scenario, words: str) -> None:
    operating.expect_refusal_to_start(scenario, words)


@then("the page may read the reply")
def page_may_read(scenario: Scenario) -> None:
    checks.page_may_read_reply(scenario.history)


@then("every route refuses a stranger with {credentials}", credentials=access.CREDENTIALS)
def refuses_stranger(scenario: Scenario, credentials: str) -> None:
    access.expect_every_route_refuses(scenario, credentials)


@then('the turn\'s link alone shows "{text:Text}"')
def link_shows(scenario: Scenario, text: str) -> None:
    access.expect_link_shows(scenario, text)

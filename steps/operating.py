"""How an operator sets the reference pipeline up, and who can then reach it."""

from turnspec.harness._acts import operating, requests
from turnspec.harness._checks import replies, strangers
from turnspec.harness._runners.sentences import given, then, when
from turnspec.harness._stage import Stage

TIME_LIMITS = {
    "a quiet stream": "TURNSPEC_KEEP_ALIVE_SECONDS",
    "provider silence": "TURNSPEC_SILENCE_SECONDS",
    "tool time": "TURNSPEC_TOOL_SECONDS",
}
SIZE_LIMITS = {"one item": "TURNSPEC_MAX_ITEM_BYTES", "one provider frame": "TURNSPEC_MAX_FRAME_BYTES"}
COUNT_LIMITS = {"turns running at once": "TURNSPEC_MAX_RUNNING", "turns waiting": "TURNSPEC_MAX_WAITING"}
CREDENTIALS = {
    "no key": strangers.no_key,
    "the wrong key": strangers.wrong_key,
    "the token of the first turn": strangers.first_token,
}
QUESTION = {"prompt": "Read me your files."}


@given("the limit on {setting} is {value:Seconds}", setting=TIME_LIMITS)
@given("the limit on {setting} is {value:Size}", setting=SIZE_LIMITS)
@given("the limit on {setting} is {value:Number}", setting=COUNT_LIMITS)
def limit_is(stage: Stage, setting: str, value: float) -> None:
    stage.reference.configure(**{setting: str(value)})


@given('pages on "{origin:Text}" are allowed')
def allows_origin(stage: Stage, origin: str) -> None:
    stage.reference.configure(TURNSPEC_CORS_ORIGINS=origin)


@given("the server has an API key")
def has_key(stage: Stage) -> None:
    stage.reference.require_key()


@when("an operator starts a server")
def starts(stage: Stage) -> None:
    operating.start_server(stage)


@when('an operator starts a server on the address "{host:Text}"')
def starts_on(stage: Stage, host: str) -> None:
    operating.start_server(stage, f"--host={host}")


@when('a page on "{origin:Text}" tries to ask a question')
def page_asks(stage: Stage, origin: str) -> None:
    requests.submit(stage, QUESTION, origin=origin)


@when('a page on "{origin:Text}" tries to list the conversations')
def page_lists(stage: Stage, origin: str) -> None:
    requests.list_conversations(stage, origin=origin)


@when('a request addressed to "{host:Text}" tries to ask a question')
def rebound_page_asks(stage: Stage, host: str) -> None:
    requests.submit(stage, QUESTION, host=host)


@then("it listens on this machine only")
def loopback_only(stage: Stage) -> None:
    operating.expect_loopback_only(stage)


@then('it refuses to start, mentioning "{words:Text}"')
def refuses_to_start(stage: Stage, words: str) -> None:
    operating.expect_refusal_to_start(stage, words)


@then("the page may read the reply")
def page_may_read(stage: Stage) -> None:
    replies.expect_readable_by_page(stage)


@then("every route refuses a stranger with {credentials}", credentials=CREDENTIALS)
def refuses_stranger(stage: Stage, credentials: strangers.Credentials) -> None:
    strangers.expect_every_route_refuses(stage, credentials)


@then('the turn\'s link alone shows "{text:Text}"')
def link_shows(stage: Stage, text: str) -> None:
    strangers.expect_link_shows(stage, text)

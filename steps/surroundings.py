"""What stands around a backend: a proxy in front, a provider with ways of its own, and careless clients."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.reference import operating
from turnspec.harness.sentences import given, then, when


@given("a proxy in front hangs up on quiet connections")
def proxy_in_front(scenario: Scenario) -> None:
    operating.shorten_wait(scenario, "proxy", TURNSPEC_KEEP_ALIVE_SECONDS="0.1")


@given("the backend has a limit on provider silence")
def limits_silence(scenario: Scenario) -> None:
    operating.shorten_wait(scenario, "silence-limit", TURNSPEC_SILENCE_SECONDS="1.0")


@given('the reader has asked "{prompt:Text}" and the model has yet to begin')
def waits_on_the_model(scenario: Scenario, prompt: str) -> None:
    scenario.do(actions.AskUntilModelIsCalled(prompt))


@when("nothing happens for a long time")
def time_passes(scenario: Scenario) -> None:
    scenario.do(actions.LetTimePass())


@when("the silence outlasts the backend's limit")
def silence_outlasts_limit(scenario: Scenario) -> None:
    scenario.do(actions.OutlastSilenceLimit())


@then("the proxy has no cause to hang up")
def stream_is_kept_alive(scenario: Scenario) -> None:
    checks.stream_is_kept_alive(scenario.history)


@then("the stream asks not to be buffered")
def buffering_is_off(scenario: Scenario) -> None:
    scenario.do(actions.NoteStreamHeaders())
    checks.buffering_is_off(scenario.history)


@given('the provider\'s dialect is "{name:Text}"')
def speaks_dialect(scenario: Scenario, name: str) -> None:
    scenario.do(actions.SpeakDialect(name))


@then("each call is run as the model made it")
def calls_are_run_as_made(scenario: Scenario) -> None:
    checks.calls_are_run_as_made(scenario.settled_turn())


@when("a question arrives with half of its JSON missing")
def sends_half(scenario: Scenario) -> None:
    scenario.do(actions.SendHalfARequest())


@when("the reader tries to rejoin a conversation that never began")
def rejoins_nothing(scenario: Scenario) -> None:
    scenario.do(actions.RejoinUnknownConversation())


@then("the backend replies without an error of its own")
def replies_soundly(scenario: Scenario) -> None:
    checks.reply_is_no_server_error(scenario.history)

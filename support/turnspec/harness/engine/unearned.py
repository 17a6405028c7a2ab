"""What keeps any check from telling, whichever way it came out: a quota, or a fault that never landed."""

from http import HTTPStatus

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.checks.premises import tools_were_offered
from turnspec.harness.drivers.driver import RefusedRequest
from turnspec.harness.errors import CannotTell, Unearned
from turnspec.harness.history.facts import ModelEnded, StreamRefused
from turnspec.replay import Rejection, Reply

_QUOTA = (
    "The backend's own quota turned {request} away with 429, before any call to the model. That is set-up "
    "and no defect: raise its limit for the run, or sign in as a user who has none."
)


def over_quota(scenario: Scenario, error: Exception | None = None) -> CannotTell | None:
    """After a failure of the provider's, a 429 may be that failure's or a circuit breaker's."""
    history = scenario.history
    if scenario.offers("reference") or any(end.failed for end in history.all(ModelEnded)):
        return None
    refusals = [(each.request, each.status) for each in history.all(StreamRefused)]
    if isinstance(error, RefusedRequest):
        refusals.append(
            (f"{error.reply.request.method} {error.reply.request.url.path}", error.reply.status_code)
        )
    request = next((request for request, status in refusals if status == HTTPStatus.TOO_MANY_REQUESTS), None)
    return CannotTell(_QUOTA.format(request=request)) if request else None


def raise_if_unearned(scenario: Scenario) -> None:
    """For a check that has passed."""
    history = scenario.history
    for turn in scenario.turns:
        record = turn.record
        if not record.asked.bad_calls:  # the suite chose these, from turnspec.toml
            tools_were_offered(history, {line.name for line in record.asked.script})
        if not record.view.ended or record.stopped or record.given_up or record.side_calls:
            continue
        first = next(iter(turn.script.answers), None)
        is_a_fault = isinstance(first, Rejection) or (isinstance(first, Reply) and first.fault)
        is_first_fault = not any(end.failed for end in history.all(ModelEnded))
        if is_a_fault and is_first_fault and not record.calls:
            raise over_quota(scenario) or Unearned(
                f'The backend never called the model for "{turn.script.prompt[:200]}", so it never met the '
                "provider's failure."
            )

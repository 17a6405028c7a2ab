"""The provider imitates OpenAI, in its own way."""

from difflib import get_close_matches

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.probing import unjudged_scenario
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import given
from turnspec.harness.errors import CannotTell, NotChecked
from turnspec.replay import DIALECTS, Say

_QUESTION = "Which language do you speak?"
_uses_chat_completions: dict[str, bool] = {}  # by the provider's key, which is a run's own


@given('the provider\'s dialect is "{name:Text}"')
def speak_dialect(scenario: Scenario, name: str) -> None:
    known = name.strip().lower()
    if known not in DIALECTS:
        nearest = get_close_matches(known, DIALECTS, n=1, cutoff=0)[0]
        raise CannotTell(f'There is no dialect "{name}". The nearest is "{nearest}".')
    scenario.need("dialects")
    if not _streams_chat_completions(scenario, known):
        raise NotChecked(
            "The backend did not stream its answer from Chat Completions. "
            "If it does for another model, name that one as dialects_model."
        )
    scenario.model.dialect, dialect = known, DIALECTS[known]
    scenario.note("model", "note", f"{dialect.difference} Sent by: {dialect.senders}.")


def _streams_chat_completions(scenario: Scenario, dialect: str) -> bool:
    """Whether the backend streams from Chat Completions. It is asked once a run.

    A dialect changes nothing in any other API, so there its scenario would pass without checking anything.
    """
    backend, provider = scenario.backend, scenario.provider
    if provider.key not in _uses_chat_completions:
        with unjudged_scenario(backend, provider) as probe:
            probe.model.dialect = dialect
            probe.model.will(Say("This one."))
            begin_turn(probe, probe.model.script(_QUESTION)).reader.wait_for_close()
        if not (calls := [call for call in provider.calls if call.prompt == _QUESTION]):
            raise CannotTell("The backend did not call the model. Check dialects_model.")
        _uses_chat_completions[provider.key] = calls[0].api == "chat" and bool(calls[0].body.get("stream"))
    return _uses_chat_completions[provider.key]

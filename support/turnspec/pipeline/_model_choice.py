"""Which provider and model answer a turn that leaves out one or both."""

from typing import NamedTuple

from turnspec.common.errors import UsageError
from turnspec.pipeline.settings import Settings
from turnspec.providers.catalogue import PROVIDERS
from turnspec.providers.models import provider_of

_ONE_SERVER = frozenset({"openai", "openai-chat"})  # both are called at OPENAI_BASE_URL


class Choice(NamedTuple):
    provider_id: str | None
    model: str | None


def default_choice(settings: Settings) -> Choice:
    """Raises UsageError if no turn could use it."""
    provider_id, model = settings.default_provider, settings.default_model
    if provider_id in PROVIDERS and "default_model" not in settings.model_fields_set:
        return Choice(provider_id, PROVIDERS[provider_id].usual_model)
    if provider_id == "agent" and model not in settings.agents:
        raise UsageError("TURNSPEC_DEFAULT_PROVIDER is agent, so TURNSPEC_DEFAULT_MODEL must name an agent")
    if model in settings.agents:
        return Choice("agent", model)
    if not (chosen := provider_id or provider_of(model)):
        raise UsageError(
            f"The provider of TURNSPEC_DEFAULT_MODEL, {model!r}, is not known: "
            "set TURNSPEC_DEFAULT_PROVIDER to openai, anthropic, or openai-chat for most local servers"
        )
    return Choice(chosen, model)


def complete(asked: Choice, threads: Choice | None, settings: Settings) -> Choice:
    """Fills in from the thread's latest turn, then from the settings. What cannot be told stays None."""
    default = default_choice(settings)
    known = [threads, default] if threads else [default]
    if asked.model is None:
        return _with_model(asked.provider_id, known)
    if asked.provider_id:
        return asked
    fitting = (one.provider_id for one in known if one.model == asked.model)
    return Choice(next(fitting, None) or _provider_by_name(asked.model, settings), asked.model)


def _with_model(provider_id: str | None, known: list[Choice]) -> Choice:
    if provider_id is None:
        return known[0]
    alike = _ONE_SERVER if provider_id in _ONE_SERVER else {provider_id}
    usual = PROVIDERS[provider_id].usual_model if provider_id in PROVIDERS else None
    return Choice(provider_id, next((one.model for one in known if one.provider_id in alike), usual))


def _provider_by_name(model: str, settings: Settings) -> str | None:
    if model in settings.agents:
        return "agent"
    named, default = provider_of(model), settings.default_provider
    return default if default in PROVIDERS and (named is None or {named, default} <= _ONE_SERVER) else named

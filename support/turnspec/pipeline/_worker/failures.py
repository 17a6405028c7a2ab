"""What a reader is told when a model call fails. The provider's own words are for the operator's log."""

from turnspec.providers.decoder import TOO_LARGE
from turnspec.providers.rejections import TOO_LONG
from turnspec.providers.stream import ProviderError

_PLAIN_SENTENCES = {
    "provider_auth": "The model's provider did not accept this server's key.",
    "provider_rate_limited": "The model's provider is taking no more requests just now. Try again later.",
    "provider_unavailable": "The model's provider is not available just now. Try again later.",
    "provider_rejected": "The model's provider refused the request.",
    "provider_malformed": "The model's provider sent something that could not be read.",
    TOO_LONG: "This turn is too long for the model. Ask something shorter, and the conversation can go on.",
}
_OTHERWISE = "The model's provider reported an error before the answer was finished."
# The adapters write these messages themselves, and they name at most a setting or its limit.
_OWN_WORDS = frozenset(
    {"provider_not_configured", "provider_cut", "provider_silent", "provider_frame_too_large", TOO_LARGE}
)


def for_readers(error: ProviderError) -> str:
    if not error.private or error.code in _OWN_WORDS:
        return error.message
    return _PLAIN_SENTENCES.get(error.code, _OTHERWISE)

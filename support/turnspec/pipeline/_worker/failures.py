"""What a reader is told when a run fails. Whatever else is known goes to the operator's log."""

import logging

from turnspec.pipeline._worker.output import RunFailure, well_formed
from turnspec.protocol import ErrorDetail
from turnspec.providers._rejections import TOO_LONG
from turnspec.providers._stream import ProviderError

# These errors quote the provider or the network, whose words name accounts, plans, hosts and ports.
_PLAIN_SENTENCES = {
    "provider_auth": "The model's provider did not accept this server's key.",
    "provider_rate_limited": "The model's provider is taking no more requests just now. Try again later.",
    "provider_unavailable": "The model's provider is not available just now. Try again later.",
    "provider_rejected": "The model's provider refused the request.",
    "provider_error": "The model's provider reported an error before the answer was finished.",
    "provider_malformed": "The model's provider sent something that could not be read.",
    TOO_LONG: "This turn is too long for the model. Ask something shorter, and the conversation can go on.",
    "history_unavailable": "The conversation could not be read just now. Try again later.",
}
logger = logging.getLogger("turnspec")


def explain(run_id: str, error: Exception, *, stopped: bool) -> ErrorDetail:
    if stopped:
        return ErrorDetail(
            code="worker_stopped", message="The worker was shut down before the turn was over."
        )
    if isinstance(error, RunFailure | ProviderError):
        logger.warning("Run %s failed with %s: %.700r", run_id, error.code, error.message)
        return ErrorDetail(
            code=error.code, message=_PLAIN_SENTENCES.get(error.code) or well_formed(error.message)
        )
    logger.error("Run %s failed", run_id, exc_info=error)
    return ErrorDetail(
        code="internal_error", message="The turn failed in the worker, whose log has the cause."
    )

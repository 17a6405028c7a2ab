"""A protection that a sound backend may lack is only suggested, unless the backend claims it."""

from collections.abc import Collection
from typing import get_args

from turnspec.harness.backends.target import Target
from turnspec.harness.capabilities import why_not, with_implied
from turnspec.harness.drivers.openai.base import OpenAiDriver
from turnspec.harness.outcome import Diagnosis, Outcome

TAG_PREFIX = "suggests."
# A law that cannot be kept without the protection. Any other that is broken is still a defect.
_LAW_THAT_NEEDS = {"provider-habits": "counted", "null-characters": "agreed"}


def excuse(outcome: Outcome, protections: Collection[str], target: Target | None) -> None:
    """Makes the failure a suggestion if the scenario is about a protection that the target does not claim.

    A crash is never excused, and nor is a fault that the History shows to be about something else.
    """
    fault = outcome.failure.fault if outcome.failure else ""
    if fault == "repeated answer":
        protections = ["deltas"]
    elif fault in get_args(Diagnosis) or any(each.cause == "crash" for each in outcome.failures):
        return
    lacking = lacked_by(target, protections)
    if lacking and outcome.failure and outcome.status == "failed":
        outcome.status, outcome.reason = "suggestion", why_not(lacking[0])
        outcome.failure.fault = fault if fault == "repeated answer" else ""
        for protection in lacking:
            outcome.violations.pop(_LAW_THAT_NEEDS.get(protection, ""), None)


def lacked_by(target: Target | None, protections: Collection[str]) -> list[str]:
    return sorted(set(protections) - _claimed_by(target)) if target else []


def _claimed_by(target: Target) -> frozenset[str]:
    claims = with_implied(target.claims())
    if "restart" not in (target.capabilities or ()) and "contract" not in claims:
        claims -= {"restart"}  # a command lets the suite restart it, and promises nothing
    # The readers of a gateway are programs, which are told why a call failed. Any other's are people.
    return claims if issubclass(target.driver, OpenAiDriver) else claims | {"private-errors"}

"""What a target could claim and does not, each with the lines of turnspec.toml that would claim it."""

import json
from collections.abc import Collection

from turnspec.harness.backends.target import Target
from turnspec.harness.capabilities import CAPABILITIES
from turnspec.harness.drivers.custom.driver import CustomDriver
from turnspec.harness.drivers.driver import transport_of
from turnspec.harness.outcome import Unclaimed

# What a driver may need, and the part of a described protocol that gives it.
_DESCRIBED_BY = {
    "reasoning": "thinking under [frames]",
    "usage": "prompt_tokens and completion_tokens under [frames]",
    "finish-reasons": "finish_reason under [frames]",
    **dict.fromkeys(("tools", "tool-failures"), "tool_call and tool_result under [frames]"),
    "resume()": "[requests.resume]",
    "cursors": "{cursor} in that request",
    "cancel()": "[requests.stop]",
    "stored()": "[store]",
    "listed()": "[requests.list]",
    "delete()": "[requests.delete]",
    "regenerate": "[requests.regenerate]",
    "edit": "[requests.edit]",
    "attachments": "{attachments} in the question's request",
    "approval": "[requests.decide], with approval under [frames]",
}


def unclaimed_by(target: Target, claims: frozenset[str]) -> list[Unclaimed]:
    lacking = (name for name in CAPABILITIES if name not in claims)
    return [Unclaimed(name=name, line=" and ".join(lines_for(target, [name])) or None) for name in lacking]


def with_remedy(target: Target | None, reason: str, lacking: Collection[str] = ()) -> str:
    """Why a scenario is unsupported, and what would enable it. A reason names its capability in brackets."""
    if target is None:
        return reason
    lacking = lacking or [name for name in CAPABILITIES if f"({name})" in reason]
    if lines := lines_for(target, lacking):
        return f"{reason} If the backend can, add to turnspec.toml: {' and '.join(lines)}"
    return f"{reason} No claim in turnspec.toml would enable this."


def lines_for(target: Target, lacking: Collection[str]) -> list[str]:
    """What to add to turnspec.toml to claim them all, or nothing if one of them could not be checked."""
    if not all(_could_check(target, name) or _descriptions(target, name) for name in lacking):
        return []
    lines, to_list = [*{line: None for name in lacking for line in _descriptions(target, name)}], []
    for name in lacking:
        key = CAPABILITIES[name].key
        if key and not key.is_in(target):
            lines.append((key.line_for_a_command if target.command else "") or key.line)
        if not key or key.has_other_uses:
            to_list.append(name)
    if target.capabilities is not None:
        listed = ["...", *map(json.dumps, to_list)]
    elif all(CAPABILITIES[name].key for name in to_list):
        return lines
    else:  # a new list takes the place of what the protocol claims
        listed = [*map(json.dumps, sorted({*target.claims(), *to_list}))]
    return [f"capabilities = [{', '.join(listed)}]", *lines] if to_list else lines


def _descriptions(target: Target, name: str) -> list[str]:
    """What a described protocol must say first, if it does not yet."""
    if (
        name not in CAPABILITIES
        or not issubclass(target.driver, CustomDriver)
        or target.driver.can_check(name)
    ):
        return []
    return [_DESCRIBED_BY[need] for need in CAPABILITIES[name].driver_needs if need in _DESCRIBED_BY]


def _could_check(target: Target, name: str) -> bool:
    if name not in CAPABILITIES or not target.driver.can_check(name):
        return False
    needs = CAPABILITIES[name].transport_needs
    return not needs or bool(getattr(transport_of(target.driver), needs))

"""What a target could claim and does not, each with the line of turnspec.toml that would claim it."""

from turnspec.harness.backends.target import Target
from turnspec.harness.capabilities import CLAIMABLE
from turnspec.harness.outcome import Unclaimed

_KEYS_THAT_CLAIM = {
    "approval": 'approval_tool = { name = "NAME", arguments = {} }',
    "proxy": "proxy_idle_seconds = 60",
    "served-tools": 'TOOLS_URL = "{tools}" under [environment]',
    "silence-limit": "provider_silence_seconds = SECONDS",
    "users": 'other_user = { headers = { authorization = "Bearer TOKEN" } }',
}


def unclaimed_by(target: Target, claims: frozenset[str]) -> list[Unclaimed]:
    return [
        Unclaimed(name=name, line=_line_for(name, target) if target.driver.can_check(name) else None)
        for name in CLAIMABLE
        if name not in claims
    ]


def _line_for(capability: str, target: Target) -> str:
    """What to add to turnspec.toml. If the file lists no capabilities, a setting alone makes the claim."""
    if key := _KEYS_THAT_CLAIM.get(capability):
        return key
    given, setting = {
        "tools": (target.tool or target.workspace, 'tool = { name = "NAME", arguments = {} }'),
        "workspace": (target.workspace, 'workspace = "FOLDER"'),
        "restart": (target.command, 'command = "COMMAND"'),
    }.get(capability, (True, ""))
    listed = f'capabilities = [..., "{capability}"]'
    return listed if given else setting if target.capabilities is None else f"{listed} and {setting}"

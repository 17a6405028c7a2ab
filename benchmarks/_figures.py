"""What a load yields: figures, each with the target that it is held to."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    """Lower is better in every one."""

    name: str
    unit: str
    values: dict[str, float]  # by server, or by size
    target: str = ""
    met: bool | None = None  # None if there is no target, or a server that it needs was left out


def shown(value: float) -> str:
    """Three digits are more than a shared machine can vouch for."""
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.{1 if value >= 10 else 2}f}"

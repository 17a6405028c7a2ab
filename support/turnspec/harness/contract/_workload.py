"""A coding agent's heavy turns. They are generated from a seed, and compress as real ones do."""

from functools import cache
from itertools import cycle, islice
from random import Random
from typing import NamedTuple

DELTA_CHARACTERS = 256
_ANSWER_CHARACTERS = 4096
_SMALL_BYTES = 1000
_MODULES = (
    *(f"src/billing/{name}.py" for name in ("invoices", "refunds", "tax_rates", "ledger")),
    *(f"src/catalog/{name}.py" for name in ("search", "pricing", "stock_levels")),
    *(f"src/accounts/{name}.py" for name in ("sessions", "permissions", "recovery")),
    *(f"src/shipping/{name}.py" for name in ("labels", "carriers", "customs", "tracking")),
    *(f"src/platform/{name}.py" for name in ("queue", "migrations", "telemetry")),
)


class HeavyTurn(NamedTuple):
    prompt: str
    results: dict[str, str]  # by call id
    answer: str


@cache
def earlier_turn(number: int) -> HeavyTurn:
    random = Random(number)
    return _turn(number, [_log(random, size) for size in (*[_SMALL_BYTES] * 5, 900_000)])


@cache
def measured_turn(number: int) -> HeavyTurn:
    random = Random(number)
    logs = [_log(random, size) for size in (*[_SMALL_BYTES] * 20, 1_100_000)]
    return _turn(number, [*logs, _diff(random)])


def _turn(number: int, results: list[str]) -> HeavyTurn:
    sentences = (
        f"I checked {module}, and its behaviour still matches the tests after the change. "
        for module in islice(cycle(_MODULES), number, number + 60)
    )
    return HeavyTurn(
        f"Run the checks for change {number}, and say what you find.",
        {f"tool-{number}-{place}": result for place, result in enumerate(results, 1)},
        "".join(sentences)[:_ANSWER_CHARACTERS],
    )


def _log(random: Random, size: int) -> str:
    """The first digest lies within 80 characters, so no preview compresses to nothing."""
    lines = (
        f"{line:06} {module} n={random.getrandbits(13)} {random.getrandbits(128):032x}\n"
        for line, module in enumerate(islice(cycle(_MODULES), size // 64 + 1), 1)
    )
    return "".join(lines)[:size]


def _diff(random: Random) -> str:
    return "".join(
        f"diff --git a/{module} b/{module}\n--- a/{module}\n+++ b/{module}\n@@ -1,12 +1,12 @@\n"
        + "".join(
            f'{sign}CHECK_{line} = "{random.getrandbits(128):032x}"\n' for sign in "-+" for line in range(12)
        )
        for module in _MODULES[:8]
    )

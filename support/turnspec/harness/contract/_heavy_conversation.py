"""What a scenario keeps of its heavy conversation, between the steps that play it and those that judge it."""

from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.contract._workload import HeavyTurn
from turnspec.harness.drivers.driver import Run
from turnspec.protocol import Response


class Played(NamedTuple):
    turn: HeavyTurn
    run: Run


@dataclass(slots=True)
class HeavyConversation:
    thread_id: str = field(default_factory=lambda: str(uuid4()))
    played: list[Played] = field(default_factory=list)
    on_the_phone: dict[str, Response] = field(default_factory=dict)  # by run id
    bytes: dict[str, int | None] = field(default_factory=dict)  # None where they cannot be counted


def conversation_of(scenario: Scenario) -> HeavyConversation:
    return scenario.kept(HeavyConversation, "heavy conversation")

"""The turns that a seed stands for, and the record of what became of each."""

import json
from dataclasses import dataclass, field
from random import Random

from turnspec.harness._filler import numbered_text
from turnspec.protocol import Response, SSEFrame
from turnspec.replay import CallTool, Hold, Reply, Say, Think

FILES = {f"file-{size}.txt": numbered_text(size) for size in (60, 3000, 30_000)}
_MODELS = ("gpt-5-mini", "gpt-5-codex", "claude-haiku-4.5", "claude-sonnet-4.5")
_MARKS = ("", "", "", "é", "潮", "🌊", '"', "\u2028.")
_LONGEST_THREAD = 8  # its history stays under the limit, so none may be left out


@dataclass(eq=False, slots=True)
class PlannedTurn:
    run_id: str
    thread_id: str
    model: str
    replies: list[Reply]
    holds: list[Hold] = field(default_factory=list)  # never released: only a cancel can end this turn
    cancel_after: float | None = None  # seconds from the 202
    overlaps: bool = False  # the next turn is submitted without waiting for this one
    joins_after: float = 0  # seconds from the 202 to the second reader's arrival
    drops: list[int] = field(default_factory=list)  # events that it takes before each time it hangs up

    live: list[SSEFrame] = field(default_factory=list)
    resumed: list[SSEFrame] = field(default_factory=list)
    stored: Response | None = None

    @property
    def prompt(self) -> str:
        return f"This is {self.run_id}."


def plan(seed: int, turns: int) -> list[list[PlannedTurn]]:
    random = Random(seed)
    threads: list[list[PlannedTurn]] = []
    while turns:
        name, length = f"thread-{len(threads)}", min(turns, random.randint(2, _LONGEST_THREAD))
        threads.append([_turn(random, f"{name}-turn-{number}", name) for number in range(length)])
        turns -= length
    return threads


def last_word(thread: list[PlannedTurn]) -> PlannedTurn:
    """One more turn, for when all is calm, so that each of the others is seen as history."""
    name = thread[0].thread_id
    return PlannedTurn(f"{name}-last", name, thread[-1].model, [Reply((Say(f"That is all of {name}."),))])


def _turn(random: Random, run_id: str, thread_id: str) -> PlannedTurn:
    def words(most: int) -> str:
        """No two are alike in the whole soak, so one that is lost, repeated or crossed shows."""
        tag, count = f"{random.getrandbits(32):x}", random.randint(3, most)
        return " ".join(f"{tag}-{number}{random.choice(_MARKS)}" for number in range(count))

    def reply(*parts: Say | CallTool) -> Reply:
        thinking = [Think(words(15))] if random.random() < 0.3 else []
        return Reply((*thinking, *parts), deltas_per_second=random.choice((None, 30, 60, 200)))

    def read() -> CallTool:
        return CallTool("readFile", json.dumps({"filePath": random.choice(list(FILES))}))

    rounds = [reply(Say(words(8)), *(read() for _ in range(random.randint(1, 2))))]
    answer = words(80)
    replies = [*rounds * (random.random() < 0.3), reply(Say(answer))]
    turn = PlannedTurn(run_id, thread_id, random.choice(_MODELS), replies, overlaps=random.random() < 0.3)
    turn.joins_after = random.choices((0, random.random(), 8), (60, 37, 3))[0]  # 8 s outlasts most logs
    turn.drops = [random.randint(0, 12) for _ in range(random.randint(1, 4))]
    if random.random() < 0.15:
        turn.cancel_after = random.choice((0, random.random()))
        turn.holds = [Hold(answer[: len(answer) // 2])] * (random.random() < 0.5)
    return turn

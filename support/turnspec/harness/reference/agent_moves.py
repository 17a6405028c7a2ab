"""What the agent will do in its next turn, rightly and wrongly."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.filler import numbered_text
from turnspec.harness.reference._agent import Move, will
from turnspec.harness.reference._puppet import Over, Puppet

_LINE_LIMIT = 16 * 1024 * 1024


def say(scenario: Scenario, text: str) -> None:
    will(scenario, lambda agent: agent.say(text))


def call(scenario: Scenario, tool: str, parameters: dict[str, object], times: int = 1) -> None:
    will(scenario, lambda agent: agent.request(tool, parameters, times), Puppet.hear_results)


def read_while_writing(scenario: Scenario, name: str, size: int) -> None:
    """It starts to write once the result has begun to arrive, so that both pipes are full at once."""
    will(
        scenario,
        lambda agent: agent.request("readFile", {"filePath": name}),
        lambda agent: agent.order("await"),
    )
    will(scenario, lambda agent: agent.say(numbered_text(size)), Puppet.hear_results)


def print_line(scenario: Scenario, text: str) -> None:
    _write(scenario, "write", text, f"prints “{text}”")


def log(scenario: Scenario, text: str, size: int) -> None:
    text = text or numbered_text(size)
    _write(scenario, "log", text, f"logs “{text}”" if len(text) <= 80 else f"logs {len(text):,} characters")


def hand_over(scenario: Scenario, files: list[tuple[str, str]]) -> None:
    """Each file is its name and its text."""
    will(scenario, lambda agent: agent.files.extend(files))


def conclude(scenario: Scenario, markdown: str, warning: str) -> None:
    will(scenario, lambda agent: agent.conclusion.update(markdown=markdown, warnings=[warning]))


def give_up(scenario: Scenario, message: str) -> None:
    def move(agent: Puppet) -> None:
        agent.send("error", {"code": "gave_up", "message": message}, message)
        raise Over

    will(scenario, move)


def exit_with(scenario: Scenario, status: int) -> None:
    will(scenario, lambda agent: agent.exit(status))


def make(scenario: Scenario, move: str) -> None:
    """`move` is one of MOVES."""
    will(scenario, _MOVES[move])


def _write(scenario: Scenario, verb: str, line: str, label: str) -> None:
    will(
        scenario,
        lambda agent: agent.note("note", label),
        lambda agent: agent.order(verb, f"{line}\n".encode()),
    )


def _repeat_id(agent: Puppet) -> None:
    agent.send("delta", {"text": "Again"}, "with an id that it has used", id="1")


def _open_five_requests(agent: Puppet) -> None:
    agent.request("wait", {}, 5)


def _conclude_early(agent: Puppet) -> None:
    agent.request("wait", {})


def _transfer_early(agent: Puppet) -> None:
    agent.send("transfer", {"name": "early.txt", "media_type": "text/plain", "data": ""}, "early.txt")


def _speak_another_version(agent: Puppet) -> None:
    agent.send("delta", {"text": "Hello"}, "in version 2", v=2)


def _reply_to_nothing(agent: Puppet) -> None:
    agent.send("delta", {"text": "Yes"}, "in reply to nothing", reply_to="nobody")


def _miscount(agent: Puppet) -> None:
    agent.miscount = 1


def _never_end_a_line(agent: Puppet) -> None:
    """A backend that waits for the end of the line waits for ever."""
    agent.note("fault", "writes more than 16 MiB with no line break")
    agent.order("write", b"x" * (_LINE_LIMIT + 1))
    agent.hear()


_MOVES: dict[str, Move] = {
    "wait": Puppet.wait,
    "hang": Puppet.hang,
    "start a process of its own": Puppet.start_daemon,
    "use an id twice": _repeat_id,
    "open a fifth tool request": _open_five_requests,
    "conclude while a tool is running": _conclude_early,
    "send a file before it concludes": _transfer_early,
    "speak version 2": _speak_another_version,
    "reply to a message never sent": _reply_to_nothing,
    "miscount its files": _miscount,
    "write a line with no end": _never_end_a_line,
}
MOVES = tuple(_MOVES)

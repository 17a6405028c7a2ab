"""Things that an agent can do in a turn, rightly and wrongly."""

from turnspec.harness._filler import numbered_text
from turnspec.harness.reference._puppet import Over, Puppet

_LINE_LIMIT = 16 * 1024 * 1024


def call(agent: Puppet, tool: str, parameters: dict[str, object], times: int = 1) -> None:
    agent.request(tool, parameters, times)
    agent.hear_results()


def read_while_writing(agent: Puppet, name: str, size: int) -> None:
    """It starts to write once the result has begun to arrive, so that both pipes are full at once."""
    agent.request("readFile", {"filePath": name})
    agent.order("await")
    agent.say(numbered_text(size))
    agent.hear_results()


def print_line(agent: Puppet, text: str) -> None:
    agent.note("note", f"prints “{text}”")
    agent.order("write", f"{text}\n".encode())


def log(agent: Puppet, text: str, size: int) -> None:
    text = text or numbered_text(size)
    agent.note("note", f"logs “{text}”" if len(text) <= 80 else f"logs {len(text):,} characters")
    agent.order("log", f"{text}\n".encode())


def conclude(agent: Puppet, markdown: str, warning: str) -> None:
    agent.conclusion = {"markdown": markdown, "warnings": [warning]}


def give_up(agent: Puppet, message: str) -> None:
    agent.send("error", {"code": "gave_up", "message": message}, message)
    raise Over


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


PLAIN_MOVES = {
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

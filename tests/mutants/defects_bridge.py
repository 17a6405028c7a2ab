"""Defects for the chapter Agent bridge."""

from tests.mutants.defect import Defect

TURN = "pipeline/_worker/agent_turn.py"
STATES = "bridge/states.py"
PROCESS = "bridge/process.py"

DEFECTS = [
    Defect(
        "An agent's words are held back until it concludes",
        TURN,
        {
            '            self._deltas.append(payload["text"])\n            self._say(payload["text"])\n': (
                "            pass\n"
            )
        },
        "The reader loses signal while an agent is writing",
        'The reader never got the words "The minutes are"',
    ),
    Defect(
        "An agent is sent only the newest question",
        TURN,
        {"history=list(_history(turn.history)),": "history=[],"},
        "An agent takes over a conversation from a model",
        "The agent was sent another conversation",
    ),
    Defect(
        "A tool's failure reaches the agent as its result",
        TURN,
        {"(ran.output, None) if ran.success else (None, ran.output)": "ran.output, None"},
        "The agent reads one file, and fails to read another",
        "The agent was sent another error than the reader saw",
    ),
    Defect(
        "An agent's tools run one at a time",
        TURN,
        {"asyncio.Semaphore(MAX_IN_FLIGHT)": "asyncio.Semaphore(1)"},
        "The reader stops an agent that has four tools running",
        "Only 1 of the 4 tools ran at once",
    ),
    Defect(
        "An agent's warnings are dropped",
        TURN,
        {"self._end_message(warnings)": "self._end_message()"},
        "The conclusion differs from what was streamed",
        "The agent's warnings were not kept",
    ),
    Defect(
        "Summary views carry the whole of an attachment",
        "protocol/items.py",
        {'update={"data": None, "truncated": True}': 'update={"truncated": True}'},
        "A file's name is a label, never a path",
        "The summary does not give the name alone",
    ),
    Defect(
        "A declined file is attached all the same",
        TURN,
        {"refusal)\n            return\n": "refusal)\n"},
        "The agent hands over one file too many",
        "The turn holds the wrong number of attachments",
    ),
    Defect(
        "A stray line takes the next message with it",
        "bridge/_transport.py",
        {"                self._on_stray(stray)\n": "                await self._read_line()\n"},
        "The agent prints a progress line, and floods its log",
        "The turn holds other things",
    ),
    Defect(
        "An agent's stderr is not read while it runs",
        PROCESS,
        {
            "Inflow(stderr, self._keep_tail)": (
                "Inflow(stderr, self._keep_tail)\n        asyncio.get_running_loop().remove_reader(stderr)"
            )
        },
        "The agent prints a progress line, and floods its log",
        "The reader never got an ending",
    ),
    Defect(
        "Writing to an agent waits until it reads",
        "bridge/pipes.py",
        {
            "self._closed = False\n        os.set_blocking(descriptor, False)": (
                "self._closed = False\n        os.set_blocking(descriptor, True)"
            )
        },
        "Both sides write a megabyte at the same moment",
        "The reader never got an ending",
    ),
    Defect(
        "An agent's lines are read with asyncio's default limit of 64 KiB",
        PROCESS,
        {"asyncio.StreamReader(limit=max_line_bytes)": "asyncio.StreamReader()"},
        "Both sides write a megabyte at the same moment",
        "The reader's answer is not what the agent wrote",
    ),
    Defect(
        "A repeated message id is accepted",
        STATES,
        {'if message["id"] in self._ids[side]:': 'if message["id"] in self.open_requests:'},
        "The agent breaks the protocol",
        "The turn should have been marked as an error",
    ),
    Defect(
        "A fifth open tool request is accepted",
        STATES,
        {"len(requests) >= MAX_IN_FLIGHT": "len(requests) > MAX_IN_FLIGHT"},
        "The agent breaks the protocol",
        'does not mention "in-flight"',
    ),
    Defect(
        "A line is buffered whole before it is measured",
        PROCESS,
        {"asyncio.StreamReader(limit=max_line_bytes)": "asyncio.StreamReader(limit=sys.maxsize)"},
        "The agent breaks the protocol",
        "The reader never got an ending",
    ),
    Defect(
        "An agent that exits early counts as finished",
        TURN,
        {
            "        log.stderr(agent.stderr_tail)\n": (
                "        if isinstance(error, BridgeClosed):\n"
                '            return "stop"\n'
                "        log.stderr(agent.stderr_tail)\n"
            )
        },
        "The agent exits halfway",
        "but was marked as completed",
    ),
    Defect(
        "An agent's deadline is announced and never enforced",
        TURN,
        {"asyncio.timeout(settings.agent_seconds)": "asyncio.timeout(None)"},
        "The agent outlives its deadline",
        "The reader never got an ending",
    ),
    Defect(
        "Only the agent's process group is killed",
        "bridge/_supervisor.py",
        {"        while self._reap():\n": "        while self._reap() and self.status is None:\n"},
        "The agent finishes",
        "A process of the agent's outlived its turn",
    ),
    Defect(
        "A stopped agent is not sent cancel",
        TURN,
        {"await bridge.send_cancel(reason)": "pass"},
        "The reader stops the agent",
        "The agent was never sent cancel",
    ),
    Defect(
        "An agent inherits the worker's whole environment",
        TURN,
        {"            agent_environment(settings),\n": '            __import__("os").environ,\n'},
        "A configured agent is started",
        "The agent inherited the pipeline's keys",
    ),
    Defect(
        "An agent's command is joined and run by a shell",
        PROCESS,
        {"                    *command,\n": '                    *("sh", "-c", " ".join(command)),\n'},
        "A configured agent is started",
        "The agent's arguments were changed, as a shell would",
    ),
]

"""Defects for the chapter Agent bridge."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect

_LINE_LIMIT = at("process.AgentProcess.init", "StreamReader()").argument("limit")

DEFECTS = [
    Defect(
        "An agent's words are held back until it concludes",
        [
            at("agent_turn.Conversation.take", "say()").dropped(),
            at("agent_turn.Conversation.take", "deltas.append()").dropped(),
        ],
        "The reader loses signal while an agent is writing",
        'The reader never got the words "The minutes are"',
    ),
    Defect(
        "An agent is sent only the newest question",
        [at("agent_turn.Conversation.hold", "send_start()").argument("history").becomes("[]")],
        "An agent takes over a conversation from a model",
        "The agent was sent another conversation",
    ),
    Defect(
        "A tool's failure reaches the agent as its result",
        [at("agent_turn.Conversation.answer", "_.success").becomes("True")],
        "The agent reads one file, and fails to read another",
        "The agent was sent another error than the reader saw",
    ),
    Defect(
        "An agent's tools run one at a time",
        [at("agent_turn.Conversation.init", "Semaphore()").argument(0).becomes("1")],
        "The reader stops an agent that has four tools running",
        "Only 1 of the 4 tools ran at once",
    ),
    Defect(
        "An agent's warnings are dropped",
        [at("agent_turn.Conversation.conclude", "end_message(_)").argument(0).becomes("()")],
        "The conclusion differs from what was streamed",
        "The agent's warnings were not kept",
    ),
    Defect(
        "Summary views carry the whole of an attachment",
        [at("items.summary_of", '"data"').value.becomes("item.data")],
        "A file's name is a label, never a path",
        "The summary does not give the name alone",
    ),
    Defect(
        "A declined file is attached all the same",
        [at("agent_turn.Conversation.attach", "send_transfer_ack()").condition.becomes("IT and False")],
        "The agent hands over one file too many",
        "The turn holds the wrong number of attachments",
    ),
    Defect(
        "A stray line takes the next message with it",
        [
            at("transport.BridgeTransport.read_message_bounded", "on_stray()").statement.becomes(
                "await self._read_line()"
            )
        ],
        "The agent prints a progress line, and floods its log",
        "The turn holds other things",
    ),
    Defect(
        "An agent's stderr is not read while it runs",
        [
            at("process.AgentProcess.init", "Inflow(A, keep_tail)").after(
                "asyncio.get_running_loop().remove_reader(A)"
            )
        ],
        "The agent prints a progress line, and floods its log",
        "The reader never got an ending",
    ),
    Defect(
        "Writing to an agent waits until it reads",
        [at("pipes.Outflow.init", "set_blocking()").argument(1).becomes("True")],
        "Both sides write a megabyte at the same moment",
        "The reader never got an ending",
    ),
    Defect(
        "An agent's lines are read with asyncio's default limit of 64 KiB",
        [_LINE_LIMIT.becomes("2**16")],
        "Both sides write a megabyte at the same moment",
        "The reader's answer is not what the agent wrote",
    ),
    Defect(
        "A repeated message id is accepted",
        [at("states.Exchange.order_fault", "A in ids[_]").becomes("A in self.open_requests")],
        "The agent breaks the protocol",
        "The turn should have been marked as an error",
    ),
    Defect(
        "A fifth open tool request is accepted",
        [at("states.Exchange.count_fault", "A >= MAX_IN_FLIGHT").becomes("A > MAX_IN_FLIGHT")],
        "The agent breaks the protocol",
        'does not mention "in-flight"',
    ),
    Defect(
        "A line is buffered whole before it is measured",
        [_LINE_LIMIT.becomes("sys.maxsize")],
        "The agent breaks the protocol",
        "The reader never got an ending",
    ),
    Defect(
        "An agent that exits early counts as finished",
        [
            at("agent_turn.play_agent_turn", "explain(A)").before(
                'if isinstance(A, BridgeClosed): return "stop"'
            )
        ],
        "The agent exits halfway",
        "but was marked as completed",
    ),
    Defect(
        "An agent's deadline is announced and never enforced",
        [at("agent_turn.play_agent_turn", "asyncio.timeout()").argument(0).becomes("None")],
        "The agent outlives its deadline",
        "The reader never got an ending",
    ),
    Defect(
        "Only the agent's process group is killed",
        [at("supervisor.Supervisor.kill_all", "reap()").condition.becomes("IT and self.status is None")],
        "The agent finishes",
        "A process of the agent's outlived its turn",
    ),
    Defect(
        "A stopped agent is not sent cancel",
        [at("agent_turn.play_agent_turn", "send_cancel()").dropped()],
        "The reader stops the agent",
        "The agent was never sent cancel",
    ),
    Defect(
        "An agent inherits the worker's whole environment",
        [at("agent_turn.start", "agent_environment()").becomes("os.environ")],
        "A configured agent is started",
        "The agent inherited the pipeline's keys",
    ),
    Defect(
        "An agent's command is joined and run by a shell",
        [at("agent_turn.start", "AgentProcess()").argument(0).becomes('["sh", "-c", " ".join(IT)]')],
        "A configured agent is started",
        "The agent's arguments were changed, as a shell would",
    ),
]

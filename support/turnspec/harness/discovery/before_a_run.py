"""What the suite learns of a target before its first scenario."""

from turnspec.harness._scenario.recording import lines_sent
from turnspec.harness.backends.external import External
from turnspec.harness.discovery.opening import QUESTIONS, converse
from turnspec.harness.discovery.setup_faults import SetupAdvice, setup_fault
from turnspec.harness.history._history import Opening
from turnspec.replay import ScriptedProvider


def get_to_know(backend: External, provider: ScriptedProvider) -> str | None:
    """Learns its side calls and its habits. Gives the set-up fault, if nothing could be judged."""
    talk = converse(backend.session, provider, backend.patience)
    if not talk.was_answered or talk.questions[0].driver_failed:
        return setup_fault(talk, backend, provider, SetupAdvice())
    backend.said_before |= {*QUESTIONS}
    answer = next((call for call in talk.calls if not call.side_call), talk.calls[0])
    sent = tuple(lines_sent(answer.conversation))
    backend.opening = Opening(
        QUESTIONS[0], answer.api, answer.instructions or "", sent, tuple(answer.tool_names)
    )
    if backend.tools and backend.offered_as("lookup") not in answer.tool_names:
        return (
            "The backend is told of the suite's tools, and offered the model none of them. Have it list them "
            f"from {backend.tools.tools_url} or {backend.tools.mcp_url}, or take them out of turnspec.toml."
        )
    backend.heal()
    return None

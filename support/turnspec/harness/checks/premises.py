"""What must have taken place for a check to mean anything. A check declares its own on its first line.

Without its premise a check would pass, or fail, on any backend. So the suite cannot tell.
"""

from collections.abc import Collection

from turnspec.harness.errors import CannotTell, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import lines_of
from turnspec.harness.history.facts import FaultInjected, ImageRefused, LineKind, ModelCalled

THINKING_HIDDEN = (
    "The backend did not ask the provider to show the model's thinking, so it had none to pass on."
)


def earlier_step(has_happened: object, what: str) -> None:
    if not has_happened:
        raise CannotTell(f"This step needs an earlier one, which says that {what}.")


def model_will(history: History, kind: LineKind) -> None:
    """An agent's turn has no script, and may hold anything."""
    if history.turns and all(turn.asked.script or turn.calls for turn in history.turns):
        what = "the model will call a tool" if kind == "call" else "the model will think"
        earlier_step(any(_holds(turn, kind) for turn in history.turns), what)


def thinking_was_asked_for(turn: Turn) -> None:
    if any(call.ended and call.ended.thinking_hidden for call in turn.calls):
        raise NotChecked(THINKING_HIDDEN)


def tools_were_offered(history: History, only: Collection[str] | None = None) -> None:
    """A call to a tool that the backend lacks gets a result such as "Tool not found", which is no run."""
    ran = {run.name for run in history.tool_runs()}
    for call in history.all(ModelCalled):
        for name in {line.name for line in call.writes if line.name} - {*call.tools} - ran:
            if only is None or name in only:
                raise CannotTell(
                    f'The backend never offered the model the tool "{name}", so a call to it shows nothing. '
                    f"It offered {', '.join(call.tools) or 'none'}. Check the name, or give it a `via`."
                )


def tool_is_called(history: History) -> None:
    model_will(history, "call")
    tools_were_offered(history)


def fault_is_injected(history: History) -> None:
    earlier_step(history.has(FaultInjected), "something happens to the backend")


def image_was_refused(history: History) -> None:
    """The provider knows an image by its bytes, so it accepts one that the backend has encoded again."""
    names = {fact.name for fact in history.all(ImageRefused)}
    for turn in (turn for turn in history.turns if any(image.name in names for image in turn.asked.images)):
        if turn.calls and turn.calls[0].how == "finished":
            raise NotChecked("The backend did not send the image as it was, so the provider refused nothing.")


def _holds(turn: Turn, kind: LineKind) -> bool:
    written = (line for call in turn.calls for line in call.called.writes)
    shown = lines_of(response) if (response := turn.view.so_far()) else []
    return any(line.kind == kind for line in (*turn.asked.script, *written, *shown))

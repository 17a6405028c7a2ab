"""`turnspec ask`."""

from typing import Annotated

from typer import Argument, Exit, Option


def ask(
    prompt: Annotated[str, Argument(help="What to ask.")],
    model: Annotated[str | None, Option(help="By default the thread's, then the server's.")] = None,
    provider: Annotated[
        str | None, Option(help="openai, openai-chat, anthropic or agent, if the model does not say.")
    ] = None,
    thread: Annotated[str | None, Option(help="Carry on this thread.")] = None,
    url: Annotated[str, Option(help="Where the backend is.")] = "http://127.0.0.1:4010",
) -> None:
    """Stream one turn to the terminal. The answer goes to stdout, all else to stderr. Ctrl-C stops it."""
    from turnspec.cli._terminal_turn import stream_turn

    if stream_turn(url, prompt, model=model, provider_id=provider, thread_id=thread).status != "completed":
        raise Exit(1)

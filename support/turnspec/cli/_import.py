"""`turnspec import`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnspec.common.errors import UsageError

if TYPE_CHECKING:
    from turnspec.importing.conversations import Turn

_MOST_MIB = 32


def import_(
    file: Annotated[
        Path,
        typer.Argument(
            help="Messages of OpenAI, Anthropic or the AI SDK, or GenAI spans: JSON, or lines of it."
        ),
    ],
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FEATURE", help="Where to write. Default: features/FILE.feature."
        ),
    ] = None,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Keep email addresses, phone numbers and keys.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the feature if it exists.")] = False,
) -> None:
    """Turn a conversation that really happened into a scenario that replays it."""
    from turnspec.importing.redacting import Redactor
    from turnspec.importing.writing import NO_ANSWER, feature_of
    from turnspec.report.text import printable

    output = output or Path("features", f"{file.stem}.feature")
    if output.suffix.lower() != ".feature":
        raise UsageError(f"--output: {output} must end in .feature, or no run would find it")
    conversations = _read(file, left_out := Counter[str]())
    turns = [turn for each in conversations for turn in each]
    parts = [part for turn in turns for part in turn.parts]
    said = [[turn.question, *(part.content for part in turn.parts)] for turn in turns]
    redactor = Redactor([] if verbatim else [said, file.stem])
    for turn in turns:
        turn.question = redactor.redact(turn.question)
    for part in parts:
        part.text = part.text if part.kind == "call" else redactor.redact(part.text)
        part.arguments = redactor.redact(part.arguments)
    text = feature_of(conversations, redactor.redact(file.name))
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("w" if force else "x", encoding="utf-8") as feature:
            feature.write(text)
    except OSError as error:
        hint = " Add --force to replace it." if output.is_file() and not force else ""
        raise UsageError(f"{error.filename or output}: {error.strerror}.{hint}") from error
    lines = [f"Wrote {output}. Scenarios: {len(conversations)}. Turns: {len(turns)}."]
    lines += [f"Replaced each {kind}, with: {', '.join(each)}" for kind, each in redactor.replaced.items()]
    lines += [] if verbatim else ["Names, street addresses and the like are not replaced: read it through."]
    if left_out:
        lines.append(f"Left out: {', '.join(f'{kind} ({count})' for kind, count in left_out.items())}")
    if NO_ANSWER in text:
        lines.append(f'Where a turn was never answered, the model says "{NO_ANSWER}"')
    if tools := sorted({part.text for part in parts if part.kind == "call"}):
        lines.append(f"When it is played, your backend really runs these tools: {', '.join(tools)}")
    typer.echo(printable("\n".join(lines)))


def _read(file: Path, left_out: Counter[str]) -> list[list["Turn"]]:
    from turnspec.importing.conversations import conversations_in
    from turnspec.importing.records import message_lists

    try:
        with file.open("rb") as source:
            if len(data := source.read(_MOST_MIB * 2**20 + 1)) > _MOST_MIB * 2**20:
                raise UsageError(f"{file} is over {_MOST_MIB} MiB. Cut the conversation out of it.")
        conversations = conversations_in(message_lists(data.decode("utf-8-sig")), left_out)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not JSON, or lines of it: {error}") from error
    except (TypeError, AttributeError, KeyError) as error:
        raise UsageError(f"{file} has a message in a shape that is not known: {error}") from error
    if not conversations:
        raise UsageError(
            f'{file} holds no question. One is a message with "role": "user", by itself, in "messages" or '
            '"input", or in a span\'s gen_ai.input.messages, which is there only if content is captured.'
        )
    return conversations

"""One turn, shown in a terminal as it streams."""

import re
from contextlib import suppress

from pydantic import ValidationError
from typer import secho

from turnspec.client import ApiError, Client, HydrationError
from turnspec.common.errors import UsageError
from turnspec.common.urls import is_web_address
from turnspec.common.validation import first_problem
from turnspec.pipeline.settings import load_settings, reveal
from turnspec.protocol import (
    Attachment,
    FunctionCall,
    FunctionCallOutput,
    ItemDelta,
    ItemDone,
    ItemStart,
    Message,
    Reasoning,
    Response,
    StreamEvent,
)

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def stream_turn(url: str, prompt: str, **options: str | None) -> Response:
    if not is_web_address(url):
        raise UsageError("--url should look like http://127.0.0.1:4010")
    try:
        with Client(url, api_key=reveal(load_settings().api_key)) as client:
            run = client.submit(prompt, **options)
            try:
                response = client.hydrate(run.run_id, view="summary", timeout=None, on_event=_Screen().show)
            # Ctrl-C also ends the program that the answer is piped to, and either may be noticed first.
            except (KeyboardInterrupt, BrokenPipeError):
                with suppress(BrokenPipeError):
                    _write(f"\n[stopped] thread {run.thread_id}\n", aside=True)
                client.cancel(run.run_id)
                raise
    except ValidationError as invalid:
        raise UsageError(str(first_problem(invalid))) from invalid
    except UnicodeEncodeError as error:
        raise UsageError("The prompt or the API key is not UTF-8 text that can be sent") from error
    except ApiError as error:
        hint = "" if error.status else ". Start one with `turnspec serve`, or give --url."
        raise UsageError(f"{error}{hint}".replace("give providerId", "give --provider")) from error
    except HydrationError as error:
        raise UsageError(str(error)) from error
    tokens = f", {response.usage.total_tokens} tokens" if response.usage else ""
    outcome = (
        response.error.message if response.error else f"{response.finish_reason or response.status}{tokens}"
    )
    _write(f"[{outcome}] thread {response.thread_id}\n", aside=True)
    return response


class _Screen:
    def __init__(self) -> None:
        self._thinking: set[str] = set()
        self._shown: dict[str, int] = {}

    def show(self, event: StreamEvent) -> None:
        match event.payload:
            case ItemStart(item_id=item_id, item_type="reasoning"):
                self._thinking.add(item_id)
            case ItemDelta(item_id=item_id, delta_content=text):
                self._shown[item_id] = self._shown.get(item_id, 0) + len(text)
                _write(text, aside=item_id in self._thinking)
            case ItemDone(final_item=Message() | Reasoning() as item):
                _write(item.content[self._shown.get(item.id, 0) :] + "\n", aside=isinstance(item, Reasoning))
            case ItemDone(final_item=FunctionCall() as call):
                _write(f"-> {call.name} {call.arguments}\n", aside=True)
            case ItemDone(final_item=FunctionCallOutput() as result):
                _write(
                    f"<- {' '.join(result.output.split())}{'...' if result.truncated else ''}\n", aside=True
                )
            case ItemDone(final_item=Attachment() as attachment):
                _write(f"attached: {attachment.name} ({attachment.media_type})\n", aside=True)


def _write(text: str, *, aside: bool) -> None:
    secho(_CONTROLS.sub("\ufffd", text.replace("\r", "")), nl=False, err=aside, dim=aside or None)

"""The pipeline's own tools: typed Python functions, described to the model and run within limits."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_json

from turnspec.common.errors import UsageError
from turnspec.common.validation import problem_of
from turnspec.pipeline._approval import is_marked
from turnspec.pipeline._worker.output import RunOutput, well_formed
from turnspec.pipeline._worker.read_file import file_reader
from turnspec.pipeline.settings import Settings
from turnspec.protocol import FunctionCall, FunctionCallOutput, ToolSpec

Function = Callable[..., Any]
Tools = Function | Iterable[Function] | Mapping[str, Function]
logger = logging.getLogger("turnspec")


class _Tool:
    def __init__(self, name: str, function: Function) -> None:
        self._function = function
        self.needs_approval = is_marked(function)
        self._parameters = list(inspect.signature(function, eval_str=True).parameters.values())
        # Fields are numbered so that a parameter may be called anything, even `json` or `model_config`.
        fields: dict[str, Any] = {
            f"p{at}": _field(parameter) for at, parameter in enumerate(self._parameters)
        }
        self._arguments: type[BaseModel] = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        description = inspect.getdoc(function) or ""
        self.spec = ToolSpec(
            name=name, description=description, parameters=self._arguments.model_json_schema()
        )

    def parse(self, arguments: str) -> BaseModel:
        return self._arguments.model_validate_json(arguments.strip() or "{}")

    async def call(self, values: Iterable[tuple[str, Any]]) -> Any:
        named = {
            parameter.name: value for parameter, (_, value) in zip(self._parameters, values, strict=True)
        }
        if inspect.iscoroutinefunction(self._function):
            return await self._function(**named)
        # A thread cannot be stopped. As a daemon of its own, one that hangs holds up neither a pool nor exit.
        result: Future[Any] = Future()
        result.set_running_or_notify_cancel()

        def work() -> None:
            try:
                result.set_result(self._function(**named))
            except (SystemExit, StopIteration) as error:  # an awaited future cannot carry these
                result.set_exception(RuntimeError(repr(error)))
            except Exception as error:  # noqa: BLE001 - passed to the waiting task
                result.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        returned = await asyncio.wrap_future(result)
        # A plain decorator hides that the function under it is a coroutine.
        return await returned if inspect.isawaitable(returned) else returned


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    if parameter.kind not in {parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY}:
        raise TypeError(f"its parameter {parameter} cannot be given by name")
    kind = Any if parameter.annotation is parameter.empty else parameter.annotation
    if isinstance(parameter.default, FieldInfo):
        return Annotated[kind, parameter.default], Field(alias=parameter.name)
    return kind, Field(
        ... if parameter.default is parameter.empty else parameter.default, alias=parameter.name
    )


class Toolbox:
    def __init__(self, tools: Tools, settings: Settings) -> None:
        self._settings = settings
        self._tools: dict[str, _Tool] = {}
        if settings.workspace:
            self._add("readFile", file_reader(settings.workspace, settings.max_item_bytes))
        if isinstance(tools, Mapping):
            named = list(tools.items())
        else:
            functions = tools if isinstance(tools, Iterable) else [tools]
            named = [(getattr(function, "__name__", repr(function)), function) for function in functions]
        for name, function in named:
            if [each for each, _ in named].count(name) > 1:
                raise UsageError(f"There are two tools named {name}: give a dict by name to tell them apart")
            self._add(name, function)
        self.specs = [tool.spec for tool in self._tools.values()]
        self.specs_without_approval = [tool.spec for tool in self._tools.values() if not tool.needs_approval]

    def needs_approval(self, name: str) -> bool:
        return name in self._tools and self._tools[name].needs_approval

    def holds(self, call: FunctionCall) -> bool:
        """Whether the call waits for the reader. One with invalid arguments fails without troubling them."""
        if not self.needs_approval(call.name):
            return False
        try:
            self._tools[call.name].parse(call.arguments)
        except ValidationError:
            return False
        return True

    async def run(
        self, call: FunctionCall, output: RunOutput, slots: asyncio.Semaphore, *, allowed: bool = False
    ) -> FunctionCallOutput:
        """Runs a call and logs its output. Whatever the tool does wrong becomes a failed output."""
        item_id = output.start("function_call_output")
        # Once the call is in the log, this worker is known to own the run still.
        await output.flushed()
        async with slots:
            text, success = await self._attempt(call, allowed=allowed)
        result = FunctionCallOutput(id=item_id, call_id=call.call_id, output=text, success=success)
        output.finish(result)
        return result

    def _add(self, name: str, function: Function) -> None:
        try:
            self._tools[name] = _Tool(name, function)
        except ValidationError as error:
            raise UsageError(f"The tool {name} needs a name of letters, digits, _ and -") from error
        except (TypeError, NameError, ValueError, RuntimeError) as error:
            raise UsageError(f"The tool {name} cannot be used: {str(error).splitlines()[0]}") from error

    async def _attempt(self, call: FunctionCall, *, allowed: bool) -> tuple[str, bool]:
        settings = self._settings
        if (tool := self._tools.get(call.name)) is None:
            return (
                f"There is no tool named {call.name}. The tools are: {', '.join(self._tools) or 'none'}.",
                False,
            )
        try:
            values = tool.parse(call.arguments)
        except ValidationError as invalid:
            problems = (str(problem_of(each)) for each in invalid.errors()[:5])
            return f"The arguments are not valid. {'; '.join(problems)}", False
        if tool.needs_approval and not allowed:
            return "This tool needs the user's approval, which cannot be asked for here.", False
        deadline = asyncio.timeout(settings.tool_seconds)
        try:
            async with deadline:
                result = await tool.call(values)
            text = well_formed(result) if isinstance(result, str) else to_json(result, fallback=str).decode()
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a tool is the user's code
            return self._explain(call.name, error, timed_out=deadline.expired()), False
        if len(text.encode()) > settings.max_item_bytes:
            limit = f"{settings.max_item_bytes:,} bytes (TURNSPEC_MAX_ITEM_BYTES)"
            return f"The output is larger than the limit of {limit}.", False
        return text, True

    def _explain(self, name: str, error: BaseException, *, timed_out: bool) -> str:
        if timed_out:
            limit = f"{self._settings.tool_seconds:g} s (TURNSPEC_TOOL_SECONDS)"
            return f"The tool timed out at the limit of {limit}."
        text = well_formed(f"{type(error).__name__}: {error}")
        for secret in self._settings.secrets():
            text = text.replace(secret, "[hidden]")
        logger.info("The tool %s failed: %.500r", name, text)
        return text[: self._settings.max_tool_output_bytes]

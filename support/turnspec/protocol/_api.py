"""The JSON bodies of the HTTP API, other than Response."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from turnspec.protocol._items import Response, Schema

ID_PATTERN = r"^[A-Za-z0-9_-]{1,128}$"
Id = Annotated[str, Field(pattern=ID_PATTERN)]
View = Literal["full", "summary"]
_NULL_IS_EMPTY = BeforeValidator(lambda value: [] if value is None else value)


class _Body(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class ToolSpec(_Body):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}


class ToolOutput(_Body):
    call_id: str
    output: str


class SubmitRequest(_Body):
    # A misspelt `threadId` would otherwise start a new thread without a word.
    model_config = ConfigDict(extra="forbid")

    prompt: str | None = None
    provider_id: Literal["openai", "anthropic", "agent"] | None = None
    model: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    thread_id: Id | None = None
    turn_id: Id | None = None
    run_id: Id | None = None
    agent_id: Id | None = None
    instructions: str | None = None
    max_output_tokens: Annotated[int, Field(gt=0)] | None = None
    reasoning_effort: Annotated[str, Field(pattern=r"^[a-z]{1,16}$")] | None = None
    thinking_budget: Annotated[int, Field(ge=1024)] | None = None
    tools: Annotated[list[ToolSpec], _NULL_IS_EMPTY] = []
    tool_outputs: Annotated[list[ToolOutput], _NULL_IS_EMPTY] = []

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not (self.prompt or "").strip() and not self.tool_outputs:
            raise ValueError("prompt is required, unless toolOutputs answers an earlier call")
        if self.thinking_budget and self.max_output_tokens and self.thinking_budget >= self.max_output_tokens:
            raise ValueError("thinkingBudget must be below maxOutputTokens")
        if len({tool.name for tool in self.tools}) < len(self.tools):
            raise ValueError("tools holds two tools of one name")
        return self


class Submission(_Body):
    run_id: str
    thread_id: str
    turn_id: str
    stream_url: str


class Thread(Schema):
    id: str
    title: str = ""
    model_id: str | None = None
    provider_id: str | None = None
    created_at: int | None = None
    updated_at: int | None = None


class ThreadPage(_Body):
    thread: Thread
    runs: list[Response]
    next_cursor: str | None = None


class ThreadList(_Body):
    threads: list[Thread]
    next_cursor: str | None = None

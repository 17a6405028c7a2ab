"""The [page] table of turnspec.toml."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

_Selector = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Controls(BaseModel):
    """Where things are on the page, as CSS selectors. Only what is visible counts."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    path: str = Field("", description="after `url`, where a new conversation begins")
    sign_in: list[str] = Field([], description="typed into the fields of the form, in order")
    new: _Selector | None = Field(None, description="pressed to begin a conversation")
    box: _Selector = Field(description="takes the question")
    send: _Selector | None = Field(None, description="pressed to send it, in place of Enter")
    question: _Selector = Field(description="each of the reader's messages")
    answer: _Selector = Field(description="each of the model's")
    ignore: _Selector | None = Field(None, description="inside a message, but none of its words")
    labels: list[str] = Field([], description="words that the page puts before a message")
    stop: _Selector | None = Field(None, description="stops an answer")
    busy: _Selector | None = Field(None, description="there only until the turn is over")
    error: _Selector = Field("[role=alert]", description="tells of a failure")

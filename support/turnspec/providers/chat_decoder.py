"""The stream of Chat Completions, as OpenAI and the servers that imitate it send it."""

from typing import Any, Literal

from turnspec.protocol import Usage
from turnspec.providers._chat_calls import ChatCalls
from turnspec.providers._think_tags import ThinkTags
from turnspec.providers.decoder import MAX_FRAME_BYTES, Decoder

_THINKING_FIELDS = ("reasoning_content", "reasoning")
_ENDINGS = {
    "stop": "stop eos eos_token end_turn stop_sequence complete tool_calls tool_call tool_use function_call",
    "length": "length max_tokens model_length model_context_window_exceeded",
    "content_filter": "content_filter safety sensitive guardrail_intervened",
    "error": "error network_error insufficient_system_resource abort",
}
_REASONS = {word: reason for reason, words in _ENDINGS.items() for word in words.split()}


class ChatDecoder(Decoder):
    """The finish reason does not end the stream, since usage follows it. `[DONE]` or the body's end does."""

    def __init__(self, max_frame_bytes: int = MAX_FRAME_BYTES) -> None:
        super().__init__(max_frame_bytes)
        self.finish_word: str | None = None
        self._calls = ChatCalls(self._weigh)
        self._tags = ThinkTags()
        self._block = 0
        self._kind: str | None = None
        self._thinking_field: str | None = None
        self._refused = False

    def _read(self, event: dict[str, Any]) -> None:
        if error := event.get("error") or (event.get("object") == "error" and event):
            self._report(error if isinstance(error, dict) else {"message": error})
            return
        self._calls.response_id = self._calls.response_id or event.get("id") or ""
        choice = (event.get("choices") or [{}])[0]
        if delta := choice.get("delta"):
            self._delta(delta)
        self.finish_word = choice.get("finish_reason") or self.finish_word
        if usage := event.get("usage") or choice.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self._count(usage)

    def _delta(self, delta: dict[str, Any]) -> None:
        # Some servers send the same thinking under both names.
        if field := next((name for name in _THINKING_FIELDS if delta.get(name)), None):
            self._thinking_field = field
            self._say("reasoning", delta[field])
        if isinstance(content := delta.get("content"), list):
            for part in content:
                self._content_part(part)
        elif content:
            for kind, text in self._tags.feed(content):
                self._say(kind, text)
        if isinstance(refusal := delta.get("refusal"), str) and refusal:
            self._refused = True
            self._say("message", refusal)
        for piece in delta.get("tool_calls") or ():
            self._say(*self._tags.flush())
            self._close_block()
            self._events += self._calls.add(piece)

    def _content_part(self, part: dict[str, Any]) -> None:
        if part["type"] == "text":
            self._say("message", part["text"])
        for thought in part.get("thinking") or part.get("summary") or ():
            self._say("reasoning", thought.get("text", ""))

    def _say(self, kind: Literal["message", "reasoning"], text: str) -> None:
        if text and kind != self._kind:
            self._close_block()
            self._kind = kind
        self._text(self._block, kind, text)

    def _close_block(self) -> None:
        # Thinking goes back under the name that it came by, since servers refuse each other's.
        field = self._thinking_field if self._kind == "reasoning" else None
        self._end_text(self._block, {"field": field} if field else None)
        self._block, self._kind = self._block + 1, None

    def _count(self, usage: dict[str, Any]) -> None:
        prompt, completion = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        # Some servers count thinking in the total alone.
        completion = max(completion, (usage.get("total_tokens") or 0) - prompt)
        if prompt or completion:
            self._events.append(Usage.of(prompt, completion))

    def _body_ended(self) -> None:
        if self.finish_word:
            self._end()

    def _done_came(self) -> None:
        # Some servers give no finish reason, but a gateway may also add [DONE] to a stream that broke off.
        # Whole tool calls show which it was. Text cannot, and is taken to be cut.
        if self.finish_word or self._calls.end_whole():
            self._end()

    def _end(self) -> None:
        word = str(self.finish_word or "stop")
        reason = _REASONS.get(word.lower(), word)
        if reason == "error":
            self._report({"type": "server_error", "message": f"the answer ended with {word!r}"})
            return
        self._say(*self._tags.flush())
        self._close_block()
        self._events += self._calls.start(all_of_them=True)
        calls = list(self._calls.parts())
        if reason == "stop":
            reason = "tool_calls" if calls else "refusal" if self._refused else "stop"
        self._events += {"tool_calls": calls, "length": calls[:-1]}.get(reason, [])
        self._finish(reason)

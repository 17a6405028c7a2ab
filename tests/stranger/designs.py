"""Harmless design choices, and the few whole backends that are made of them. No promise may fail on one."""

from typing import NamedTuple

# Each switch, with the capabilities that a backend which made that choice would not claim.
CHOICES = {
    # The stream
    "whole-words": "",  # as the AI SDK's smoothStream does
    "holds-back-three": "",  # characters, in case they begin a stop string
    "late-headers": "",  # none until the first token
    "error-status": "",  # a failure before the first token is a 502
    "slow-to-begin": "",  # a turn exists only a moment after its request has arrived
    "comments": "",
    "blank-keep-alives": "",
    "keep-alive-events": "",
    "terse-frames": "",  # no space after `data:`
    "extra-events": "",  # metadata and steps
    "more-than-text": "",  # a citation, a file, a transient part, a card updated by id, and replaced state
    "json-as-cards": "",  # with no text at all
    "streams-tool-input": "",
    "chunk-events": "",  # AG-UI's short forms
    "hides-thinking": "reasoning",
    "hides-failed-calls": "tool-failures",
    "no-word-for-refusal": "refusals",
    "no-replay": "replay",
    "stops-when-the-reader-leaves": "background resume replay",
    "stop-ends-every-turn": "",  # of the conversation, and not only the latest
    # The store
    "lists-answers-in-progress": "",
    "no-partial-answers": "partial-answers",
    "lists-chats-once-answered": "",
    "ids-are-per-user": "",  # another user's id opens a new conversation, and is not refused
    "ids-of-its-own-form": "",  # and any other is an error of its own
    "one-answer-at-a-time": "",  # regenerating during an answer is a 409
    "asks-a-replaced-question-anew": "",  # a regenerate that is out of date goes to the end
    "refuses-a-second-question": "queue",  # with 409
    "a-second-question-takes-over": "queue",
    # Tools
    "approves-small-refunds": "",
    "call-ids-of-its-own": "",  # in place of the model's
    "mcp-tools": "",
    "one-tool-at-a-time": "parallel-tools",
    "lets-tools-finish": "interrupts-tools",
    # Calling the model
    "full-jitter": "",
    "circuit-breaker": "",
    "dated-model-names": "",
    "asks-for-no-thinking": "",  # of Claude, though it would show any
    "titles": "",  # a second call, after a conversation's first answer
    "one-model": "model-choice",
    "few-turns-at-once": "crowds",
    "leaves-retrying-to-the-reader": "retries",
    "asks-again-after-nothing": "empty-answers",
    # Helpers
    "guardrail": "",  # before the answer, and its failure ends the turn
    "guardrail-beside-the-answer": "",  # whose words wait for the verdict
    "retrieves": "",  # it embeds each question, and goes on if that fails
    "sub-agent": "",  # behind the tool
    # What the model is sent
    "system-prompt": "",
    "re-encodes-images": "",
    "crlf-to-lf": "",
    "few-shot": "",
    "question-template": "",
    "wrapped-results": "",
    "folded-history": "tool-history",  # all of it in one prompt
    "history-window": "",
    "message-window": "",  # moved on to the next question
    "size-budget": "",
    "summarises": "",  # what it leaves out, in a call of its own
    "history-skips-failed-turns": "",
    "retells-old-tool-calls": "tool-history",  # as text
    "client-keeps-history": "queue",
}


class Design(NamedTuple):
    name: str
    protocol: str
    choices: str = ""
    features: tuple[str, ...] = ()  # if not all of them

    @property
    def switches(self):
        return self.choices.split()

    @property
    def unclaimed(self):
        return {capability for choice in self.switches for capability in CHOICES[choice].split()}


DESIGNS = [
    Design("plain", "ai-sdk"),
    Design("plain", "ag-ui"),
    # A browser is costly. `python -m tests.stranger.target FOLDER page` sets up a run of every chapter.
    Design("plain", "page", features=("happy_path.feature", "on_the_page.feature")),
    Design(
        "elaborate",
        "ai-sdk",
        """whole-words late-headers slow-to-begin comments extra-events streams-tool-input
        lists-answers-in-progress full-jitter circuit-breaker dated-model-names titles system-prompt few-shot
        question-template wrapped-results history-window refuses-a-second-question asks-for-no-thinking
        mcp-tools ids-are-per-user size-budget keep-alive-events asks-a-replaced-question-anew
        more-than-text json-as-cards guardrail retrieves""",
    ),
    Design(
        "frugal",
        "ai-sdk",
        """error-status terse-frames one-model hides-failed-calls no-word-for-refusal no-replay
        no-partial-answers few-turns-at-once leaves-retrying-to-the-reader asks-again-after-nothing
        history-skips-failed-turns retells-old-tool-calls one-answer-at-a-time summarises
        holds-back-three ids-of-its-own-form approves-small-refunds re-encodes-images crlf-to-lf
        one-tool-at-a-time lets-tools-finish lists-chats-once-answered sub-agent stop-ends-every-turn
        call-ids-of-its-own""",
    ),
    Design(
        "stateless",
        "ag-ui",
        """whole-words error-status chunk-events extra-events hides-failed-calls stops-when-the-reader-leaves
        hides-thinking client-keeps-history folded-history question-template system-prompt message-window
        a-second-question-takes-over
        blank-keep-alives more-than-text json-as-cards guardrail-beside-the-answer retrieves""",
    ),
]

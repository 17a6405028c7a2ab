"""Streams for both protocols: a sound one, and then up to two things done to it."""

import json

from hypothesis import strategies as st

RUN = {"threadId": "t", "runId": "r"}
ODD_VALUES = [None, 7, 3.5, True, "n/a", [], {}]


def event(kind, /, **fields):
    return {"type": kind, **fields}


def _ai_sdk_text(kind, key):
    deltas = [event(f"{kind}-delta", id=key, delta=word) for word in (f"{key}.1 ", f"é{key}.2\n")]
    return [event(f"{kind}-start", id=key), *deltas, event(f"{kind}-end", id=key, providerMetadata={"a": {}})]


def _ai_sdk_passages(key):
    call = {"toolCallId": key}
    named = call | {"toolName": "ticket"}
    begun = [event("tool-input-start", **named), event("tool-input-delta", **call, inputTextDelta="{}")]
    given = event("tool-input-available", **named, input={}, providerExecuted=False)
    output = event("tool-output-available", **call, output=f"output {key}")
    asked = event("tool-approval-request", **call, approvalId=f"may {key}")
    return [
        _ai_sdk_text("text", key),
        _ai_sdk_text("reasoning", key),
        [*begun, given, output],
        [*begun, output],
        [given, given, event("tool-output-available", **call, output="soon", preliminary=True), output],
        [given, event("tool-output-error", **call, errorText="No")],
        [event("tool-input-error", **named, input="{", errorText="No")],
        [given, asked, event("tool-approval-response", approvalId=f"may {key}", approved=False)],
        [given, event("tool-output-denied", **call)],
        [event("finish-step"), event("start-step")],
        [event("reset-step")],
        [event("finish", finishReason="tool-calls"), event("start", messageId=f"m{key}")],
        [
            event("data-note", id=key, data=1, transient=True),
            event("message-metadata", messageMetadata={"a": 1}),
        ],
        [
            event("source-url", sourceId=key, url="u"),
            event("source-document", sourceId=key, mediaType="a", title="b"),
        ],
        [event("file", url="u", mediaType="a"), event("reasoning-file", url="u", mediaType="a")],
        [event("custom", kind="a.b"), event("steering-message", id=key, parts=[event("text", text="Hi")])],
    ]


def _ag_ui_text(family, key, **opening):
    named = {} if family.startswith("THINKING") else {"messageId": key}
    deltas = [event(f"{family}_CONTENT", **named, delta=word) for word in (f"{key}.1 ", f"é{key}.2\n")]
    return [event(f"{family}_START", **named, **opening), *deltas, event(f"{family}_END", **named)]


def _ag_ui_passages(key):
    call, raw = {"toolCallId": f"call {key}"}, event("RAW", event={}, source="s")
    result = event(
        "TOOL_CALL_RESULT", messageId=f"result {key}", **call, content=f"output {key}", role="tool"
    )
    sealed = event("REASONING_ENCRYPTED_VALUE", subtype="message", entityId=key, encryptedValue="s")
    thinking = _ag_ui_text("REASONING_MESSAGE", key, role="reasoning")
    activity = {"messageId": f"activity {key}", "activityType": "plan"}
    return [
        _ag_ui_text("TEXT_MESSAGE", key, role="assistant", timestamp=1),
        [event("REASONING_START", messageId=key), *thinking, sealed, event("REASONING_END", messageId=key)],
        [event("THINKING_START"), *_ag_ui_text("THINKING_TEXT_MESSAGE", key), event("THINKING_END")],
        [
            event("TEXT_MESSAGE_CHUNK", messageId=key, role="assistant", delta=f"{key}.1 "),
            raw,
            event("TEXT_MESSAGE_CHUNK", delta=f"{key}.2 "),
        ],
        [
            event("REASONING_MESSAGE_CHUNK", messageId=key, delta=f"{key}.1 "),
            sealed,
            event("REASONING_MESSAGE_CHUNK", delta=f"{key}.2 "),
        ],
        [
            event("TOOL_CALL_START", **call, toolCallName="ticket", parentMessageId=f"parent {key}"),
            event("TOOL_CALL_ARGS", **call, delta="{}"),
            event("TOOL_CALL_END", **call),
            result,
        ],
        [
            event("TOOL_CALL_CHUNK", **call, toolCallName="ticket", delta="{"),
            raw,
            event("TOOL_CALL_CHUNK", toolCallName="ticket", delta="}"),
            result,
        ],
        [event("STEP_STARTED", stepName=key), event("STEP_FINISHED", stepName=key)],
        [
            event("SUBAGENT_STARTED", subagentRunId=key, name="n"),
            event("SUBAGENT_FINISHED", subagentRunId=key),
        ],
        [
            event("STATE_SNAPSHOT", snapshot={}),
            event("STATE_DELTA", delta=[]),
            event("CUSTOM", name="n", value=1),
        ],
        [event("ACTIVITY_SNAPSHOT", **activity, content={}), event("ACTIVITY_DELTA", **activity, patch=[])],
    ]


_USAGE = {"inputTokens": 2, "outputTokens": 3, "totalTokens": 5}
_PROTOCOLS = {
    "ai-sdk": (
        [event("start", messageId="m"), event("start-step")],
        _ai_sdk_passages,
        [
            *(event("finish", finishReason=each) for each in ("stop", "content-filter", "tool_calls")),
            event("finish", messageMetadata={"usage": _USAGE}),
            event("error", errorText="No"),
        ],
    ),
    "ag-ui": (
        [event("RUN_STARTED", **RUN)],
        _ag_ui_passages,
        [
            event("RUN_FINISHED", **RUN, usage=[_USAGE]),
            event("RUN_FINISHED", **RUN, outcome={"type": "success"}),
            event("RUN_FINISHED", **RUN, outcome={"type": "cancelled"}),
            event("RUN_ERROR", message="No", code="c"),
        ],
    ),
}


@st.composite
def streams(draw, protocol):
    """The data of each frame."""
    opening, passages, endings = _PROTOCOLS[protocol]
    events = [*opening]
    for key in range(draw(st.integers(1, 4))):
        events += draw(st.sampled_from(passages(str(key))))
    events.append(draw(st.sampled_from(endings)))
    for _ in range(draw(st.integers(0, 2))):
        taken = events.pop(place := draw(st.integers(0, len(events) - 1)))
        harm = draw(st.sampled_from(["lose", "repeat", "move", "alter", "add"]))
        if harm in {"repeat", "add"}:
            events.insert(place, taken)
        if harm == "alter":
            events.insert(place, draw(st.sampled_from([taken, *altered(taken)])))
        elif harm != "lose":
            stray = draw(st.sampled_from([event("status"), *endings])) if harm == "add" else taken
            events.insert(draw(st.integers(0, len(events))), stray)
    return [json.dumps(each) for each in events]


def every_field_altered(protocol):
    """One stream for each way to alter each field of each kind of event."""
    opening, passages, endings = _PROTOCOLS[protocol]
    seen = set()
    for rest in [*([*each, endings[0]] for each in passages("0")), *([each] for each in endings)]:
        events = [*opening, *rest]
        for place, each in enumerate(events):
            if (shape := (each["type"], *each)) not in seen:
                seen.add(shape)
                for other in altered(each):
                    yield [json.dumps(one) for one in (*events[:place], other, *events[place + 1 :])]


def altered(value):
    """The object without each of its fields, and with each one wrong. Token counts are altered too."""
    for name, inner in value.items():
        yield {key: kept for key, kept in value.items() if key != name}
        yield from (value | {name: odd} for odd in ODD_VALUES)
        if inner in (_USAGE, {"usage": _USAGE}):
            yield from (value | {name: each} for each in altered(inner))
        elif inner == [_USAGE]:
            yield from (value | {name: [each]} for each in altered(_USAGE))

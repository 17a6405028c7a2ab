"""Evidence of the kinds that the harness records."""

import json
import re
from functools import cache

from turnspec.harness.outcome import Evidence, ModelCall, Moment, SeenFrame, SeenText, TurnRecord

KEY = "sk-sample-0123456789abcdef"
HOSTILE = (
    "</script></pre>\"'><img src=x onerror=\"document.title='run'\">\n```\n# [link](x) "
    f"\x1b[2J\x00\x7f\x85\u202e \ud83d {KEY} end"
)


def turn_of(answer, *, prompt="When does the train leave?", tool="readFile", deltas=None):
    deltas = deltas or re.findall(r"\s*\S{1,12}", answer)
    items = [
        {"type": "reasoning", "content": "The timetable will say."},
        {"type": "function_call", "name": tool, "call_id": "c", "arguments": '{"filePath": "times.txt"}'},
        {"type": "function_call_output", "call_id": "c", "output": "09:00 Leeds", "success": True},
        {"type": "message", "content": answer},
    ]
    usage = {"prompt_tokens": 42, "completion_tokens": 9, "total_tokens": 51}
    events = [{"type": "item_delta", "payload": {"delta_content": delta}} for delta in deltas]
    return TurnRecord(
        prompt=prompt,
        response={"status": "completed", "model_id": "gpt-5-mini", "output_items": items, "usage": usage},
        text=[SeenText(at_ms=20 + 10 * n, kind="message", text=delta) for n, delta in enumerate(deltas)],
        frames=[
            SeenFrame(at_ms=20 + 10 * n, connection=1, id=str(n), data=json.dumps(event))
            for n, event in enumerate(events)
        ],
    )


def evidence_of(answer, **turn):
    moments = [
        (4, "model", "note", "The model is called"),
        (9, "agent", "note", "The agent asks for readFile"),
        (32, "model", "hold", "Held after two words"),
        (34, "reader", "drop", "The connection drops"),
        (36, "model", "release", "The model carries on"),
        (37, "backend", "fault", "A worker is killed"),
        (38, "reader", "resume", "The reader reconnects"),
        (400, "store", "note", "The turn is stored"),
        (410, "reader", "ending", "The turn is completed"),
    ]
    return Evidence(
        turns=[turn_of(answer, **turn)],
        timeline=[Moment(at_ms=at, lane=lane, kind=kind, label=label) for at, lane, kind, label in moments],
        model_calls=[ModelCall(at_ms=4, api="openai", body={"input": [answer]}, outcome="answered")],
    )


def two_turns():
    first = turn_of("At nine.", deltas=["Let me", " look.", "At", " nine."])
    first.response["output_items"][0] = {"type": "message", "content": "Let me look."}
    second = turn_of("Yes, daily.", prompt="Every day?")
    for seen in (*second.text, *second.frames):
        seen.at_ms += 100
    return Evidence(turns=[first, second])


@cache
def enormous_evidence():
    """Fifty turns of a mebibyte in 1,000 deltas, with one fault amid 200 routine moments."""
    deltas = ['<"é&> word ' * 100] * 1000
    turn = turn_of("".join(deltas), deltas=deltas)
    history = [{"role": "user", "content": [{"type": "text", "text": deltas[0]}]}] * 100
    timeline = [Moment(at_ms=n, lane="model", kind="note", label=f"Call {n}") for n in range(200)]
    timeline[100] = Moment(at_ms=100, lane="backend", kind="fault", label="Redis is stopped")
    call = ModelCall(at_ms=1, api="anthropic", body={"messages": history}, outcome="answered")
    return Evidence(turns=[turn] * 50, timeline=timeline, model_calls=[call] * 50)

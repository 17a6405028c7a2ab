"""Events written out as a server sends them, with none of the pipeline's help."""

from hypothesis import settings

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
START = {
    "type": "response_start",
    "response_id": "run",
    "turn_id": "turn",
    "thread_id": "thread",
    "model_id": "gpt-5-mini",
    "provider_id": "openai",
    "created_at": 1000,
    "input": "When?",
}
DONE = {"type": "response_done", "response_id": "run", "status": "completed", "finish_reason": "stop"}


def opened(item_id, item_type="message", **more):
    return {"type": "item_start", "item_id": item_id, "item_type": item_type, **more}


def delta(item_id, text):
    return {"type": "item_delta", "item_id": item_id, "delta_content": text}


def closed(item_id, item_type="message", **fields):
    item = {"id": item_id, "type": item_type, **fields}
    return {"type": "item_done", "item_id": item_id, "final_item": item}


def numbered(*payloads, name=str):
    return [
        {
            "event_id": name(number),
            "timestamp": 1000 + number,
            "trace_context": {},
            "run_id": "run",
            "type": payload["type"],
            "payload": payload,
        }
        for number, payload in enumerate(payloads, 1)
    ]


def answer(*words):
    deltas = (delta("1", word) for word in words)
    return numbered(START, opened("1"), *deltas, closed("1", content="".join(words)), DONE)

"""The exchange against a second account of the rules, which works everything out from the messages so far."""

from random import Random

from tests.bridge.wire import PAYLOADS, message
from turnspec.bridge import NDJSONProtocolError
from turnspec.bridge.states import Exchange

ANSWERS = {
    "tool_response": "tool_request",
    "collection_ready": "collection_start",
    "transfer_ack": "transfer",
}
KINDS = [*PAYLOADS, *ANSWERS, "start", "cancel"]
LANDMARKS = {
    "cancel": "CANCELLED",
    "error": "FAILED",
    "complete": "COMPLETE",
    "collection_start": "COLLECTING",
    "start": "RUNNING",
}


def side_of(kind):
    return "agent" if kind in PAYLOADS else "backend"


def state_after(past):
    return next(
        (state for kind, state in LANDMARKS.items() if any(it["type"] == kind for it in past)), "INIT"
    )


def unanswered(past, kind):
    return {it["id"] for it in past if it["type"] == kind} - {it.get("reply_to") for it in past}


def accepted(past):
    held = []
    for it in past:
        if it["type"] == "transfer":
            held = [*held, it["id"]][:16]
        elif it["type"] == "transfer_ack" and not it["payload"]["accepted"]:
            held = [name for name in held if name != it["reply_to"]]
    return len(held)


def is_legal(past, side, new):
    kind, state = new["type"], state_after(past)
    if side != side_of(kind) or any(it["id"] == new["id"] and side_of(it["type"]) == side for it in past):
        return False
    if kind in ANSWERS:
        live = state == ("RUNNING" if kind == "tool_response" else "COLLECTING")
        return live and new["reply_to"] in unanswered(past, ANSWERS[kind])
    ready = state == "COLLECTING" and not unanswered(past, "collection_start")
    return {
        "start": state == "INIT",
        "delta": state == "RUNNING",
        "tool_request": state == "RUNNING" and len(unanswered(past, "tool_request")) < 4,
        "collection_start": state == "RUNNING" and not unanswered(past, "tool_request"),
        "transfer": ready,
        "complete": ready and new["payload"].get("accepted_transfer_count") == accepted(past),
    }.get(kind, state in {"RUNNING", "COLLECTING"})


def attempt(random, past, number):
    """Mostly plausible, and seldom an ending, so that a walk gets deep."""
    kind = random.choices(KINDS, [2, 10, 3, 14, 1, 0.1, 8, 3, 4, 2, 0.1])[0]
    new = message(kind, str(number if random.random() < 0.9 else random.randrange(number + 1)))
    if kind in ANSWERS:
        new["reply_to"] = random.choice([*sorted(unanswered(past, ANSWERS[kind])), str(random.randrange(9))])
        new["payload"] = {"accepted": random.random() < 0.7}
    if kind == "complete":
        new["payload"] = {"accepted_transfer_count": accepted(past) + random.choice([-1, 0, 1])}
    return side_of(kind) if random.random() < 0.95 else random.choice(["agent", "backend"]), new


def test_a_message_passes_exactly_when_the_rules_allow_it():
    reached = set()
    for random in map(Random, range(100)):
        exchange, past = Exchange(), []
        for number in range(200):
            side, new = attempt(random, past, number)
            legal, said = is_legal(past, side, new), None
            try:
                exchange.admit(side, new)
                past.append(new)
            except NDJSONProtocolError as error:
                said = str(error)
            assert (said is None) == legal, (said, side, new, past)
            assert (
                legal or f'"{new["type"]}" (id "{new["id"]}") is refused in state {state_after(past)}' in said
            )
            assert exchange.state.name == state_after(past)
            assert exchange.open_requests == unanswered(past, "tool_request")
            reached.update({exchange.state.name, ("open", len(exchange.open_requests))})
            reached.add((exchange.state.name, accepted(past)))
    assert reached >= {"INIT", *LANDMARKS.values(), ("open", 4), ("COMPLETE", 16)}

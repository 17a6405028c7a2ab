"""The unusual things that can happen in a turn. A turn with none is a question and its answer."""

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import Literal, NamedTuple

TurnPlan = tuple[str, ...]  # the variations of one turn, by name
Story = tuple[TurnPlan, ...]
# Where in a turn a variation falls, in order. A turn has one question, one pause and one ending at most.
Moment = Literal["before", "question", "lead", "ending", "pause", "midway", "after"]

CARRY_ON = "carry on"


class Variation(NamedTuple):
    kind: str  # shrinking tries a story without each kind
    moment: Moment
    needs: frozenset[str]


def _kind(kind: str, needs: str, **moments: Mapping[str, str]) -> dict[str, Variation]:
    """Each variation's name leads to what it needs beyond its kind."""
    return {
        name: Variation(kind, moment, frozenset(f"{needs} {more}".split()))  # type: ignore[arg-type]
        for moment, variations in moments.items()
        for name, more in variations.items()
    }


def _all(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "")


# Within a kind the plainest variation comes first, since shrinking tries it in the place of the others.
VARIATIONS: Mapping[str, Variation] = {
    **_kind("thinking", "reasoning", lead=_all("think"), pause=_all("pause in the thinking")),
    **_kind(
        "tools",
        "tools",
        lead=_all("use a tool", "use two tools at once", "speak before a tool"),
        pause={"pause before a tool": "contract"},
    ),
    **_kind("silent moments", "contract", pause=_all("pause before the last reply")),
    **_kind("slow tools", "served-tools", pause=_all("wait for a tool")),
    **_kind("bad calls", "tools", lead=_all("call an unknown tool", "garble a call")),
    **_kind("caller's tools", "caller-tools", lead=_all("hand a call over"), ending=_all("abandon a call")),
    **_kind(
        "approval",
        "approval",
        lead=_all("allow a call", "deny a call"),
        ending=_all("leave a call undecided"),
    ),
    **_kind(
        "failures",
        "",
        ending={
            **_all(
                "report an error", "lose the connection", "end the stream early", "send a malformed frame"
            ),
            "break off in a call": "tools",
            "turn the call away": "",
        },
    ),
    **_kind(
        "odd endings",
        "",
        ending={
            "reach its token limit": "",
            "run out in a call": "tools",
            "say nothing": "empty-answers",
            "decline": "refusals",
        },
    ),
    **_kind("retries", "retries", lead=_all("fail once")),
    **_kind("awkward text", "", lead=_all("use awkward words", "write at length")),
    **_kind("images", "attachments", before=_all("attach an image")),
    **_kind("models", "model-choice", before=_all("choose Claude", "choose GPT")),
    **_kind("length", "history", after={"talk for long": "", "use tools for long": "tools"}),
    **_kind(
        "conversations",
        "",
        before={"change conversation": "", "delete the conversation": "delete"},
        midway=_all("answer someone else"),
    ),
    **_kind("regenerating", "regenerate", question=_all("regenerate", "regenerate midway")),
    **_kind("editing", "edit", question=_all("edit the last question", "edit the first question")),
    **_kind("queues", "queue", midway={"ask meanwhile": "", "ask meanwhile and stop": "cancel"}),
    **_kind(
        "stops", "cancel", midway={"stop": "", "stop while away": "resume replay"}, after=_all("stop late")
    ),
    **_kind(
        "readers",
        "resume",
        midway={"drop": "", "be joined": "", "be away for the end": "replay background"},
        after={"be joined late": "replay"},
    ),
    **_kind("restarts", "restart store", midway=_all("restart midway"), after=_all("restart")),
    **_kind(
        "users",
        "users",
        midway={"have another user stop it": "cancel"},
        after={
            "have another user open it": "store",
            "have another user carry on": "",
            "have another user delete it": "delete",
        },
    ),
}
# These take about as long as so many turns do, so stories with them are chosen less often.
COSTS = {"talk for long": 12, "use tools for long": 10, "fail once": 15, "restart": 20, "restart midway": 20}
_NEED_A_STREAM = {"pause", "midway"}


def variations_for(claims: Collection[str], *, streams: bool = True) -> list[str]:
    """A backend that does not stream has no middle to an answer."""
    return [
        name
        for name, variation in VARIATIONS.items()
        if variation.needs <= {*claims}
        and (streams or not (variation.moment in _NEED_A_STREAM or "midway" in name))
    ]


def variations_in(story: Story) -> list[str]:
    return [name for plan in story for name in plan if name != CARRY_ON]


def pairs_in(story: Story) -> Iterator[tuple[str, str]]:
    """Each variation with each that comes after it."""
    return combinations(variations_in(story), 2)


def holds(story: Story, part: Story) -> bool:
    """Whether it has the other's variations in their order, with those of one turn together."""
    plans = iter(story)
    wanted = [{*plan} for plan in part if variations_in((plan,))]
    return all(any(variations <= {*plan} for plan in plans) for variations in wanted)

"""Guesses from a call's wording that it is a side call. It is used only before any have been learnt."""

import re

from turnspec.replay._reply import ReceivedCall

_REQUEST = re.compile(
    r"\b(generat|creat|writ|giv|suggest|produc|provid|mak|com)\w*\b((?!summary)[^.\n]){0,60}"
    # A summary of anything but the conversation may well be what the backend is for.
    r"\b(title|headline|tags|follow-?up questions|summary[^.\n]{0,40}(conversation|chat|thread|message)s?)\b"
    r"|\b(summari[sz]e|title|name) (this|the)( following| above)? (conversation|chat|thread|message)"
    r"|\btitle( generator| for\b|:)|^\W*summari[sz]e\b",
    re.IGNORECASE,
)
_REACH = 300  # such a request comes first, whereas a long system prompt may mention titles in passing


def looks_like_a_side_call(call: ReceivedCall, asked: str, question: str) -> bool:
    """Whether it is not streamed, or wants a title or the like in the words around the question."""
    if not call.body.get("stream"):
        return True
    before, _, after = asked.partition(question) if question else ("", "", "")
    texts = () if call.tool_names else (call.instructions or "", before, after)
    return any(_REQUEST.search(text[:_REACH]) for text in texts)

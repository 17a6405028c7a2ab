"""An agent that counts the words in the files that a prompt names. It needs only the standard library.

docs/reference/agent-bridge.md says how to run it, and describes every message.
"""

import base64
import csv
import io
import itertools
import json
import re
import sys

_ids = itertools.count(1)


def send(kind: str, **payload: object) -> None:
    print(json.dumps({"v": 1, "type": kind, "id": str(next(_ids)), "payload": payload}), flush=True)


def receive() -> dict:
    """The next message's payload. This agent has one request open at a time, so replies come in order."""
    line = sys.stdin.readline()
    if not line or (message := json.loads(line))["type"] == "cancel":
        sys.exit()
    return message["payload"]


def count_words(names: list[str]) -> tuple[dict[str, int], list[str]]:
    counts, warnings = {}, []
    for name in names:
        send("tool_request", tool="readFile", parameters={"filePath": name})
        answer = receive()
        if answer["error"] is None:
            counts[name] = len(answer["result"].split())
        else:
            warnings.append(answer["error"])
    return counts, warnings


def main() -> None:
    start = receive()
    print(f"Started with {len(start['history'])} items of history", file=sys.stderr)
    if not any(tool["name"] == "readFile" for tool in start["tools"]):
        send("error", code="no_workspace", message="I need readFile: set TURNSPEC_WORKSPACE.")
        return
    names = list(dict.fromkeys(re.findall(r"[\w./-]+\.\w+", start["prompt"])))
    send("delta", text=f"Counting {', '.join(names)}." if names else "Name a file, such as README.md.")
    counts, warnings = count_words(names)

    markdown = "\n".join(f"- {name}: {count} words" for name, count in counts.items())
    send("collection_start", markdown=markdown, warnings=warnings)
    receive()
    accepted = 0
    if counts:
        table = io.StringIO()
        csv.writer(table).writerows([("file", "words"), *counts.items()])
        data = base64.b64encode(table.getvalue().encode()).decode()
        send("transfer", name="counts.csv", media_type="text/csv", data=data)
        accepted += receive()["accepted"]
    send("complete", accepted_transfer_count=accepted)


if __name__ == "__main__":
    main()

"""`turnspec explore` on the stranger, as a user would run it: until it finds something, and then Ctrl-C."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.stranger.target import write_target

_FOUND = re.compile(r" *(\d+) s  .*, in (\d+) steps: (.*)")


class Exploration(NamedTuple):
    code: int
    output: str
    results: dict
    seconds: int | None = None  # until its first finding was shrunk
    steps: int | None = None
    file: Path | None = None


def turnspec(folder, *arguments):
    command = [sys.executable, "-m", "turnspec", *map(str, arguments)]
    # A background job ignores Ctrl-C, and so would whatever it starts.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
    finally:
        signal.signal(signal.SIGINT, before)


def explore(folder, *arguments, switches=None):
    """Without `switches`, it explores whatever the folder and the arguments name."""
    if switches is not None:
        write_target(folder, "ai-sdk", switches)
    output, first = "", ()
    with turnspec(folder, "explore", *arguments) as process:
        for line in process.stdout:
            output += line
            if not first and (found := _FOUND.fullmatch(line.rstrip("\n"))):
                first = int(found[1]), int(found[2]), Path(folder, found[3])
                process.send_signal(signal.SIGINT)
    results = json.loads(Path(folder, "reports", "results.json").read_text())
    return Exploration(process.returncode, output, results, *first)

"""The first release's code, taken from this repository's history, and what must hold of the data it wrote."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.pipeline.deployed import eventually
from turnspec.replay import CallTool, Reply, Say, Think

RELEASE = "db57995"
HERE = Path(__file__).parent


def unpack_release(folder):
    """Gives its `support` folder."""
    archive = subprocess.run(
        ["git", "archive", RELEASE, "support"], cwd=HERE.parents[1], capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"This copy of the project has no commit {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder / "support"


def write_with(release, deployed, **changes):
    model = deployed.model
    model.script("Zoë's view?", [Reply((Think("Hm"), CallTool("look"))), Reply((Say("Hills"),))])
    model.script("Long " * 1000, [Reply((Say("Yes"),))])
    model.script("Run it.", [Reply((CallTool("exec", call_id="c"),)), Reply((Say("It ran"),))])
    settings = deployed.settings | {"api_key": None, "drain_seconds": 25} | changes
    return subprocess.run(
        [sys.executable, "-P", HERE / "write_format_1.py", json.dumps(settings, default=str)],
        env=os.environ | {"PYTHONPATH": str(release)},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def check_it_opens_whole(deployed, written, **settings):
    assert written.returncode == 0, written.stderr
    before = json.loads(written.stdout)

    deployed.start(**settings)

    client = deployed.client
    assert client.hydrate("queued").text == "It ran"
    assert deployed.sent() == ["Run it.", "call exec", "result ran"]
    eventually(lambda: client.run("stopped").status == "aborted")
    assert deployed.http.get("/stream/first").text == before["stream"]
    for _ in ("with the logs", "with the store alone"):
        assert {route: deployed.http.get(route).json() for route in before["shown"]} == before["shown"]
        assert [thread.id for thread in client.threads().threads] == ["stopped", "waiting", "long", "chat"]
        bob = {"x-turnspec-user": "bob"}
        assert deployed.http.get("/threads", headers=bob).json()["threads"] == []
        assert {
            deployed.http.get(it, headers=bob).status_code for it in ("/threads/chat", "/runs/first")
        } == {404}
        again = client.submit("Zoë's view?", thread_id="chat", run_id="first", thinking_budget=1024)
        assert again.turn_id == before["shown"]["/threads/chat"]["runs"][0]["turn_id"]
        deployed.forget_logs()

    deployed.ask("And now?")
    assert deployed.sent()[-5:] == ["Hm", "call look", f"result {'a long view ' * 30}", "Hills", "And now?"]
    deployed.ask("Edited.", replaces="first")
    assert deployed.sent() == ["Edited."]
    # That release kept a prompt in the history however long it was.
    deployed.model.limit_context(2000)
    assert deployed.ask("Still there?", thread_id="long").status == "completed"
    deployed.forget_logs()
    assert client.thread("chat").thread.title == "Edited."

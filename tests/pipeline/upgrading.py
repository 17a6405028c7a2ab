"""Each release's code, taken from this repository's history, and what must hold of the data it wrote."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.pipeline.deployed import eventually
from tests.pipeline.test_approval import DONE, refund
from turnspec.client import ApiError
from turnspec.replay import CallTool, Reply, Say, Think

RELEASES = {1: "db57995", 2: "f5928d4"}  # by the format that each brought
HERE = Path(__file__).parent


def unpack_release(folder, data_format):
    """Gives its `support` folder."""
    commit = RELEASES[data_format]
    archive = subprocess.run(
        ["git", "archive", commit, "support"], cwd=HERE.parents[1], capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"This copy of the project has no commit {commit}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder / "support"


def write_format_1(release, deployed, **changes):
    model = deployed.model
    model.script("Zoë's view?", [Reply((Think("Hm"), CallTool("look"))), Reply((Say("Hills"),))])
    model.script("Long " * 1000, [Reply((Say("Yes"),))])
    model.script("Run it.", [Reply((CallTool("exec", call_id="c"),)), Reply((Say("It ran"),))])
    return _write(release, "write_format_1.py", deployed.settings | {"api_key": None} | changes)


def write_format_2(release, deployed, **changes):
    for prompt in ("Old?", "New?"):
        deployed.model.script(prompt, [Reply((Say("Yes"),))])
    for thread, replies in {
        "held": [Reply((refund("A", "call_0"),)), DONE],
        "queued": [Reply((refund("B", "call_0"),)), DONE],
        "twins": [Reply((refund("C", "call_0"), refund("D", "call_0")))],
        "again": [Reply((refund("E", "call_0"),)), Reply((refund("F", "call_0"),))],
    }.items():
        deployed.model.script(f"Refund, {thread}.", replies)
    return _write(release, "write_format_2.py", deployed.settings | changes)


def _write(release, program, settings):
    return subprocess.run(
        [sys.executable, "-P", HERE / program, json.dumps(settings | {"drain_seconds": 25}, default=str)],
        env=os.environ | {"PYTHONPATH": str(release)},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def check_format_1(deployed, written, **settings):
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


def check_format_2(deployed, written, **settings):
    assert written.returncode == 0, written.stderr
    before = json.loads(written.stdout)

    deployed.start(**settings)

    ann, link = deployed.client_of("ann"), deployed.url + before["link"]
    assert (ann.hydrate("queued").text, deployed.refunds) == ("Done", ["B"])
    assert httpx.get(link).text == before["stream"]
    for _ in ("with the logs", "with the store alone"):
        shown = {
            route: deployed.http.get(route, headers={"x-turnspec-user": "ann"}) for route in before["shown"]
        }
        assert {route: reply.json() for route, reply in shown.items()} == before["shown"]
        again = ann.submit("New?", replaces="old", run_id="new", attachments=[{"data": "R0lGODlh"}])
        assert (again.stream_url, httpx.get(link).status_code) == (before["link"], 200)
        deployed.forget_logs()

    def allow(thread):
        return ann.hydrate(ann.decide(ann.thread(thread).runs[-1], approved=True).run_id)

    allow("held")
    assert deployed.sent() == ["Refund, held.", "call refund", "result refunded A"]
    for thread in ("twins", "again"):  # that release showed one id on two calls
        with pytest.raises(ApiError, match="on several calls"):
            allow(thread)
        assert deployed.ask("Never mind.", client=ann, thread_id=thread).status == "completed"
    assert deployed.refunds == ["B", "A"]
    deployed.ask("And?", client=ann, thread_id="edited")
    assert deployed.sent() == ["New?", "Yes", "And?"]
    ann.delete_thread("edited")
    deployed.ask("Mine.", run_id="new")
    assert httpx.get(link).status_code == 404

"""A real browser watches a turn with nothing but its own EventSource."""

import os
import queue
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from urllib.parse import unquote

import httpx

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import when
from turnspec.harness.backends.process import Process
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.contract.api import api_of
from turnspec.harness.contract.relay import Relayed, relay
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History
from turnspec.harness.history.facts import Fact
from turnspec.harness.page.browser import find_browser
from turnspec.processes.interruptions import uninterrupted

_START_SECONDS = 120
_OPTIONS = (
    "--headless",
    "--no-sandbox",  # it refuses to run as root otherwise, and it opens only the page below
    "--no-first-run",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_PAGE = b"""<!doctype html><meta charset="utf-8"><script>
let text = "";
const source = new EventSource("/stream");
source.onmessage = ({data}) => { text += JSON.parse(data).payload?.delta_content ?? ""; };
source.onerror = () => {
  if (source.readyState === EventSource.CLOSED) fetch("/closed?" + encodeURIComponent(text));
};
</script>"""


class _BrowserShowed(Fact):
    text: str


@when("a browser watches the turn and loses its connection once")
def watch_in_browser(scenario: Scenario) -> None:
    """The first connection is cut after its first words. The model carries on when the second one opens."""
    scenario.need("browser")
    api, turn = api_of(scenario), scenario.turn
    cursors: list[str] = []
    closed: queue.SimpleQueue[str] = queue.SimpleQueue()

    def answer(path: str, cursor: str) -> Relayed:
        if path.startswith("/closed?"):
            closed.put(unquote(path.removeprefix("/closed?")))
        if path != "/stream":
            return Relayed(200, "text/html", iter([_PAGE] if path == "/" else []))
        cursors.append(cursor)
        reply = api.http.send(api.resume(turn.run, cursor), stream=True)
        label = f"the browser connects with Last-Event-ID {cursor or 'unset'}"
        scenario.note("reader", "resume", f"{label}, and gets {reply.status_code}")
        if len(cursors) > 1:
            scenario.model.release(turn.script)
        kind = reply.headers.get("content-type", "")
        return Relayed(reply.status_code, kind, _passed_on(reply, cut=len(cursors) == 1))

    url = scenario.cleanups.enter_context(relay(answer))
    profile = scenario.cleanups.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    command = [find_browser() or "", *_OPTIONS, f"--user-data-dir={profile}", url]
    with ExitStack() as started:
        with uninterrupted():
            browser = Process(
                "The browser", command, folder=None, environment=os.environ | {"TMPDIR": profile}
            )
            started.callback(browser.kill, descendants=True)
        browser.await_start(lambda: cursors, _START_SECONDS)
        if not until(closed.qsize, scenario.backend.patience):
            raise BrokenPromise(f"The browser never stopped reconnecting: it connected {len(cursors)} times.")
    scenario.record(_BrowserShowed(text=closed.get()))


def browser_shows(history: History, text: str) -> None:
    shown = history.latest(_BrowserShowed, "browser").text
    expect_same("The browser shows another answer than the model gave.", text, shown)


def _passed_on(reply: httpx.Response, *, cut: bool) -> Iterator[bytes]:
    try:
        if cut:
            yield b"retry: 10\n\n"  # the browser would otherwise wait three seconds to reconnect
        for chunk in reply.iter_bytes():
            yield chunk
            if cut and b"delta_content" in chunk:
                return
    finally:
        reply.close()

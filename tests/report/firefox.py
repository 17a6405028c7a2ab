"""A stock Firefox, driven over WebDriver BiDi. Playwright can drive only a build of its own."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

_QUIET = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
_SECONDS = 90


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self.complaints = []  # all that pages have logged or thrown
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.tab = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(_SECONDS)))["type"] == "event":
            self.complaints.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, address, *, width):
        self.send("browsingContext.setViewport", context=self.tab, viewport={"width": width, "height": 800})
        self.send("browsingContext.navigate", context=self.tab, url=address, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.tab, wait="complete")

    def value_of(self, script):
        target = {"context": self.tab}
        reply = self.send("script.evaluate", expression=script, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def type(self, keys):
        actions = [{"type": move, "value": key} for key in keys for move in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self.send("input.performActions", context=self.tab, actions=[keyboard])


@contextmanager
def firefox(program, profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _QUIET.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    environment = {"HOME": str(profile), "PATH": "/usr/bin:/bin", "MOZ_CRASHREPORTER_DISABLE": "1"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            listening = next(line for line in process.stderr if "BiDi listening on" in line)
            address = listening.split()[-1] + "/session"
            with connect(address, proxy=None, max_size=None, open_timeout=_SECONDS) as socket:
                yield Firefox(socket)
        finally:
            process.kill()

"""Run by test_upgrade.py under the first release's code, to leave data as a user of that release has it.

Takes the settings as JSON, and prints what the API then showed.
"""

import json
import sys

from fastapi.testclient import TestClient

from turnspec.pipeline import Settings, create_app
from turnspec.pipeline._stores.base import FORMAT


def look() -> str:
    return "a long view " * 30


def submit(http, **body):
    return http.post("/api/v2/submit", json=body).raise_for_status().json()


def ask(http, **body):
    run = submit(http, **body)
    http.get(run["streamUrl"]).raise_for_status()


def main():
    assert FORMAT == 1
    settings = Settings(**json.loads(sys.argv[1]))
    with TestClient(create_app(tools=[look], settings=settings)) as http:
        ask(http, prompt="Zoë's view?", threadId="chat", runId="first", thinkingBudget=1024)
        ask(http, prompt="Long " * 1000, threadId="long")
        ask(http, prompt="Run it.", threadId="waiting", tools=[{"name": "exec"}])
    # With no worker, these stay in Redis: one ended but not stored, and one queued.
    with TestClient(create_app(settings=settings, role="api")) as http:
        submit(http, prompt="Stopped.", threadId="stopped", runId="stopped")
        http.post("/api/v2/runs/stopped/cancel").raise_for_status()
        submit(http, threadId="waiting", runId="queued", toolOutputs=[{"callId": "c", "output": "ran"}])
        shown = {route: http.get(f"/api/v2{route}").json() for route in ("/threads/chat", "/threads/long")}
        print(json.dumps({"shown": shown, "stream": http.get("/api/v2/stream/first").text}))


if __name__ == "__main__":
    main()

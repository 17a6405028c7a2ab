"""Run by upgrading.py under the code that brought format 2, to leave data as its users have it.

Takes the settings as JSON, and prints what the API then showed.
"""

import json
import sys

from fastapi.testclient import TestClient

from turnspec.pipeline import Settings, create_app, needs_approval
from turnspec.pipeline._stores.base import FORMAT


@needs_approval
def refund(order: str) -> str:
    return f"refunded {order}"


def submit(http, **body):
    return http.post("/api/v2/submit", json=body).raise_for_status().json()


def ask(http, **body):
    link = submit(http, **body)["streamUrl"]
    return link, http.get(link).raise_for_status().text


def main():
    assert FORMAT == 2
    settings = Settings(**json.loads(sys.argv[1]))
    headers = {"x-api-key": settings.api_key.get_secret_value(), "x-turnspec-user": "ann"}
    allow = [{"callId": "call_0", "approved": True}]
    with TestClient(create_app(tools=[refund], settings=settings), headers=headers) as http:
        ask(http, prompt="Old?", threadId="edited", runId="old")
        link, stream = ask(
            http, prompt="New?", replaces="old", runId="new", attachments=[{"data": "R0lGODlh"}]
        )
        for thread in ("held", "queued", "twins", "again"):
            ask(http, prompt=f"Refund, {thread}.", threadId=thread, providerId="openai-chat", model="qwen3")
        ask(http, threadId="again", approvals=allow)
    # With no worker, this one stays in Redis.
    with TestClient(create_app(settings=settings, role="api"), headers=headers) as http:
        submit(http, threadId="queued", runId="queued", approvals=allow)
        routes = ("/threads/edited", "/threads/held", "/threads/twins", "/threads/again", "/runs/old")
        shown = {route: http.get(f"/api/v2{route}").raise_for_status().json() for route in routes}
        print(json.dumps({"shown": shown, "link": link, "stream": stream}))


if __name__ == "__main__":
    main()

"""The floor: the model's text goes straight to the one reader who asked. No log, no store, no resume."""

import json
import os

import aiohttp
import uvloop
from aiohttp import web

_DELTA = b"event: response.output_text.delta\ndata: "


async def _application() -> web.Application:
    model = aiohttp.ClientSession(
        f"{os.environ['OPENAI_BASE_URL']}/",
        headers={"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"},
        connector=aiohttp.TCPConnector(limit=0),
    )

    async def relay(request: web.Request) -> web.StreamResponse:
        body = {"model": "gpt-5-mini", "input": await request.text(), "stream": True, "store": False}
        reply = web.StreamResponse(headers={"content-type": "text/event-stream"})
        async with model.post("responses", json=body) as answer:
            await reply.prepare(request)
            rest = b""
            async for chunk in answer.content.iter_any():
                *frames, rest = (rest + chunk).split(b"\n\n")
                events = (frame.removeprefix(_DELTA) for frame in frames if frame.startswith(_DELTA))
                if text := "".join(json.loads(event.decode())["delta"] for event in events):
                    await reply.write(f"data: {json.dumps(text)}\n\n".encode())
        return reply

    application = web.Application()
    application.router.add_post("/", relay)
    return application


if __name__ == "__main__":
    web.run_app(_application(), host="127.0.0.1", port=int(os.environ["PORT"]), loop=uvloop.new_event_loop())

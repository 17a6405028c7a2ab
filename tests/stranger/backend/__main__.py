"""Serves both protocols on loopback, at PORT."""

import asyncio
import os

from aiohttp import web

from . import ag_ui, ai_sdk, chats, field_reports, hidden, moments, page, reported  # noqa: F401 - for switches
from .agent import Agent


async def serve():
    chats.recover()
    app = web.Application(client_max_size=64 * 1024 * 1024)
    app["agent"] = Agent()
    await app["agent"].remote.load()
    app.add_routes([*ai_sdk.routes, *ag_ui.routes, *page.routes])
    runner = web.AppRunner(app, handler_cancellation=True, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(os.environ["PORT"])).start()
    await asyncio.Event().wait()


asyncio.run(serve())

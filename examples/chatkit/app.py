"""A small ChatKit server on the official library, with the Agents SDK and a store in memory."""

from collections import defaultdict

from agents import Agent, ModelSettings, Runner, set_tracing_disabled
from chatkit.agents import AgentContext, simple_to_agent_input, stream_agent_response
from chatkit.server import ChatKitServer, StreamingResult
from chatkit.store import NotFoundError, Store
from chatkit.types import Page
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

set_tracing_disabled(True)
settings = ModelSettings(reasoning={"summary": "auto"})
agent = Agent(name="Assistant", instructions="Answer briefly.", model="gpt-5-mini", model_settings=settings)


def page_of(things, after, limit, order):
    things = [*things][:: -1 if order == "desc" else 1]
    things = things[[each.id for each in things].index(after) + 1 :] if after else things
    return Page(
        data=things[:limit], has_more=len(things) > limit, after=things[:limit][-1].id if things else None
    )


class MemoryStore(Store):
    def __init__(self):
        self.threads, self.items = {}, defaultdict(dict)

    async def load_thread(self, thread_id, context):
        if thread_id not in self.threads:
            raise NotFoundError(thread_id)
        return self.threads[thread_id]

    async def save_thread(self, thread, context):
        self.threads[thread.id] = thread

    async def load_threads(self, limit, after, order, context):
        return page_of(self.threads.values(), after, limit, order)

    async def delete_thread(self, thread_id, context):
        self.threads.pop(thread_id, None)
        self.items.pop(thread_id, None)

    async def load_thread_items(self, thread_id, after, limit, order, context):
        await self.load_thread(thread_id, context)
        return page_of(self.items[thread_id].values(), after, limit, order)

    async def save_item(self, thread_id, item, context):
        self.items[thread_id][item.id] = item

    add_thread_item = save_item

    async def load_item(self, thread_id, item_id, context):
        return self.items[thread_id][item_id]

    async def delete_thread_item(self, thread_id, item_id, context):
        self.items[thread_id].pop(item_id, None)

    async def save_attachment(self, *_):
        raise NotImplementedError

    load_attachment = delete_attachment = save_attachment


class Server(ChatKitServer):
    async def respond(self, thread, input_user_message, context):
        items = await self.store.load_thread_items(thread.id, None, 1000, "asc", context)
        state = AgentContext(thread=thread, store=self.store, request_context=context)
        result = Runner.run_streamed(agent, await simple_to_agent_input(items.data), context=state)
        async for event in stream_agent_response(state, result):
            yield event


app, server = FastAPI(), Server(MemoryStore())


@app.post("/chatkit")
async def chatkit(request: Request):
    try:
        result = await server.process(await request.body(), {})
    except NotFoundError as error:
        raise HTTPException(404) from error
    except ValidationError as error:
        raise HTTPException(400) from error
    if isinstance(result, StreamingResult):
        return StreamingResponse(result, media_type="text/event-stream")
    return Response(result.json, media_type="application/json")

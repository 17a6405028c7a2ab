"""A small agent on the official A2A SDK. Each question is a task, and its answer is one artifact."""

from base64 import b64encode
from collections import defaultdict

from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, Part
from openai import APIError, AsyncOpenAI
from starlette.applications import Starlette

client, histories = AsyncOpenAI(), defaultdict(list)


def content_of(message):
    for part in message.parts:
        if part.raw:
            url = f"data:{part.media_type};base64,{b64encode(part.raw).decode()}"
            yield {"type": "image_url", "image_url": {"url": url}}
        elif part.text:
            yield {"type": "text", "text": part.text}


class Assistant(AgentExecutor):
    async def execute(self, context, event_queue):
        task = context.current_task or new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater, history = TaskUpdater(event_queue, task.id, task.context_id), histories[task.context_id]
        await updater.start_work()
        history.append({"role": "user", "content": [*content_of(context.message)]})
        answer, finished = "", False
        try:
            stream = await client.chat.completions.create(model="gpt-5-mini", messages=history, stream=True)
            async with stream:
                async for chunk in stream:
                    for choice in chunk.choices:
                        finished |= bool(choice.finish_reason)
                        if words := choice.delta.content or choice.delta.refusal:
                            await updater.add_artifact([Part(text=words)], "answer", append=bool(answer))
                            answer += words
        except APIError:
            finished = False
        finally:
            history += [{"role": "assistant", "content": answer}] if answer else []
        if finished:
            await updater.complete()
        else:
            await updater.failed(updater.new_agent_message([Part(text="The model is not available.")]))

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


card = AgentCard(
    name="Assistant",
    description="Answers questions.",
    version="1.0.0",
    capabilities=AgentCapabilities(streaming=True),
    supported_interfaces=[
        AgentInterface(url="https://agent.example/rpc", protocol_binding="JSONRPC", protocol_version="1.0")
    ],
)
handler = DefaultRequestHandler(Assistant(), InMemoryTaskStore(), card)
app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc")])

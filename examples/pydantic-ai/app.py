"""A Pydantic AI agent behind AG-UI, as the framework's guide to that protocol sets one up."""

from pydantic_ai import Agent
from pydantic_ai.models import infer_model
from pydantic_ai.ui.ag_ui import AGUIAdapter
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

MODELS = {
    "gpt-5-mini": infer_model("openai:gpt-5-mini"),
    "gpt-5-codex": infer_model("openai:gpt-5-codex"),
    "claude-haiku-4.5": infer_model("anthropic:claude-haiku-4-5"),
    "claude-sonnet-4.5": infer_model("anthropic:claude-sonnet-4-5"),
    "compatible": infer_model("openai-chat:open-model"),  # for any server that imitates OpenAI
}
KEEPALIVE_SECONDS = 0.5  # the default is 15, which would do behind a real proxy but makes the check slow

agent = Agent(MODELS["gpt-5-mini"], instructions="Be brief.")


@agent.tool_plain
async def weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is 18 degrees in {city}."


async def run_agent(request: Request) -> Response:
    chosen = (await request.json()).get("forwardedProps") or {}
    model = MODELS.get(chosen.get("model"))
    return await AGUIAdapter.dispatch_request(
        request, agent=agent, model=model, include_usage=True, keepalive_interval=KEEPALIVE_SECONDS
    )


app = Starlette(routes=[Route("/", run_agent, methods=["POST"])])

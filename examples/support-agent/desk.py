"""A shop's support desk: a guardrail, help articles, a front desk, and an agent that it hands refunds to."""

import logging
from dataclasses import dataclass
from operator import mul
from uuid import uuid4

import agents
from agents import Agent, GuardrailFunctionOutput, ModelSettings, RunConfig, RunContextWrapper, Runner
from openai import AsyncOpenAI, OpenAIError
from pydantic import BaseModel

MODEL = "gpt-5-mini"
SETTINGS = ModelSettings(truncation="auto")  # the provider drops the oldest turns of a long conversation
CONFIG = RunConfig(tool_not_found_behavior="return_error_to_model")
LARGEST_REFUND_UNASKED = 100
NEAR_ENOUGH = 0.2
ARTICLES = {
    "https://shop.example/help/returns": "Returns: you can return an item within 30 days of delivery.",
    "https://shop.example/help/shipping": "Shipping: we ship to Europe and Canada, which takes five days.",
    "https://shop.example/help/warranty": "Warranty: a kettle that breaks within two years is replaced.",
}
ORDERS = {"A1001": "a kettle, delivered on Monday", "A1002": "an oven, on its way"}

client = AsyncOpenAI(timeout=60)
agents.set_default_openai_client(client, use_for_tracing=False)
agents.set_tracing_disabled(disabled=True)
_vectors: dict[str, list[float]] = {}


@dataclass
class Question:
    text: str
    article: str | None = None  # the address of the one that is nearest to it


async def index_articles() -> None:
    _vectors.update(zip(ARTICLES, await _embed([*ARTICLES.values()]), strict=True))


async def nearest_article(text: str) -> str | None:
    try:
        (asked,) = await _embed([text[:4000]])
    except OpenAIError:
        logging.getLogger(__name__).exception("The search failed, so the answer goes without an article")
        return None
    nearness, address = max((sum(map(mul, asked, vector)), address) for address, vector in _vectors.items())
    return address if nearness >= NEAR_ENOUGH else None


async def _embed(texts: list[str]) -> list[list[float]]:
    reply = await client.embeddings.create(model="text-embedding-3-small", input=texts, dimensions=256)
    return [each.embedding for each in reply.data]


class Topic(BaseModel):
    off_topic: bool
    reason: str


topic_checker = Agent(
    "Topic checker",
    instructions="Decide whether the message has nothing to do with our shop, its goods or its orders.",
    model=MODEL,
    output_type=Topic,
)


# By default a guardrail runs beside the answer, whose words get out first whenever it is the slower.
@agents.input_guardrail(run_in_parallel=False)
async def stay_on_topic(run: RunContextWrapper[Question], *_: object) -> GuardrailFunctionOutput:
    topic = (await Runner.run(topic_checker, run.context.text[:4000])).final_output
    return GuardrailFunctionOutput(output_info=topic, tripwire_triggered=topic.off_topic)


@agents.function_tool
async def lookup_order(order_id: str) -> str:
    """Tell what an order holds, and where it is."""
    return f"Order {order_id} is {ORDERS.get(order_id, 'unknown')}."


async def is_large(_run: object, arguments: dict[str, int], _call_id: str) -> bool:
    return arguments["amount"] > LARGEST_REFUND_UNASKED


@agents.function_tool(needs_approval=is_large)
async def refund(order_id: str, amount: int) -> str:
    """Pay an amount back for an order. This example pays nothing."""
    return f"Refunded {amount} for order {order_id}, with the receipt {uuid4().hex[:8]}."


def front_desk_instructions(run: RunContextWrapper[Question], _agent: object) -> str:
    article = ARTICLES.get(run.context.article or "", "There is none.")
    return f"You are the front desk of a shop. Hand refunds over.\nThe nearest help article: {article}"


refunds = Agent(
    "refunds",
    instructions="You handle refunds. Look the order up first.",
    model=MODEL,
    model_settings=SETTINGS,
    tools=[lookup_order, refund],
)
front_desk = Agent(
    "Front desk",
    instructions=front_desk_instructions,
    model=MODEL,
    model_settings=SETTINGS,
    tools=[lookup_order],
    handoffs=[refunds],
    input_guardrails=[stay_on_topic],
)

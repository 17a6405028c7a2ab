"""An agent as LangChain's quickstart builds one."""

from langchain.agents import create_agent


def weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is 18 degrees in {city}."


graph = create_agent("openai:gpt-5-mini", tools=[weather], system_prompt="Be brief.")

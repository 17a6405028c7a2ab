"""The protocols that the suite speaks, by the names that turnspec.toml gives them."""

from turnspec.harness._drivers.ag_ui.driver import AgUiDriver
from turnspec.harness._drivers.ai_sdk.driver import AiSdkDriver
from turnspec.harness._drivers.contract import ContractDriver
from turnspec.harness._drivers.custom import CustomDriver
from turnspec.harness._drivers.driver import Driver
from turnspec.harness._drivers.langgraph import LangGraphDriver
from turnspec.harness._drivers.openai.chat import OpenAiChatDriver
from turnspec.harness._drivers.openai.responses import OpenAiResponsesDriver

PROTOCOLS: dict[str, type[Driver]] = {
    "turnspec": ContractDriver,
    "ai-sdk": AiSdkDriver,
    "ag-ui": AgUiDriver,
    "openai-chat": OpenAiChatDriver,
    "openai-responses": OpenAiResponsesDriver,
    "langgraph": LangGraphDriver,
    "custom": CustomDriver,
}

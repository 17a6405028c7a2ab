"""The protocols that the suite speaks, by the names that turnspec.toml gives them."""

from pathlib import Path

from turnspec.harness.drivers.ag_ui.driver import AgUiDriver
from turnspec.harness.drivers.ai_sdk.driver import AiSdk6Driver, AiSdkDriver
from turnspec.harness.drivers.contract import ContractDriver
from turnspec.harness.drivers.custom.driver import CustomDriver
from turnspec.harness.drivers.driver import Driver
from turnspec.harness.drivers.langgraph import LangGraphDriver
from turnspec.harness.drivers.openai.chat import OpenAiChatDriver
from turnspec.harness.drivers.openai.responses import OpenAiResponsesDriver

PROTOCOLS: dict[str, type[Driver]] = {
    "turnspec": ContractDriver,
    "ai-sdk": AiSdkDriver,
    "ai-sdk-6": AiSdk6Driver,
    "ag-ui": AgUiDriver,
    "openai-chat": OpenAiChatDriver,
    "openai-responses": OpenAiResponsesDriver,
    "langgraph": LangGraphDriver,
    "custom": CustomDriver,
}
DESCRIBED = {path.stem: path for path in sorted(Path(__file__).parent.glob("custom/*.toml"))}

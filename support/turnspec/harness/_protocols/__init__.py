"""The protocols that the suite speaks, by the names that turnspec.toml gives them."""

from turnspec.harness._contract import ContractDriver
from turnspec.harness._driver import Driver
from turnspec.harness._protocols.ag_ui import AgUiDriver
from turnspec.harness._protocols.ai_sdk import AiSdkDriver

PROTOCOLS: dict[str, type[Driver]] = {"turnspec": ContractDriver, "ai-sdk": AiSdkDriver, "ag-ui": AgUiDriver}

"""The protocols that the suite speaks, by the names that turnspec.toml gives them."""

from turnspec.harness._drivers.ag_ui import AgUiDriver
from turnspec.harness._drivers.ai_sdk import AiSdkDriver
from turnspec.harness._drivers.contract import ContractDriver
from turnspec.harness._drivers.driver import Driver

PROTOCOLS: dict[str, type[Driver]] = {"turnspec": ContractDriver, "ai-sdk": AiSdkDriver, "ag-ui": AgUiDriver}

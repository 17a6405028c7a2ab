from unittest.mock import Mock

import httpx
import pytest

from turnspec.harness import NotChecked
from turnspec.harness.actions.attachments import WillRefuseImage
from turnspec.harness.actions.long_conversations import LimitContext
from turnspec.harness.drivers.protocols import PROTOCOLS


def scenario_over(protocol):
    driver = PROTOCOLS[protocol](Mock(httpx.Client), {}, {})
    return Mock(backend=Mock(driver=lambda: driver))


@pytest.mark.parametrize("action", [LimitContext(size=600), WillRefuseImage(name="heron.png")])
def test_a_gateway_is_not_blamed_for_the_history_that_its_client_sends(action):
    action.perform(application := scenario_over("ai-sdk"))
    assert application.provider.method_calls
    for protocol in ("openai-chat", "openai-responses"):
        with pytest.raises(NotChecked, match="it is the client"):
            action.perform(scenario_over(protocol))

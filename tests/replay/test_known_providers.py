"""The table of well-known providers. Nothing here opens a connection."""

import pytest

from turnspec.replay import known_provider, provider_environment
from turnspec.replay._apis import route_of
from turnspec.replay.server import Request


@pytest.mark.parametrize(
    ("address", "api"),
    [
        ("api.openai.com/v1/responses", "openai"),
        ("API.Anthropic.com./v1/messages?beta=true", "anthropic"),
        ("api.groq.com/openai/v1/chat/completions", "chat"),
        ("openrouter.ai/api/v1/chat/completions", "chat"),
        ("api.deepseek.com/chat/completions", "chat"),
        ("api.deepseek.com/anthropic/v1/messages", "anthropic"),
        ("api.cohere.ai/compatibility/v1/chat/completions", "chat"),
        ("acme.openai.azure.com/openai/deployments/a/chat/completions", "chat"),
        ("generativelanguage.googleapis.com/v1beta/openai/chat/completions", "chat"),
        ("aiplatform.googleapis.com/v1/projects/p/publishers/google/models/m:generateContent", "gemini"),
        ("bedrock-runtime.us-east-1.amazonaws.com/model/a%3A0/converse", "bedrock"),
        ("ollama.com/api/chat", "ollama"),
        ("ai-gateway.vercel.sh/v1/ai/language-model", "gateway"),
        ("api.cohere.com/v2/chat", None),
        ("api.replicate.com/v1/predictions", None),
    ],
)
def test_a_providers_address_leads_to_its_scripted_api(address, api):
    host, _, path = address.partition("/")
    scripted = f"/{path}" if f"/{path}".startswith(known_provider(host).paths) else None
    assert (scripted and route_of(Request("POST", scripted, {}, b"")).endpoint.name) == api


@pytest.mark.parametrize("host", ["api.openai.com.test", "notopenrouter.ai.test", "search.test", ""])
def test_other_hosts_are_not_providers(host):
    assert known_provider(host) is None


def test_a_bearer_token_for_bedrock_is_set_only_in_place_of_the_backends_own_and_with_tls():
    token = "AWS_BEARER_TOKEN_BEDROCK"
    assert token not in provider_environment("http://model.test", "the-key")
    variables = provider_environment("http://model.test", "the-key", named={token})
    scheme, host = variables["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"].split("://")
    assert (variables[token], scheme, known_provider(host).name) == ("the-key", "https", "Bedrock")


def test_the_environment_holds_only_the_runs_key_and_address():
    variables = provider_environment("http://model.test", "the-key")
    assert variables["OPENAI_API_BASE"] == "http://model.test/v1"
    assert variables["ANTHROPIC_BASE_URL"] == variables["OLLAMA_HOST"] == "http://model.test"
    assert variables["GROQ_API_KEY"] == variables["AWS_SECRET_ACCESS_KEY"] == "the-key"
    assert (
        variables["AWS_SHARED_CREDENTIALS_FILE"] == variables["GOOGLE_APPLICATION_CREDENTIALS"] == "/dev/null"
    )

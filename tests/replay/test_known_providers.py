"""The table of well-known providers. Nothing here opens a connection."""

import pytest

from turnspec.replay import known_provider, provider_environment


@pytest.mark.parametrize(
    ("address", "scripted"),
    [
        ("api.openai.com/v1/responses", "/v1/responses"),
        ("API.Anthropic.com./v1/messages?beta=true", "/v1/messages?beta=true"),
        ("api.groq.com/openai/v1/chat/completions", "/v1/chat/completions"),
        ("openrouter.ai/api/v1/chat/completions", "/v1/chat/completions"),
        ("api.deepseek.com/chat/completions", "/v1/chat/completions"),
        ("api.deepseek.com/v1/chat/completions", "/v1/chat/completions"),
        ("api.deepseek.com/anthropic/v1/messages", "/v1/messages"),
        ("api.deepinfra.com/v1/openai/chat/completions", "/v1/chat/completions"),
        ("acme.openai.azure.com/openai/deployments/a/embeddings", "/openai/deployments/a/embeddings"),
        ("api.cohere.com/v2/chat", None),
        ("api.replicate.com/v1/predictions", None),
    ],
)
def test_a_providers_path_leads_to_the_scripted_one(address, scripted):
    host, _, path = address.partition("/")
    assert known_provider(host).scripted_path(f"/{path}") == scripted


@pytest.mark.parametrize("host", ["api.openai.com.test", "notopenrouter.ai.test", "search.test", ""])
def test_other_hosts_are_not_providers(host):
    assert known_provider(host) is None


def test_the_environment_holds_only_the_runs_key_and_address():
    variables = provider_environment("http://model.test", "the-key")
    assert variables["OPENAI_API_BASE"] == "http://model.test/v1"
    assert variables["ANTHROPIC_BASE_URL"] == variables["OLLAMA_HOST"] == "http://model.test"
    assert variables["GROQ_API_KEY"] == variables["AWS_SECRET_ACCESS_KEY"] == "the-key"
    assert (
        variables["AWS_SHARED_CREDENTIALS_FILE"] == variables["GOOGLE_APPLICATION_CREDENTIALS"] == "/dev/null"
    )

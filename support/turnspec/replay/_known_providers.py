"""Well-known providers: their hosts, and the variables that lead their clients to the scripted model."""

import os
from collections.abc import Container
from fnmatch import fnmatchcase

from turnspec.replay._apis import PROVIDERS
from turnspec.replay._apis.spec import KnownProvider


def _like_openai(name: str, hosts: str, *more_keys: str) -> KnownProvider:
    """A provider that serves OpenAI's API, and whose variables begin with its name."""
    return KnownProvider(
        name=name,
        hosts=tuple(hosts.split()),
        keys=(f"{name.upper()}_API_KEY", *more_keys),
        addresses={f"{name.upper()}_BASE_URL": "/v1", f"{name.upper()}_API_BASE": "/v1"},
    )


_KNOWN = (
    *PROVIDERS,
    # These have no scripted API of their own.
    KnownProvider(
        name="Azure",
        hosts=("*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"),
        keys=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_API_KEY", "AZURE_CLIENT_SECRET"),
        addresses={"AZURE_OPENAI_ENDPOINT": "", "AZURE_API_BASE": ""},
        settings={"AZURE_CONFIG_DIR": os.devnull},
    ),
    KnownProvider(
        name="Cohere",
        hosts=("api.cohere.com", "api.cohere.ai"),
        keys=("COHERE_API_KEY", "CO_API_KEY"),
        addresses={"CO_API_URL": ""},
        paths=("/compatibility/",),
    ),
    KnownProvider(name="Replicate", hosts=("api.replicate.com",), keys=("REPLICATE_API_TOKEN",), paths=()),
    _like_openai("Cerebras", "api.cerebras.ai"),
    _like_openai("DeepInfra", "api.deepinfra.com"),
    _like_openai("DeepSeek", "api.deepseek.com"),
    _like_openai("Fireworks", "api.fireworks.ai", "FIREWORKS_AI_API_KEY"),
    _like_openai("Groq", "api.groq.com"),
    _like_openai("HuggingFace", "router.huggingface.co"),
    _like_openai("Mistral", "api.mistral.ai codestral.mistral.ai", "CODESTRAL_API_KEY"),
    _like_openai("Moonshot", "api.moonshot.ai"),
    _like_openai("OpenRouter", "openrouter.ai"),
    _like_openai("Perplexity", "api.perplexity.ai", "PERPLEXITYAI_API_KEY", "PPLX_API_KEY"),
    _like_openai("Together", "api.together.xyz api.together.ai", "TOGETHER_AI_API_KEY"),
    _like_openai("Voyage", "api.voyageai.com"),
    _like_openai("xAI", "api.x.ai"),
)


def known_provider(host: str) -> KnownProvider | None:
    name = host.lower().rstrip(".")
    return next((one for one in _KNOWN if any(fnmatchcase(name, each) for each in one.hosts)), None)


def provider_environment(url: str, key: str, named: Container[str] = ()) -> dict[str, str]:
    """Variables that send every known provider's clients to the scripted provider at `url`, with `key`.

    `named` holds the variables that the backend has in files of its own.
    """
    variables: dict[str, str] = {}
    for provider in _KNOWN:
        variables |= dict.fromkeys(provider.keys, key)
        variables |= {name: url + path for name, path in provider.addresses.items()}
        variables |= provider.settings
        for name, settings in provider.optional_keys.items():
            variables |= {name: key, **settings} if name in named else {}
    return variables


def usual_addresses(url: str, only: Container[str] | None = None) -> list[str]:
    """`NAME=value` for each scripted provider's own client, for a user who starts the backend."""
    chosen = (one for one in PROVIDERS if only is None or one.name.lower() in only)
    return [f"{name}={url}{path}" for one in chosen for name, path in [*one.addresses.items()][:1]]

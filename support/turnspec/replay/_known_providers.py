"""Well-known providers: where they are, which variables lead to them, and how their paths map to ours."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase


@dataclass(frozen=True, kw_only=True)
class KnownProvider:
    name: str
    hosts: tuple[str, ...]  # `*` stands for anything
    keys: tuple[str, ...]  # variables that hold a credential
    # Variables that hold its address, and the path that their readers expect the address to end in.
    addresses: Mapping[str, str] = field(default_factory=dict)
    # How the paths of each API that is scripted begin at its hosts, and how at the scripted provider.
    paths: Mapping[str, str] = field(default_factory=dict)
    # Variables that keep its clients from credential files, and from a cloud machine's own identity.
    settings: Mapping[str, str] = field(default_factory=dict)

    def scripted_path(self, path: str) -> str | None:
        """Where the scripted provider serves this path. None if it belongs to an API that is not scripted."""
        prefix = max(filter(path.startswith, self.paths), key=len, default=None)
        return None if prefix is None else self.paths[prefix] + path.removeprefix(prefix)


def _like_openai(name: str, base: str, *more_keys: str, hosts: tuple[str, ...] = ()) -> KnownProvider:
    """A provider that serves OpenAI's API at `base`, and whose variables begin with its name."""
    host, _, path = base.partition("/")
    return KnownProvider(
        name=name,
        hosts=(host, *hosts),
        keys=(f"{name.upper()}_API_KEY", *more_keys),
        addresses={f"{name.upper()}_BASE_URL": "/v1", f"{name.upper()}_API_BASE": "/v1"},
        paths={"/v1/": "/v1/", "/anthropic/v1/": "/v1/", f"/{path}": "/v1/"},
    )


KNOWN_PROVIDERS = (
    KnownProvider(
        name="OpenAI",
        hosts=("api.openai.com", "*.api.openai.com"),
        keys=("OPENAI_API_KEY",),
        addresses={"OPENAI_BASE_URL": "/v1", "OPENAI_API_BASE": "/v1", "OPENAI_API_BASE_URL": "/v1"},
        paths={"/v1/": "/v1/"},
    ),
    KnownProvider(
        name="Anthropic",
        hosts=("api.anthropic.com",),
        keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        addresses={"ANTHROPIC_BASE_URL": "", "ANTHROPIC_API_URL": "", "ANTHROPIC_API_BASE": ""},
        paths={"/v1/": "/v1/"},
    ),
    KnownProvider(
        name="Azure",
        hosts=("*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"),
        keys=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_API_KEY", "AZURE_CLIENT_SECRET"),
        addresses={"AZURE_OPENAI_ENDPOINT": "", "AZURE_API_BASE": ""},
        paths={"/openai/": "/openai/", "/anthropic/": "/anthropic/", "/models/": "/v1/"},
        settings={"AZURE_CONFIG_DIR": os.devnull},
    ),
    KnownProvider(
        name="Google",
        hosts=("generativelanguage.googleapis.com", "*aiplatform.googleapis.com"),
        keys=("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        addresses={"GOOGLE_GEMINI_BASE_URL": "", "GOOGLE_VERTEX_BASE_URL": "", "GEMINI_API_BASE": "/v1beta"},
        paths={"/v1beta/openai/": "/v1/"},
        settings={"GOOGLE_APPLICATION_CREDENTIALS": os.devnull, "CLOUDSDK_CONFIG": os.devnull},
    ),
    KnownProvider(
        name="Bedrock",
        hosts=(
            *("bedrock-runtime.*.amazonaws.com", "bedrock-runtime-fips.*.amazonaws.com"),
            *("bedrock-agent-runtime.*.amazonaws.com", "bedrock-mantle.*.api.aws"),
        ),
        keys=("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK"),
        addresses={"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": ""},
        paths={"/openai/v1/": "/v1/", "/v1/": "/v1/"},
        settings={
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_SESSION_TOKEN": "",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
        },
    ),
    KnownProvider(
        name="Ollama",
        hosts=("ollama.com",),
        keys=("OLLAMA_API_KEY",),
        addresses={"OLLAMA_HOST": "", "OLLAMA_BASE_URL": "", "OLLAMA_API_BASE": ""},
        paths={"/v1/": "/v1/"},
    ),
    KnownProvider(
        name="AI Gateway",
        hosts=("ai-gateway.vercel.sh",),
        keys=("AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN"),
        paths={"/v1/": "/v1/"},
    ),
    KnownProvider(
        name="Cohere",
        hosts=("api.cohere.com", "api.cohere.ai"),
        keys=("COHERE_API_KEY", "CO_API_KEY"),
        addresses={"CO_API_URL": ""},
        paths={"/compatibility/v1/": "/v1/"},
    ),
    KnownProvider(
        name="Mistral",
        hosts=("api.mistral.ai", "codestral.mistral.ai"),
        keys=("MISTRAL_API_KEY", "CODESTRAL_API_KEY"),
        addresses={"MISTRAL_BASE_URL": "/v1", "MISTRAL_API_BASE": "/v1"},
        paths={"/v1/": "/v1/"},
    ),
    KnownProvider(name="Replicate", hosts=("api.replicate.com",), keys=("REPLICATE_API_TOKEN",)),
    _like_openai("Cerebras", "api.cerebras.ai/v1/"),
    _like_openai("DeepInfra", "api.deepinfra.com/v1/openai/"),
    _like_openai("DeepSeek", "api.deepseek.com/"),
    _like_openai("Fireworks", "api.fireworks.ai/inference/v1/", "FIREWORKS_AI_API_KEY"),
    _like_openai("Groq", "api.groq.com/openai/v1/"),
    _like_openai("HuggingFace", "router.huggingface.co/v1/"),
    _like_openai("Moonshot", "api.moonshot.ai/v1/"),
    _like_openai("OpenRouter", "openrouter.ai/api/v1/"),
    _like_openai("Perplexity", "api.perplexity.ai/", "PERPLEXITYAI_API_KEY", "PPLX_API_KEY"),
    _like_openai("Together", "api.together.xyz/v1/", "TOGETHER_AI_API_KEY", hosts=("api.together.ai",)),
    _like_openai("Voyage", "api.voyageai.com/v1/"),
    _like_openai("xAI", "api.x.ai/v1/"),
)


def known_provider(host: str) -> KnownProvider | None:
    name = host.lower().rstrip(".")
    return next((one for one in KNOWN_PROVIDERS if any(fnmatchcase(name, each) for each in one.hosts)), None)


def provider_environment(url: str, key: str) -> dict[str, str]:
    """Variables that send every known provider's clients to the scripted provider at `url`, with `key`."""
    variables: dict[str, str] = {}
    for provider in KNOWN_PROVIDERS:
        variables |= dict.fromkeys(provider.keys, key)
        variables |= {name: url + path for name, path in provider.addresses.items()}
        variables |= provider.settings
    return variables

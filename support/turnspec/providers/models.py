"""What can be told about a model from its name. Unknown names pass through, since models retire."""

import re

_PLAIN_NAMES = {"claude-haiku-4-5": "claude-haiku-4.5", "claude-sonnet-4-5": "claude-sonnet-4.5"}
_DOTTED_CLAUDE = re.compile(r"^(claude-(?:[a-z]+-)?\d+)\.(?=\d)")
_OPENAI = re.compile(r"(ft:)?(gpt-|chatgpt-|codex-|o\d)")
_OPENAI_REASONING = re.compile(r"(ft:)?(gpt-[5-9]|gpt-oss|codex-|o\d)(?!.*-chat)")
_GPT_VERSION = re.compile(r"(?:ft:)?gpt-(\d)(?!\d)(?:\.(\d+))?")  # gpt-35-turbo is Azure's name for 3.5
_CLAUDE_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)(?!\d))?")


def provider_of(model: str) -> str | None:
    if model.startswith("claude-"):
        return "anthropic"
    return "openai" if _OPENAI.match(model) else None


def api_id(model: str) -> str:
    """Anthropic writes a version with a hyphen."""
    return _DOTTED_CLAUDE.sub(r"\1-", model)


def plain_name(model: str) -> str:
    """The name that features use: no date, and dotted where the API's id has a dash."""
    undated = re.sub(r"-\d{4}-?\d\d-?\d\d$", "", model)
    return _PLAIN_NAMES.get(undated, undated)


def can_reason(openai_model: str) -> bool:
    return _OPENAI_REASONING.match(openai_model) is not None


def openai_effort(model: str, effort: str) -> str:
    """The nearest effort that the model takes: `none` took the place of `minimal` in GPT-5.1."""
    if (version := gpt_version(model)) == (0, 0):
        return effort
    return ({"none": "minimal"} if version == (5, 0) else {"minimal": "low"}).get(effort, effort)


def gpt_version(model: str) -> tuple[int, int]:
    """(0, 0) for a name that does not say."""
    found = _GPT_VERSION.match(model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def claude_version(model: str) -> tuple[int, int]:
    """(0, 0) for a name that does not say."""
    found = _CLAUDE_VERSION.search(model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)

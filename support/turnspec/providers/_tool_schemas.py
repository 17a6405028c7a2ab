"""A tool's parameters, with what JSON Schema leaves implied and the providers want stated."""

from typing import Any

from turnspec.protocol import ToolSpec


def schema_of(tool: ToolSpec) -> dict[str, Any]:
    return {"type": "object", "properties": {}, **_with_items(tool.parameters)}


def _with_items(schema: Any) -> Any:
    """OpenAI refuses an array that has no `items`, as a Python tuple's has not."""
    if isinstance(schema, list):
        return [_with_items(one) for one in schema]
    if not isinstance(schema, dict):
        return schema
    implied: dict[str, Any] = {"items": {}} if schema.get("type") == "array" else {}
    return implied | {key: _with_items(value) for key, value in schema.items()}

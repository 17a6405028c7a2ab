"""Makes up a value that fits a JSON schema. It does not follow `pattern`, `not` or conditions."""

import math
from typing import Any

from turnspec.replay._wire import Json

_FORMATS = {
    "date": "2025-01-01",
    "date-time": "2025-01-01T09:00:00Z",
    "duration": "PT1H",
    "email": "reader@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "time": "09:00:00Z",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
# Past this depth only what the schema demands is made, so that a recursive schema ends.
_GENEROUS_DEPTH = 6
_MOST_VALUES = 10_000
_LONGEST_PADDING = 100_000


def value_fitting(schema: Json, text: str, choice: int = 0) -> Any:
    """Every free string is `text`. `choice` picks among an enum's values, and between false and true."""
    return _Maker(schema, text, choice).make(schema, 0)


class _Maker:
    def __init__(self, root: Json, text: str, choice: int) -> None:
        self._root, self._text, self._choice = root, text, choice
        self._made = 0

    def make(self, given: Json | bool, depth: int) -> Any:  # noqa: FBT001 - `true` is a schema
        self._made += 1
        if self._made > _MOST_VALUES:
            raise ValueError(f"its schema asks for more than {_MOST_VALUES:,} values")
        schema = self._resolved(given, depth)
        if options := ([schema["const"]] if "const" in schema else schema.get("enum")):
            return options[self._choice % len(options)]
        match _type_of(schema, depth):
            case "object":
                value: Any = self._object(schema, depth + 1)
            case "array":
                value = self._array(schema, depth + 1)
            case "boolean":
                value = bool(self._choice % 2)
            case "integer" | "number":
                value = _number(schema)
            case "null":
                value = None
            case _:
                value = self._string(schema)
        return value

    def _resolved(self, given: Json | bool, depth: int) -> Json:  # noqa: FBT001
        """One plain schema, with its reference, its `allOf` and one of its alternatives folded in."""
        schema = dict(given) if isinstance(given, dict) else {}
        folded = list(schema.pop("allOf", ()))
        if reference := schema.pop("$ref", None):
            steps = (step.replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:])
            found: Any = self._root
            for step in steps:
                found = found[int(step) if isinstance(found, list) else step]
            folded.append(found)
        if alternatives := schema.pop("anyOf", None) or schema.pop("oneOf", None):
            wants_null = depth >= _GENEROUS_DEPTH
            fitting = [one for one in alternatives if _is_null(one) == wants_null] or alternatives
            # Deep down, a reference is the likeliest to lead round in a circle.
            fitting = [one for one in fitting if not (wants_null and "$ref" in str(one))] or fitting
            folded.append(fitting[self._choice % len(fitting)])
        for part in (self._resolved(one, depth) for one in folded):
            properties = part.get("properties", {}) | schema.get("properties", {})
            required = [*part.get("required", ()), *schema.get("required", ())]
            schema = part | schema | ({"properties": properties} if properties else {})
            schema["required"] = required
        return schema

    def _object(self, schema: Json, depth: int) -> Json:
        properties = schema.get("properties", {})
        names = [*(properties if depth <= _GENEROUS_DEPTH else ()), *schema.get("required", ())]
        return {name: self.make(properties.get(name, True), depth) for name in dict.fromkeys(names)}

    def _array(self, schema: Json, depth: int) -> list[Any]:
        items = schema.get("items", True)
        if fixed := schema.get("prefixItems") or (isinstance(items, list) and items):
            return [self.make(item, depth) for item in fixed]
        count = min(
            max(schema.get("minItems", 0), depth <= _GENEROUS_DEPTH), schema.get("maxItems", math.inf)
        )
        return [self.make(items, depth) for _ in range(count)]

    def _string(self, schema: Json) -> str:
        if "pattern" in schema and (examples := schema.get("examples")):
            return str(examples[0])
        if formatted := _FORMATS.get(schema.get("format", "")):
            return formatted
        # The end is kept, since a marker comes last.
        text = self._text[max(0, len(self._text) - schema.get("maxLength", len(self._text))) :]
        return text.ljust(min(schema.get("minLength", 0), _LONGEST_PADDING), ".")


def _is_null(schema: object) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "null"


def _type_of(schema: Json, depth: int) -> str:
    stated = schema.get("type") or ("object" if "properties" in schema else "string")
    if isinstance(stated, str):
        return stated
    wants_null = depth >= _GENEROUS_DEPTH
    return str(next((kind for kind in stated if (kind == "null") == wants_null), stated[0]))


def _number(schema: Json) -> float:
    """1 where it fits, since that is full confidence and the smallest useful count."""
    least, most = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
    above, below = schema.get("exclusiveMinimum", -math.inf), schema.get("exclusiveMaximum", math.inf)
    step = schema.get("multipleOf", 1)
    bounds = [bound for bound in (least, most, above, below) if math.isfinite(bound)]
    near = [(math.floor(bound / step) + offset) * step for bound in bounds for offset in (0, 1, -1)]
    between = (max(least, above) + min(most, below)) / 2
    fitting = (one for one in (step, *near) if least <= one <= most and above < one < below)
    return float(between) if (found := next(fitting, None)) is None else found

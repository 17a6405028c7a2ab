"""What Responses and Chat Completions share: keys, tools and errors."""

from turnspec.providers.models import provider_of
from turnspec.replay._apis.content import BEARER, WHOLE, keys_by
from turnspec.replay._apis.spec import Headers, Offer
from turnspec.replay._apis.tool_schemas import check_name, checked_schemas, types_of
from turnspec.replay._refusal import Place, Refused, refuse
from turnspec.replay._reply import Rejection, Structure
from turnspec.replay._wire import Json

KEY_HEADERS = BEARER | {"api-key": WHOLE}
_ERRORS = {401: ("invalid_request_error", "invalid_api_key"), 429: ("requests", "rate_limit_exceeded")}
_BAD_TOOL = "invalid_function_parameters"


def error_body(error: Rejection, param: str | None = None) -> Json:
    usual = "server_error" if error.status >= 500 else "invalid_request_error"
    kind, code = _ERRORS.get(error.status, (usual, None))
    return {"error": {"message": error.message, "type": kind, "param": param, "code": error.code or code}}


def offer(request: Json) -> Offer:
    items = given if isinstance(given := request.get("input"), list) else ()
    holders = (request, *(item for item in items if item.get("type") == "additional_tools"))
    tools = (tool.get("function", tool) for holder in holders for tool in holder.get("tools") or ())
    choice = request.get("tool_choice") or "auto"
    choice = {"type": choice} if isinstance(choice, str) else choice.get("function", choice)
    wanted: Json = request.get("response_format") or (request.get("text") or {}).get("format") or {}
    stated = wanted.get("json_schema", wanted)
    structure = Structure(stated.get("name", ""), stated.get("schema"))
    return Offer(
        {tool["name"]: tool.get("parameters") or {} for tool in tools if "name" in tool},
        choice.get("name") or choice.get("type") == "required",
        None if wanted.get("type") in {None, "text"} else structure,
    )


def check_key(headers: Headers) -> None:
    if not keys_by(KEY_HEADERS, headers):
        raise Refused("The request has no API key in an 'Authorization: Bearer' header.", status=401)


def is_openais_own(model: str) -> bool:
    """Servers that imitate OpenAI take much that it refuses, and show thinking unasked."""
    return provider_of(model) == "openai" and "-oss" not in model


def check_tools(request: Json, *, nested: bool) -> None:
    for index, given in enumerate(request.get("tools") or ()):
        if given.get("type") != "function":
            continue  # a tool of the provider's own
        at: Place = ("tools", index, "function") if nested else ("tools", index)
        if "name" not in (tool := given.get("function") or {} if nested else given):
            refuse(at, "a tool needs a name here", _BAD_TOOL)
        if is_openais_own(request["model"]):
            check_name(tool["name"], (*at, "name"))
            if tool.get("parameters"):
                _check_schema(tool["parameters"], (*at, "parameters"), strict=tool.get("strict") is True)


def _check_schema(root: Json, root_at: Place, *, strict: bool) -> None:
    for at, schema in checked_schemas(root, root_at, strict=strict, code=_BAD_TOOL):
        if "array" in types_of(schema) and "items" not in schema:
            refuse(at, "an array must say what its items are", _BAD_TOOL)
        if strict and schema.get("properties", {}).keys() - set(schema.get("required", ())):
            refuse(at, "an object in a strict tool must require all of its properties", _BAD_TOOL)

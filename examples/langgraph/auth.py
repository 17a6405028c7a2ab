"""Each user has their own threads, as LangGraph's guide to private conversations arranges it."""

from typing import Any

from langgraph_sdk import Auth

USERS = {"Bearer first": "ada", "Bearer second": "grace"}  # a real app would ask its identity provider

auth = Auth()


@auth.authenticate
async def authenticate(headers: dict[Any, Any]) -> Auth.types.MinimalUserDict:
    # LangGraph gives the headers as bytes, and aegra as text.
    token = headers.get("authorization") or headers.get(b"authorization", b"").decode()
    if token not in USERS:
        raise Auth.exceptions.HTTPException(status_code=401, detail="Sign in first")
    return {"identity": USERS[token]}


@auth.on.threads
async def own_threads(ctx: Auth.types.AuthContext, value: dict[str, Any]) -> dict[str, str]:
    owner = {"owner": ctx.user.identity}
    if value.get("metadata") is None:
        value["metadata"] = {}
    value["metadata"].update(owner)
    return owner

"""The routes, the guard and the error shapes, as one app."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis.exceptions import RedisError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect

from turnspec.pipeline._api.access import Guard
from turnspec.pipeline._api.replies import ApiError, invalid
from turnspec.pipeline._api.routes import router
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._log.trouble import for_callers
from turnspec.pipeline._stores.base import StoreError
from turnspec.pipeline.settings import Settings
from turnspec.protocol import SubmitRequest


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Submit reads its own body, to refuse a large one early, so its schema is added here."""
        document = super().openapi()
        schema = SubmitRequest.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"].update(schema.pop("$defs"), SubmitRequest=schema)
        return document


def build_app(settings: Settings, backend: Callable[[], AbstractAsyncContextManager[Backend]]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with backend() as app.state.backend:
            yield

    app = _App(title="turnspec reference pipeline", version="2", lifespan=lifespan, redoc_url=None)
    app.include_router(router)
    expected = (ApiError, RequestValidationError, HTTPException, ClientDisconnect, RedisError, StoreError)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _as_reply)
    app.add_middleware(Guard, settings=settings)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=settings.cors_origins, allow_methods=["*"], allow_headers=["*"]
        )
    return app


async def _as_reply(request: Request, error: Exception) -> Response:  # noqa: PLR0911 - one for each kind
    match error:
        case ApiError():
            return error.reply()
        case RequestValidationError():
            return invalid(error.errors()).reply()
        case HTTPException(status_code=status, detail=detail):
            code, message = detail.lower().replace(" ", "_"), f"{detail}: {request.method} {request.url.path}"
            return ApiError(status, code, message, error.headers).reply()
        case ClientDisconnect():
            return Response(status_code=400)  # nobody is left to read it
        case RedisError():
            return ApiError(503, "redis_unavailable", for_callers(error)).reply()
        case StoreError():
            return ApiError(503, "store_unavailable", f"The store is down: {error}").reply()
    return ApiError(
        500, "internal_error", "The request failed in the server, whose log has the cause."
    ).reply()

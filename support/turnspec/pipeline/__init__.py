"""The reference backend: an HTTP API and workers around a Redis log and a store."""

from typing import TYPE_CHECKING, Literal

from turnspec.pipeline._approval import needs_approval
from turnspec.pipeline.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

    from turnspec.pipeline._worker.tools import Tools
    from turnspec.providers import ModelFactory

__all__ = ["Settings", "create_app", "needs_approval"]


def create_app(
    *,
    model_factory: "ModelFactory | None" = None,
    tools: "Tools | None" = None,
    settings: Settings | None = None,
    role: Literal["all", "api"] = "all",
) -> "FastAPI":
    """The pipeline as an ASGI app. With the role `all`, a worker runs for as long as the app does.

    Whatever is left out comes from the environment. `tools` is a function, a list of them, or a dict by name.
    """
    # Imported here because a worker process needs this package and not FastAPI.
    from turnspec.pipeline._api.app import build_app  # noqa: PLC0415
    from turnspec.pipeline._backend import open_backend  # noqa: PLC0415
    from turnspec.pipeline._model_choice import default_choice  # noqa: PLC0415
    from turnspec.pipeline.settings import load_settings  # noqa: PLC0415

    chosen = settings or load_settings()
    default_choice(chosen)  # a default that no turn could use is a mistake in the settings
    return build_app(chosen, lambda: open_backend(chosen, role, model_factory, tools))

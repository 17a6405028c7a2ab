"""The scripted provider that a target calls: where it listens, and how the target is told."""

import errno
import os
from collections.abc import Callable, Iterable, Mapping

from turnspec.harness.backends.target import Target
from turnspec.harness.backends.tools.toolbox import served_among
from turnspec.harness.errors import CannotTell
from turnspec.replay import Fixture, ScriptedProvider


class TargetProvider(ScriptedProvider):
    """Keeps, past a reset, the names under which the backend has offered the tools that the suite serves."""

    served_names: Mapping[str, str] = {}

    def reset(self) -> None:
        offers = {tuple(call.tool_names): call.body for call in self.calls if call.tool_names}
        self.served_names = dict(served_among([*offers.values()])) | dict(self.served_names)
        super().reset()


def provider_for(
    target: Target, on_moment: Callable[[str, str], None] | None = None, fixtures: Iterable[Fixture] = ()
) -> ScriptedProvider:
    return TargetProvider(
        target.provider_port,
        on_moment=on_moment,
        lenient=True,
        fixtures=fixtures,
        host=target.provider_host,
        models=target.models,
        side_calls=target.side_calls,
        via=target.via,
    )


def start_provider(provider: ScriptedProvider, target: Target) -> None:
    try:
        provider.start()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CannotTell(
                f"The scripted model cannot listen on port {target.provider_port}, which is in use. Stop "
                "what holds it, such as `turnspec provider` or another run, or change `provider_port`."
            ) from error
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise CannotTell(
            f"The scripted model cannot listen at {target.provider_host}:{target.provider_port}: {reason}. "
            "`provider_host` must be an address of this machine, and `provider_port` one that you may use."
        ) from error

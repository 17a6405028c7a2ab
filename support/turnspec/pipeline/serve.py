"""A pipeline process: it starts, says so, and drains on SIGTERM or Ctrl-C. A second signal hurries it."""

import asyncio
import gc
import logging
import resource
import signal
import socket
from contextlib import suppress

import uvloop

from turnspec.common.errors import UsageError
from turnspec.common.loopback import is_loopback
from turnspec.pipeline._backend import Role, open_backend
from turnspec.pipeline._model_choice import default_choice
from turnspec.pipeline.settings import Settings

logger = logging.getLogger("turnspec")


def serve(settings: Settings, role: Role, *, host: str, port: int, fd: int | None) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logger.setLevel(logging.INFO)
    default_choice(settings)  # a default that no turn could use is a mistake in the settings
    listener = None if role == "worker" else _listen(settings, host, port, fd)
    with suppress(ValueError, OSError):  # each reader takes a descriptor, and the usual allowance is 1,024
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    uvloop.run(_serve(settings, role, listener))


async def _serve(settings: Settings, role: Role, listener: socket.socket | None) -> None:
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    signals = [signal.SIGTERM, signal.SIGINT]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # a closed terminal, unless under nohup
        signals.append(signal.SIGHUP)
    for number in signals:
        loop.add_signal_handler(number, stop.set)
    async with open_backend(settings, role, None, None) as backend:

        async def until_drained() -> None:
            gc.freeze()  # what start-up made is never garbage, and scanning it would stall every stream
            gc.set_threshold(20_000, 20, 20)  # nor is most of a turn, until it is over
            await stop.wait()
            for number in signals:
                loop.add_signal_handler(number, backend.hurry.set)
            await backend.drain()

        if listener is None:
            logger.info("The worker is ready")
            await until_drained()
        else:
            from turnspec.pipeline._api.server import serving  # noqa: PLC0415 - a worker starts faster without

            async with serving(backend, listener):
                host, port = listener.getsockname()[:2]
                logger.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
                await until_drained()


def _listen(settings: Settings, host: str, port: int, fd: int | None) -> socket.socket:
    try:
        if fd is not None:
            listener = socket.socket(fileno=fd)
            listener.set_inheritable(False)
            _require_key(settings, listener.getsockname()[0])
            return listener
        _require_key(settings, host)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        place = f"{host}:{port}" if fd is None else f"descriptor {fd}"
        raise UsageError(f"Cannot listen on {place}: {(error.strerror or '').split(' (')[0]}") from error


def _require_key(settings: Settings, host: str) -> None:
    if settings.api_key is None and not is_loopback(host):
        raise UsageError(f"Other machines could reach {host}, so TURNSPEC_API_KEY must be set")

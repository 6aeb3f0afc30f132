"""Runs the application on uvicorn, and lets running turns finish when it stops."""

import asyncio
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI
from uvicorn.server import HANDLED_SIGNALS

from soulmem.core.errors import UsageError
from soulmem.server.guards import is_loopback
from soulmem.server.host import Host


async def serve(
    app: FastAPI,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    ready: Callable[[str], object] | None = None,
) -> None:
    """Serve a `create_app` application until SIGTERM, Ctrl-C or cancellation, then finish turns.

    `ready` is called with the URL once it listens. Port 0 picks a free port.
    """
    check_address(host, app.state.token)
    with _listen(host, port) as listener:
        # uvicorn would only log an error from opening the store. Here it reaches the caller.
        async with app.router.lifespan_context(app):
            config = uvicorn.Config(
                app,
                lifespan="off",
                log_level="warning",
                ws="none",
                timeout_graceful_shutdown=app.state.host.close_timeout,
            )
            server = _Server(config, app.state.host)
            with _stopped_by_signals(server):
                if ready is not None:
                    ready(_url(host, listener.getsockname()[1]))
                await server.run_on(listener)


def check_address(host: str, token: str | None) -> None:
    """Raise `UsageError` if other machines can reach the address and there is no token."""
    if token is None and not is_loopback(host):
        raise UsageError(
            f"On {host!r}, other machines could read and change every soul. "
            "Set a token with --token or SOULMEM_TOKEN, or leave --host out."
        )


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, host: Host) -> None:
        super().__init__(config)
        self._host = host

    async def run_on(self, listener: socket.socket) -> None:
        """Serve on the socket. Cancellation shuts down as gracefully as a signal does."""
        serving = asyncio.create_task(self.serve([listener]))
        try:
            await asyncio.shield(serving)
        finally:
            self.should_exit = True
            await serving

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._host.stopping = True  # This ends the feeds, which uvicorn would wait for.
        # From Python 3.12, uvicorn waits for connections even when it is forced to exit.
        closing = asyncio.create_task(super().shutdown(sockets))
        while not (closing.done() or self.force_exit):
            await asyncio.wait([closing], timeout=0.1)
        if self.force_exit:  # A second Ctrl-C. Cancel the turns, and tell their clients.
            self._host.close_timeout = 0
            await self._host.aclose()
            if answering := self.server_state.tasks:
                await asyncio.wait(answering, timeout=5)
            closing.cancel()
        else:
            await closing


@contextmanager
def _stopped_by_signals(server: uvicorn.Server) -> Iterator[None]:
    """Catch the signal that uvicorn raises again when done, so that turns can still finish."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = HANDLED_SIGNALS if on_main_thread else ()
    before = {number: signal.signal(number, server.handle_exit) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from error
    # Connections inherit this. asyncio sets it only on the sockets that it makes itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    name = "localhost" if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}"

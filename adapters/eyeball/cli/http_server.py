"""uvicorn, as `eyeball serve` and `eyeball console` run it."""

import signal
import socket
from collections.abc import Callable
from typing import Any

import uvicorn

from eyeball.cli.processes import STOP_SIGNALS
from eyeball.cli.slow_clients import TimedProtocol
from eyeball_core.domain.errors import ConfigurationError

LOOPBACK = "127.0.0.1"


def server_settings(application: Callable[..., Any], **options: Any) -> uvicorn.Config:
    return uvicorn.Config(
        application,
        http=TimedProtocol,
        lifespan="on",
        ws="none",
        access_log=False,
        log_config=None,
        proxy_headers=False,
        server_header=False,
        **options,
    )


def stoppable_server(settings: uvicorn.Config) -> uvicorn.Server:
    """From now on SIGTERM and Ctrl-C stop the server, and leave the process to clean up.

    uvicorn raises the signal again once it has drained, which would otherwise look like a crash.
    """
    server = uvicorn.Server(settings)

    def stop(*_: object) -> None:
        server.should_exit = True

    for each in STOP_SIGNALS:
        signal.signal(each, stop)
    return server


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigurationError(f"Cannot listen on {host} port {port}: {error.strerror}") from None

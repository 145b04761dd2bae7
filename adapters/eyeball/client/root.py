"""The two entry points."""

import os
from typing import Self, TypedDict, Unpack

from eyeball import config
from eyeball.api.connections import AsyncConnections, Connections
from eyeball.api.executions import AsyncExecutions, Executions
from eyeball.api.files import AsyncFiles, Files
from eyeball.api.pauses import AsyncPauses, Pauses
from eyeball.api.stats import AsyncStatistics, Statistics
from eyeball.api.tools import Tools
from eyeball.api.webhooks import AsyncEndpoints, Endpoints
from eyeball.client.remote import Remote, RemoteTools
from eyeball.client.transport import Transport
from eyeball.hosting.loop import LoopThread


class Options(TypedDict, total=False):
    """What `Client` and `AsyncClient` take, besides the URL and the key."""

    timeout: float
    """Seconds that one try may take. A sync execution holds its request open until it ends."""
    retry_seconds: float
    """How long to go on trying after a first failure. With 0 there is one try."""
    file_max_bytes: int
    """Defaults as the server's does. Raise both together."""


class AsyncClient:
    """`url` and `api_key` default to EYEBALL_EXECUTOR_URL and EYEBALL_API_KEY."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, **options: Unpack[Options]
    ) -> None:
        if unknown := options.keys() - Options.__annotations__:
            raise TypeError(f"The client has no option {min(unknown)!r}.")
        self._transport = Transport(
            os.environ.get("EYEBALL_EXECUTOR_URL", "") if url is None else url,
            os.environ.get("EYEBALL_API_KEY", "") if api_key is None else api_key,
            options.get("timeout", 300),
            options.get("retry_seconds", 15),
        )
        backend = Remote(self._transport, config.settings_from(options, os.environ).file_max_bytes)
        self.tools = RemoteTools(backend)
        self.executions = AsyncExecutions(backend)
        self.files = AsyncFiles(backend)
        self.connections = AsyncConnections(backend)
        self.webhooks = AsyncEndpoints(backend)
        self.pauses = AsyncPauses(backend)
        self.stats = AsyncStatistics(backend)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close its connections. Executions carry on at the server."""
        await self._transport.sessions.close()


class Client:
    """`AsyncClient` for blocking code. Any number of threads may share one, across forks too."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, **options: Unpack[Options]
    ) -> None:
        self._target = target = AsyncClient(url, api_key, **options)
        self._thread = thread = LoopThread(target.close)
        self.tools = Tools(target.tools, thread)
        self.executions = Executions(target.executions, thread)
        self.files = Files(target.files, thread)
        self.connections = Connections(target.connections, thread)
        self.webhooks = Endpoints(target.webhooks, thread)
        self.pauses = Pauses(target.pauses, thread)
        self.stats = Statistics(target.stats, thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close its connections. Exiting does this too."""
        self._target._transport.sessions.open_no_more()
        self._thread.stop()

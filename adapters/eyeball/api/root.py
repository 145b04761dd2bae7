"""The two entry points."""

import asyncio
from typing import Self, Unpack

from eyeball.api.audit import AsyncAudit, Audit
from eyeball.api.connections import AsyncConnections, Connections
from eyeball.api.embedded import Embedded
from eyeball.api.enqueue import AsyncEnqueue, Enqueue
from eyeball.api.executions import AsyncExecutions, Executions
from eyeball.api.files import AsyncFiles, Files
from eyeball.api.keys import AsyncKeys, Keys
from eyeball.api.once import AsyncOnce, Once
from eyeball.api.pauses import AsyncPauses, Pauses
from eyeball.api.stats import AsyncStatistics, Statistics
from eyeball.api.tools import AsyncTools, Tools
from eyeball.api.vault import AsyncVault, Vault
from eyeball.api.webhooks import AsyncWebhooks, Webhooks
from eyeball.config import Options
from eyeball.hosting.loop import LoopThread
from eyeball.wiring import Wiring


class AsyncEmbeddedTools(AsyncEnqueue, AsyncOnce, AsyncTools):
    """`eyeball.tools`, with a mixin for each method that cannot be offered over the network."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(Embedded(wiring))
        self._wiring = wiring


class EmbeddedTools(Enqueue, Once, Tools):
    """`AsyncEmbeddedTools` for blocking code."""


class AsyncEyeball:
    """An embedded executor. It starts on entering `async with`, or else on first use.

    `database` is `sqlite:///PATH`, `postgresql://...` or `memory://`. It defaults to
    EYEBALL_DATABASE_URL, then to `sqlite:///eyeball.db`.
    """

    def __init__(self, database: str | None = None, **options: Unpack[Options]) -> None:
        self._wiring = wiring = Wiring(database, **options)
        backend = Embedded(wiring)
        self.tools = AsyncEmbeddedTools(wiring)
        self.executions = AsyncExecutions(backend)
        self.files = AsyncFiles(backend)
        self.connections = AsyncConnections(backend)
        self.webhooks = AsyncWebhooks(wiring)
        self.pauses = AsyncPauses(backend)
        self.stats = AsyncStatistics(backend)
        self.keys = AsyncKeys(wiring)
        self.vault = AsyncVault(wiring)
        self.audit = AsyncAudit(wiring)

    async def start(self) -> None:
        """Connect, and begin to take queued work."""
        await self._wiring.open()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Wait for running calls to end or time out. Queued work stays for the next worker."""
        await self._wiring.close()


class Eyeball:
    """`AsyncEyeball` for blocking code. Any number of threads may share one, across forks too."""

    def __init__(self, database: str | None = None, **options: Unpack[Options]) -> None:
        target = AsyncEyeball(database, **options)
        self._wiring = target._wiring
        self._thread = thread = LoopThread(target.close)
        self.tools = EmbeddedTools(target.tools, thread)
        self.executions = Executions(target.executions, thread)
        self.files = Files(target.files, thread)
        self.connections = Connections(target.connections, thread)
        self.webhooks = Webhooks(target.webhooks, thread)
        self.pauses = Pauses(target.pauses, thread)
        self.stats = Statistics(target.stats, thread)
        self.keys = Keys(target.keys, thread)
        self.vault = Vault(target.vault, thread)
        self.audit = Audit(target.audit, thread)

    def start(self) -> None:
        """Connect, and begin to take queued work. After a fork, the child does so for itself."""
        try:
            self._thread.run(self._wiring.open)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Wait for running calls to end or time out. Exiting does this too."""
        # An ASGI server's loop has an engine of its own, whether or not the thread has one.
        if asyncio._get_running_loop() in self._wiring.loops:
            raise RuntimeError("This would block the loop that has to drain: close it in a thread.")
        self._thread.stop()
        if self._wiring.has_engines:
            self._thread.run(self._wiring.close)
            self._thread.stop()
        self._wiring.start_no_more_engines()

from collections.abc import Mapping
from typing import Any

from eyeball.api.blocking import Facade, blocking
from eyeball.wiring import Wiring
from eyeball_core.services.connections.registry import Connection


class AsyncConnections:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._caller = wiring.caller

    async def add(self, toolkit: str, credential: Mapping[str, Any], *, user_id: str) -> Connection:
        """Store an account's credential, encrypted. A user may have several for one toolkit."""
        with self._wiring as engine:
            return await engine.connections.add(self._caller, user_id, toolkit, credential)

    async def list(self, *, user_id: str | None = None) -> tuple[Connection, ...]:
        """Newest first."""
        with self._wiring as engine:
            return await engine.connections.list(self._caller, user_id)

    async def revoke(self, connection_id: str) -> Connection:
        """Destroy its credential. The provider is not told."""
        with self._wiring as engine:
            return await engine.connections.revoke(self._caller, connection_id)


class Connections(Facade):
    add = blocking(AsyncConnections.add)
    list = blocking(AsyncConnections.list)
    revoke = blocking(AsyncConnections.revoke)

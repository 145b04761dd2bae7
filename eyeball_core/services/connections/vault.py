"""Credentials from stored connections, with OAuth tokens refreshed one at a time."""

import asyncio
from datetime import timedelta
from functools import partial

from attrs import evolve

from eyeball_core.domain.errors import ErrorCode, ToolError
from eyeball_core.services.connections import secrets
from eyeball_core.services.connections.registry import ConnectionStatus, status_of
from eyeball_core.services.connections.secrets import Secrets
from eyeball_core.services.runtime.ids import millis
from eyeball_ports.clock import Clock
from eyeball_ports.connections import Cipher, ConnectionStore, StoredConnection, TokenSource
from eyeball_ports.credentials import Credential
from eyeball_ports.store import StoreUnavailable

_EARLY = timedelta(seconds=60)
_REFRESH_SECONDS = 10
_CLAIM_MS = 15_000
_RETRY_DELAYS = (0.2, 1.0)


class Vault:
    def __init__(
        self, store: ConnectionStore, cipher: Cipher | None, tokens: TokenSource, clock: Clock
    ) -> None:
        self._store = store
        self._cipher = cipher
        self._tokens = tokens
        self._clock = clock
        self._refreshes: dict[tuple[str, str | None], asyncio.Task[Secrets]] = {}

    async def resolve(
        self, project: str, user_id: str, toolkit: str, connection_id: str | None
    ) -> Credential | None:
        connection = await self._choose(project, user_id, toolkit, connection_id)
        if connection is None:
            return None
        values = await self._open(connection)
        credential = secrets.credential(values, connection.connection_id)
        if not values.get("refreshToken"):
            return credential
        token, expires_at = values.get("accessToken"), credential.expires_at
        if not token or (expires_at and expires_at <= self._clock.now() + _EARLY):
            try:
                return await self._renew(connection, token)
            except ToolError as error:
                usable = token and expires_at and expires_at > self._clock.now()
                if not (usable and error.retryable):
                    raise
        return evolve(credential, renew=partial(self._renew, connection, token))

    async def close(self) -> None:
        """A rotated token that is not saved is lost, so wait for refreshes under way."""
        if self._refreshes:
            await asyncio.wait(self._refreshes.values(), timeout=_REFRESH_SECONDS)

    async def _choose(
        self, project: str, user_id: str, toolkit: str, connection_id: str | None
    ) -> StoredConnection | None:
        now = millis(self._clock.now())
        found = [
            each
            for each in await self._store.find(project, user_id, toolkit)
            if each.status != ConnectionStatus.REVOKED
            and connection_id in (None, each.connection_id)
        ]
        live = [each for each in found if status_of(each, now) is ConnectionStatus.CONNECTED]
        if len(live) > 1:
            message = f"The user has {len(live)} {toolkit} connections: choose by connectionId."
            raise ToolError(ErrorCode.AUTH_MISSING, message)
        return next(iter(live or found), None)

    async def _open(self, connection: StoredConnection | None) -> Secrets:
        if connection is None or connection.status == ConnectionStatus.REVOKED:
            raise ToolError(ErrorCode.AUTH_MISSING, "The connection has been revoked.")
        if connection.status == ConnectionStatus.EXPIRED:
            raise ToolError(ErrorCode.AUTH_EXPIRED, "The grant has ended: connect the user again.")
        return await secrets.opened_or_raise(self._store, self._cipher, connection)

    async def _renew(self, connection: StoredConnection, stale: str | None) -> Credential:
        """Callers here share one refresh, which outlives any of them being cancelled."""
        key = connection.connection_id, stale
        if key not in self._refreshes:
            task = self._refreshes[key] = asyncio.create_task(self._refresh(connection, stale))
            task.add_done_callback(lambda _: self._refreshes.pop(key))
            # If every caller has gone, asyncio would log a failure as never retrieved.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return secrets.credential(
            await asyncio.shield(self._refreshes[key]), connection.connection_id
        )

    async def _refresh(self, connection: StoredConnection, stale: str | None) -> Secrets:
        delays = iter(_RETRY_DELAYS)
        while True:
            current = await self._store.get(connection.project, connection.connection_id)
            values, now = await self._open(current), millis(self._clock.now())
            assert current  # or it would not have opened
            if values.get("accessToken") not in (stale, None) or "refreshToken" not in values:
                # Another process has refreshed it, or it has been replaced.
                return values
            claim = current._replace(refreshing_until=now + _CLAIM_MS, version=current.version + 1)
            taken = current.refreshing_until is not None and current.refreshing_until > now
            if taken or not await self._store.replace(claim):
                await asyncio.sleep(0.05)
                continue
            try:
                if refreshed := await self._exchange(claim, values):
                    return refreshed
            except ToolError as error:
                if not error.retryable or (delay := next(delays, None)) is None:
                    raise
                await asyncio.sleep(delay)

    async def _exchange(self, claim: StoredConnection, values: Secrets) -> Secrets | None:
        """The new values once they are saved; None if the connection changed meanwhile."""
        token = values["refreshToken"]
        try:
            try:
                async with asyncio.timeout(_REFRESH_SECONDS):
                    changes = dict(await self._tokens.refresh(claim.toolkit, values))
            except TimeoutError:
                message = "The token server did not answer."
                raise ToolError(ErrorCode.PROVIDER_UNAVAILABLE, message) from None
        except ToolError as error:
            ended = error.code is ErrorCode.AUTH_EXPIRED
            status = ConnectionStatus.EXPIRED if ended else ConnectionStatus.CONNECTED
            if await self._release(claim, token, status):
                raise
            return None
        while True:
            try:
                return await self._save(claim, token, changes)
            except StoreUnavailable:  # This may be the only copy of a rotated token.
                await asyncio.sleep(0.25)

    async def _release(self, claim: StoredConnection, token: str, status: ConnectionStatus) -> bool:
        """False if the connection has a new claim or token. A new vault key is neither."""
        current: StoredConnection | None = claim
        while (
            current
            and current.refreshing_until == claim.refreshing_until
            and self._values_with(token, current)
        ):
            if await self._store.replace(_released(current, status)):
                return True
            current = await self._store.get(claim.project, claim.connection_id)
        return False

    async def _save(self, claim: StoredConnection, spent: str, changes: Secrets) -> Secrets | None:
        """Save the new tokens, unless the connection no longer holds the spent refresh token."""
        assert self._cipher  # or it would not have opened
        current: StoredConnection | None = claim
        while current and (values := self._values_with(spent, current)):
            released, fresh = _released(current, ConnectionStatus.CONNECTED), values | changes
            if await self._store.replace(secrets.sealed(self._cipher, released, fresh)):
                return fresh
            current = await self._store.get(claim.project, claim.connection_id)
        return None

    def _values_with(self, refresh_token: str, connection: StoredConnection) -> Secrets | None:
        """Its values, if it still holds this token."""
        values = secrets.opened(self._cipher, connection) if self._cipher else None
        return values if values and values.get("refreshToken") == refresh_token else None


def _released(claim: StoredConnection, status: ConnectionStatus) -> StoredConnection:
    return claim._replace(status=status.value, refreshing_until=None, version=claim.version + 1)

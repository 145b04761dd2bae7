"""Adding, listing, replacing and revoking connections. No method gives a credential back."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from attrs import frozen

from eyeball_core.domain.errors import (
    Conflict,
    ErrorCode,
    EyeballError,
    invalid,
    not_found,
    supported,
)
from eyeball_core.domain.names import checked_user, toolkit_of
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.calls.requests import checked_connection
from eyeball_core.services.catalog import Catalog
from eyeball_core.services.connections import secrets
from eyeball_core.services.runtime.ids import millis, moment, new_id
from eyeball_ports.clock import Clock
from eyeball_ports.connections import Cipher, ConnectionStore, Intake, StoredConnection
from eyeball_ports.tools import ToolSpec


class ConnectionStatus(StrEnum):
    CONNECTED = "connected"
    EXPIRED = "expired"
    REVOKED = "revoked"


@frozen
class Connection:
    connection_id: str
    created_at: datetime
    user_id: str
    toolkit: str
    status: ConnectionStatus
    missing_scopes: tuple[str, ...] = ()
    """Only in the answer to a sign-in: what was asked for and not granted."""


def status_of(connection: StoredConnection, now: int) -> ConnectionStatus:
    status, expires_at = ConnectionStatus(connection.status), connection.expires_at
    lapsed = status is ConnectionStatus.CONNECTED and expires_at is not None and expires_at <= now
    return ConnectionStatus.EXPIRED if lapsed else status


class Registry:
    def __init__(
        self,
        store: ConnectionStore | None,
        cipher: Cipher | None,
        intake: Intake,
        catalog: Catalog,
        clock: Clock,
        uses_vault: bool,
    ) -> None:
        self._part = store
        self._cipher = cipher
        self._intake = intake
        self._toolkits: dict[str, list[ToolSpec]] = {}
        for spec in catalog.specs():
            self._toolkits.setdefault(toolkit_of(spec.name), []).append(spec)
        self._clock = clock
        self._uses_vault = uses_vault

    @property
    def _store(self) -> ConnectionStore:
        return supported(self._part, "connections")

    async def check_key(self) -> None:
        """Raises if stored connections cannot be read, so that two keys never mix."""
        if self._uses_vault and self._part:
            try:
                await secrets.check_key(self._part, self._cipher)
            except secrets.VaultLocked as error:
                raise EyeballError(ErrorCode.NOT_SUPPORTED, error.message) from None

    def tools_of(self, toolkit: object) -> Sequence[ToolSpec]:
        if not isinstance(toolkit, str):
            raise invalid("toolkit must be a string.")
        if toolkit not in self._toolkits:
            message = f"toolkit must be one of {', '.join(self._toolkits)}."
            raise EyeballError(ErrorCode.NOT_SUPPORTED, message)
        return self._toolkits[toolkit]

    async def cipher(self) -> Cipher:
        """Raises if this process cannot store a credential."""
        if not (self._uses_vault and self._cipher):
            message = (
                "Set EYEBALL_VAULT_KEY to 32 or more random characters to store connections."
                if self._uses_vault
                else "A connection would not be used: EYEBALL_CREDENTIALS or credentials= is set."
            )
            raise EyeballError(ErrorCode.NOT_SUPPORTED, message)
        await self.check_key()
        return self._cipher

    async def add(
        self,
        caller: Caller,
        user_id: object,
        toolkit: str,
        credential: object,
        revoking: str | None = None,
    ) -> Connection:
        caller.check_not_a_grant()
        caller.check_user(user_id := checked_user(user_id))
        values = self._intake(credential, toolkit, self.tools_of(toolkit), self._clock.now())
        cipher, now = await self.cipher(), millis(self._clock.now())
        connection = StoredConnection(
            connection_id=new_id("conn", now),
            project=caller.project,
            user_id=user_id,
            toolkit=toolkit,
            status=ConnectionStatus.CONNECTED.value,
            created_at=now,
            expires_at=_end_of(values),
            sealed=None,
        )
        await self._store.add(secrets.sealed(cipher, connection, values), revoking)
        return self._public(connection)

    async def replace(self, caller: Caller, connection_id: str, credential: object) -> Connection:
        """In one step, and under the same id, so no call finds the user with none or with two."""
        while True:
            old = await self.replaceable(caller, connection_id)
            tools = self.tools_of(old.toolkit)
            values = self._intake(credential, old.toolkit, tools, self._clock.now())
            values[secrets.REVISION] = str(old.version + 1)
            new = old._replace(
                status=ConnectionStatus.CONNECTED.value,
                expires_at=_end_of(values),
                refreshing_until=None,
                version=old.version + 1,
            )
            if await self._store.replace(secrets.sealed(await self.cipher(), new, values)):
                return self._public(new)

    async def replaceable(self, caller: Caller, connection_id: str) -> StoredConnection:
        connection = await self._require(caller, connection_id)
        if connection.status == ConnectionStatus.REVOKED:
            raise Conflict(ErrorCode.INVALID_INPUT, "The connection is revoked: add a new one.")
        return connection

    async def list(self, caller: Caller, user_id: str | None) -> tuple[Connection, ...]:
        caller.check_not_a_grant()
        if user_id is not None:
            caller.check_user(checked_user(user_id))
        found = await self._store.find(caller.project, user_id or caller.user_id)
        return tuple(map(self._public, found))

    async def revoke(self, caller: Caller, connection_id: str) -> Connection:
        """Destroys the credential. The record stays, as revoked."""
        while True:
            old, status = await self._require(caller, connection_id), ConnectionStatus.REVOKED.value
            new = old._replace(status=status, sealed=None, version=old.version + 1)
            if old.status == status or await self._store.replace(new):
                return self._public(new)

    async def _require(self, caller: Caller, connection_id: str) -> StoredConnection:
        caller.check_not_a_grant()
        checked_connection(connection_id or "")
        if (connection := await self._store.get(caller.project, connection_id)) is None:
            raise not_found("connection")
        caller.check_user(connection.user_id)
        return connection

    def _public(self, stored: StoredConnection) -> Connection:
        status = status_of(stored, millis(self._clock.now()))
        created_at = moment(stored.created_at)
        return Connection(stored.connection_id, created_at, stored.user_id, stored.toolkit, status)


def _end_of(values: secrets.Secrets) -> int | None:
    """A credential that can be refreshed outlasts its token."""
    expiry = None if values.get("refreshToken") else secrets.expiry(values)
    return millis(expiry) if expiry else None

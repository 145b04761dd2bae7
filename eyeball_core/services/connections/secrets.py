"""A credential as it is kept: a flat object of text, encrypted."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TypeAlias

from eyeball_core.domain.errors import ErrorCode, EyeballError, ToolError, invalid
from eyeball_core.services.codec.wire import dumps, loads
from eyeball_ports.connections import Cipher, ConnectionStore, StoredConnection
from eyeball_ports.credentials import Credential

Secrets: TypeAlias = dict[str, str]
_SAMPLE = 20
REVISION = "_revision"
"""It changes when the credential is replaced, but not when its token is refreshed."""
_NOT_FOR_TOOLS = ("refreshToken", "clientId", "clientSecret", "scopes", "expiresAt", REVISION)


class VaultLocked(EyeballError):
    """This process's fault and not the execution's, so it is no reason to record a failure."""


def expiry(secrets: Mapping[str, str]) -> datetime | None:
    if not secrets.get("expiresAt"):
        return None
    try:
        if (moment := datetime.fromisoformat(secrets["expiresAt"])).tzinfo:
            return moment
    except ValueError:
        pass
    raise invalid("credential.expiresAt must be a timestamp such as 2030-01-31T12:00:00Z.")


def credential(secrets: Mapping[str, str], connection_id: str | None = None) -> Credential:
    """What a tool gets. The means to refresh it stay behind."""
    scopes = frozenset(secrets.get("scopes", "").split())
    values = {name: value for name, value in secrets.items() if name not in _NOT_FOR_TOOLS}
    return Credential(
        values,
        scopes or None,
        expiry(secrets),
        connection_id=connection_id,
        revision=secrets.get(REVISION),
    )


def sealed(cipher: Cipher, connection: StoredConnection, secrets: Secrets) -> StoredConnection:
    ciphertext = cipher.seal(dumps(secrets), _identity(connection))
    return connection._replace(sealed=ciphertext, key_id=cipher.key_id)


async def opened_or_raise(
    store: ConnectionStore, cipher: Cipher | None, connection: StoredConnection
) -> Secrets:
    """Raises VaultLocked if this process has the wrong key, and ToolError if the row is damaged."""
    if cipher and (secrets := opened(cipher, connection)):
        return secrets
    if not _fits(cipher, [connection] if connection.key_id else await store.sample(_SAMPLE)):
        raise _locked(cipher)
    message = "The stored credential is damaged: connect the user again."
    raise ToolError(ErrorCode.AUTH_MISSING, message)


def opened(cipher: Cipher, connection: StoredConnection) -> Secrets | None:
    """None if it is revoked, damaged or under another key."""
    plaintext = connection.sealed and cipher.unseal(connection.sealed, _identity(connection))
    return loads(plaintext, type=Secrets) if plaintext else None


def resealed(cipher: Cipher, connection: StoredConnection) -> StoredConnection | None:
    """Under the current key. None if it cannot be opened."""
    secrets = opened(cipher, connection)
    return sealed(cipher, connection, secrets) if secrets else None


async def check_key(store: ConnectionStore, cipher: Cipher | None) -> None:
    if (sample := await store.sample(_SAMPLE)) and not _fits(cipher, sample):
        raise _locked(cipher)


def _fits(cipher: Cipher | None, connections: Sequence[StoredConnection]) -> bool:
    """Whether any of them was sealed under this key."""
    return cipher is not None and any(
        each.key_id in cipher.key_ids or opened(cipher, each) for each in connections
    )


def _locked(cipher: Cipher | None) -> VaultLocked:
    trouble = "is not the key that they were saved under" if cipher else "is not set"
    message = f"Stored connections cannot be read: EYEBALL_VAULT_KEY {trouble}."
    return VaultLocked(ErrorCode.AUTH_MISSING, message)


def _identity(connection: StoredConnection) -> bytes:
    """Bound into the ciphertext, so that it is useless in another user's row."""
    return dumps(
        (connection.connection_id, connection.project, connection.user_id, connection.toolkit)
    )

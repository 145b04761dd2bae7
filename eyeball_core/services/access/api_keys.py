"""API keys with names and roles. The database holds only their hashes."""

import secrets
from collections.abc import Collection
from datetime import datetime
from hashlib import sha256

from attrs import field, frozen

from eyeball_core.domain import names
from eyeball_core.domain.errors import Conflict, ErrorCode, invalid, not_found, supported
from eyeball_core.domain.events import CallerKind
from eyeball_core.services.access.callers import Caller, Role
from eyeball_core.services.runtime.ids import millis, moment
from eyeball_ports.api_keys import ApiKeyStore, StoredApiKey
from eyeball_ports.clock import Clock

TOKEN_PREFIX = "ebk_"
_MAX_NAME = 128


@frozen
class ApiKey:
    name: str
    role: Role
    created_at: datetime
    user_id: str | None = None
    token: str | None = field(default=None, repr=False)
    """Given once, on creation."""


@frozen
class ApiKeys:
    _part: ApiKeyStore | None
    _clock: Clock

    @property
    def _store(self) -> ApiKeyStore:
        return supported(self._part, "API keys")

    async def create(self, project: str, name: str, role: str, user_id: str | None) -> ApiKey:
        if role not in list(Role):
            raise invalid(f"role must be one of {', '.join(Role)}.")
        token = TOKEN_PREFIX + secrets.token_urlsafe(32)
        key = StoredApiKey(
            digest=token_digest(token),
            project=project,
            name=_checked_name(name),
            role=str(role),
            user_id=None if user_id is None else names.checked_user(user_id),
            created_at=millis(self._clock.now()),
        )
        if not await self._store.add(key):
            raise Conflict(ErrorCode.INVALID_INPUT, "The project already has a key of that name.")
        return _public(key, token)

    async def list(self, project: str) -> tuple[ApiKey, ...]:
        return tuple(_public(key) for key in await self._store.all() if key.project == project)

    async def revoke(self, project: str, name: str) -> None:
        if not await self._store.remove(project, _checked_name(name)):
            raise not_found("API key")

    async def callers(self, digests: Collection[str]) -> dict[str, Caller]:
        """By the digest of their token. A digest that no key has is left out."""
        keys = await self._part.find(digests) if self._part else ()
        return {key.digest: _caller(key) for key in keys}


def token_digest(token: str) -> str:
    """Looking up digests keeps a look-up's timing from saying anything about a key."""
    return sha256(token.encode(errors="backslashreplace")).hexdigest()


def _checked_name(name: object) -> str:
    return names.one_line(name, "The key's name", _MAX_NAME).strip()


def _caller(key: StoredApiKey) -> Caller:
    kind = CallerKind.USER_KEY if key.user_id else CallerKind.PROJECT_KEY
    return Caller(key.project, kind, key.user_id, role=Role(key.role), name=key.name)


def _public(key: StoredApiKey, token: str | None = None) -> ApiKey:
    return ApiKey(key.name, Role(key.role), moment(key.created_at), key.user_id, token)

"""API keys that are kept in the database, as hashes."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol


class StoredApiKey(NamedTuple):
    digest: str
    project: str
    name: str
    role: str
    user_id: str | None
    created_at: int


class ApiKeyStore(Protocol):
    async def add(self, key: StoredApiKey) -> bool:
        """False if its project has a key of that name."""

    async def all(self) -> Sequence[StoredApiKey]:
        """Of every project, by project and then name."""

    async def find(self, digests: Collection[str]) -> Sequence[StoredApiKey]:
        """Those that exist, of any project, in any order. Requests wait for this: use an index."""

    async def remove(self, project: str, name: str) -> bool:
        """False if there was none."""

    async def erase(self, project: str, user_id: str) -> None:
        """Delete those that are pinned to the user."""

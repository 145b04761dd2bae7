"""Usage that terminal appends have left to be settled."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol


class Settlement(NamedTuple):
    execution_id: str
    action: str


class OutboxStore(Protocol):
    async def claim(self, now: int, until: int, limit: int) -> Sequence[Settlement]:
        """Take rows, hiding them from other callers until `until`."""

    async def remove(self, execution_ids: Collection[str]) -> None: ...

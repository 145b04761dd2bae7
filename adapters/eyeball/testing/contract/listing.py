"""ExecutionStore: pages and counts."""

from itertools import product
from typing import Any

from eyeball.testing.contract.base import Contract
from eyeball.testing.contract.records import (
    AWKWARD,
    PROJECT,
    TOOL,
    following,
    id_of,
    ids,
    opening,
    put,
)
from eyeball_ports.executions import ExecutionFilter
from eyeball_ports.store import Store

_CHOICES: dict[str, tuple[Any, ...]] = {
    "project": (PROJECT, AWKWARD),
    "status": ("pending", "failed"),
    "tool": (TOOL, f"{TOOL}_later"),
    "user_id": ("ana", "Ana", "ana ", AWKWARD),
    "outcome_unknown": (False, True),
}


async def _listed(store: Store, limit: int = 100, **where: Any) -> list[str]:
    page = await store.executions.page(ExecutionFilter(PROJECT, **where), limit)
    return [row.execution_id for row in page]


class ListingContract(Contract):
    async def test_every_filter_matches_exactly(self, store: Store) -> None:
        rows = [dict(zip(_CHOICES, row, strict=True)) for row in product(*_CHOICES.values())]
        batch = [opening(n, **row) for n, row in enumerate(rows)]
        await put(store, *batch)
        singles = [{name: value} for name, values in _CHOICES.items() for value in values]
        patterns = [{name: "%"} for name in ("project", "tool", "user_id")]
        for conditions in (*singles, *patterns, rows[0], rows[-1]):
            where: dict[str, Any] = {"project": PROJECT} | conditions
            expected = [
                append.projection
                for append in reversed(batch)
                if where.items() <= append.projection._asdict().items()
            ]
            assert list(await store.executions.page(ExecutionFilter(**where), 100)) == expected
            assert await store.executions.count(ExecutionFilter(**where)) == len(expected)

    async def test_filters_follow_the_latest_append(self, store: Store) -> None:
        await put(store, opening(1), opening(2))
        await put(store, following(1, 2, status="failed", outcome_unknown=True))
        assert await _listed(store, status="pending") == ids(2)
        assert await _listed(store, status="failed", outcome_unknown=True) == ids(1)

    async def test_pages_go_by_descending_id_between_their_bounds(self, store: Store) -> None:
        await put(store, *map(opening, (3, 1, 5, 2, 4)))
        assert await _listed(store, 2) == ids(5, 4)
        assert await _listed(store, 2, before_id=id_of(4)) == ids(3, 2)
        assert await _listed(store, 2, before_id=id_of(1)) == []
        assert await _listed(store, from_id=id_of(2), before_id=id_of(4)) == ids(3, 2)
        assert await _listed(store, from_id="exe_0", before_id="exe_00001") == ids(5, 4, 3, 2, 1)
        where = ExecutionFilter(PROJECT, from_id=id_of(2), before_id=id_of(5))
        assert await store.executions.count(where) == 3

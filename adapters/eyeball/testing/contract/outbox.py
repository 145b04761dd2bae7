"""OutboxStore."""

from eyeball.testing.contract.base import Contract
from eyeball.testing.contract.records import NOW, closing, id_of, ids, opening, put, race
from eyeball_ports.store import Store


async def _claim(store: Store, now: int = NOW, limit: int = 100) -> list[str]:
    return sorted(row.execution_id for row in await store.outbox.claim(now, now + 10, limit))


class OutboxContract(Contract):
    async def test_a_closing_with_a_settlement_adds_one_row(self, store: Store) -> None:
        await put(store, opening(1), opening(2), closing(3, 1, "release"), closing(4, 1, None))
        await put(store, closing(1, 2, "report"))
        rows = await store.outbox.claim(NOW, NOW + 10, 100)
        assert sorted(rows) == [(id_of(1), "report"), (id_of(3), "release")]

    async def test_claimed_rows_are_hidden_and_come_back_unless_removed(self, store: Store) -> None:
        await put(store, *map(closing, (1, 2, 3)))
        assert [len(await _claim(store, limit=2)) for _ in range(2)] == [2, 1]
        assert await _claim(store, NOW + 9) == []
        for gone in (ids(2, 9), ids(2), []):
            await store.outbox.remove(gone)
        assert await _claim(store, NOW + 10) == ids(1, 3)

    async def test_no_two_claims_get_the_same_row(self, store: Store) -> None:
        await put(store, *map(closing, range(30)))
        shares = [*await race(lambda _: _claim(store, limit=5)), await _claim(store)]
        assert sorted(each for share in shares for each in share) == ids(*range(30))

"""ExecutionStore: idempotency keys."""

import pytest

from eyeball.testing.contract.base import Contract
from eyeball.testing.contract.records import (
    NOW,
    RIVALS,
    claim,
    closing,
    endpoint,
    following,
    id_of,
    ids,
    lease,
    opening,
    put,
    race,
    stands,
    traces,
)
from eyeball_ports.store import Store


class KeyContract(Contract):
    async def test_a_key_leads_to_its_holders_latest_projection(self, store: Store) -> None:
        key, other = claim(), claim("other")
        await put(store, opening(1, key=key), second := opening(2, key=other))
        await put(store, later := following(1, 2, status="running"))
        assert await store.executions.key_holders(["key", "free", "other", "key"], NOW) == {
            "key": (key.fingerprint, later.projection),
            "other": (other.fingerprint, second.projection),
        }

    async def test_a_held_key_refuses_another_stream_without_trace(self, store: Store) -> None:
        await store.webhooks.add(endpoint(1))
        await put(store, closing(1, key=claim()))
        before = await traces(store)
        assert not await stands(store, opening(2, key=claim(), lease=lease(2, None, NOW)))
        assert not await stands(store, closing(3, key=claim(at=NOW + 999)))
        assert await traces(store) == before

    async def test_a_key_is_held_until_the_moment_of_its_expiry(self, store: Store) -> None:
        await put(store, opening(1, key=claim(life=1000)))
        assert await store.executions.key_holders(["key"], NOW + 999)
        assert not await store.executions.key_holders(["key"], NOW + 1000)

    async def test_an_expired_claim_gives_way_and_a_resend_does_not_revive_it(
        self, store: Store
    ) -> None:
        await put(store, old := opening(1, key=claim(life=1000)))
        await put(store, new := opening(2, key=(key := claim(at=NOW + 1000))))
        await put(store, old)
        holders = await store.executions.key_holders(["key"], NOW + 1999)
        assert holders == {"key": (key.fingerprint, new.projection)}

    @pytest.mark.parametrize("expired", [False, True], ids=["free", "expired"])
    @pytest.mark.parametrize("together", [True, False], ids=["in one batch", "at once"])
    async def test_one_rival_for_a_key_wins(
        self, store: Store, together: bool, expired: bool
    ) -> None:
        if expired:
            await put(store, opening(99, key=claim(at=NOW - 1000)))
        rivals = [opening(n, key=claim(), lease=lease(n, None, NOW)) for n in range(RIVALS)]
        if together:
            answers = await store.executions.append(rivals)
        else:
            answers = await race(lambda n: stands(store, rivals[n]))
        assert sum(answers) == 1
        winner, everyone = id_of(list(answers).index(True)), ids(*range(RIVALS))
        holder = (await store.executions.key_holders(["key"], NOW))["key"]
        assert holder.projection.execution_id == winner
        assert list(await store.executions.events(everyone)) == [winner]
        assert list(await store.leases.still_open(everyone)) == [winner]

    async def test_batches_that_cross_share_out_their_keys(self, store: Store) -> None:
        async def send(rival: int) -> int:
            order = range(20) if rival % 2 else reversed(range(20))
            batch = [opening(100 * rival + n, key=claim(f"key {n}")) for n in order]
            return sum(await store.executions.append(batch))

        assert sum(await race(send)) == 20

    async def test_only_expired_keys_are_dropped(self, store: Store) -> None:
        await put(store, *(opening(n, key=claim(f"key {n}", life=n)) for n in range(1, 5)))
        drop = store.executions.drop_expired_keys
        assert [await drop(NOW + 3, 2) for _ in range(3)] == [2, 1, 0]
        digests = [f"key {n}" for n in range(1, 5)]
        assert list(await store.executions.key_holders(digests, NOW)) == ["key 4"]
        assert len(await store.executions.events(ids(1, 2, 3, 4))) == 4

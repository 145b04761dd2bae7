"""LeaseStore, and what appends do to leases."""

from eyeball.testing.contract.base import Contract
from eyeball.testing.contract.records import (
    AWKWARD,
    NEVER,
    NOW,
    PROJECT,
    TOOL,
    closing,
    following,
    id_of,
    ids,
    lease,
    opening,
    put,
    race,
)
from eyeball_ports.leases import Lease
from eyeball_ports.store import Store


async def _open(store: Store, *leases: Lease) -> None:
    batch = [
        opening(int(each.execution_id[4:]), project=each.project, tool=each.tool, lease=each)
        for each in leases
    ]
    await put(store, *batch)


async def _claim(store: Store, owner: str = "worker", limit: int = 100) -> list[str]:
    return sorted(await store.leases.claim(PROJECT, [TOOL], owner, NOW + 100, limit))


async def _seize(store: Store, now: int, limit: int = 100) -> list[str]:
    return sorted(await store.leases.seize(now, "sweeper", NEVER, limit))


class LeaseContract(Contract):
    async def test_a_lease_lasts_until_its_stream_closes(self, store: Store) -> None:
        await _open(store, lease(1, "owner", NOW), lease(2, None, NOW), lease(3, None, NOW))
        await put(store, following(1, 2), closing(3, 2), closing(4))
        assert set(await store.leases.still_open(ids(1, 2, 3, 4, 5))) == set(ids(1, 2))
        assert set(await store.leases.still_open(set(ids(2)))) == set(ids(2))
        assert not await store.leases.still_open([])
        assert await _claim(store) == ids(2)

    async def test_nothing_revives_the_lease_of_a_closed_stream(self, store: Store) -> None:
        await _open(store, lease(1, "owner", NOW))
        await put(store, closing(1, 2))
        await store.leases.renew(ids(1), "owner", NEVER)
        await store.leases.requeue(id_of(1), "owner", NEVER)
        await put(store, following(1, 3))
        assert not await store.leases.still_open(ids(1))

    async def test_an_append_replaces_the_lease(self, store: Store) -> None:
        await _open(store, lease(1, None, NEVER), lease(2, "old", NOW))
        await put(store, *(following(n, 2, lease=lease(n, "new", NOW + 10)) for n in (1, 2)))
        await store.leases.renew(ids(2), "old", NEVER)
        assert await _claim(store) == []
        assert await _seize(store, NOW + 9) == []
        assert await _seize(store, NOW + 10) == ids(1, 2)

    async def test_projects_wait_only_with_a_queued_job_for_those_tools(self, store: Store) -> None:
        await _open(
            store,
            *(lease(n, None, NEVER) for n in (1, 2)),
            lease(3, None, NEVER, AWKWARD),
            lease(4, "owner", NEVER, "busy"),
            lease(5, None, NEVER, "picky", "kit.other"),
        )
        waiting = store.leases.waiting_projects
        assert sorted(await waiting([TOOL])) == sorted([PROJECT, AWKWARD])
        assert list(await waiting({"kit.other", "kit.unused"})) == ["picky"]
        assert not await waiting([])

    async def test_a_claim_takes_the_oldest_jobs_that_it_can_run(self, store: Store) -> None:
        await _open(
            store,
            *(lease(n, None, NEVER) for n in (6, 4, 5)),
            lease(1, "owner", NOW),
            lease(2, None, NEVER, "other"),
            lease(3, None, NEVER, tool="kit.other"),
        )
        assert [await _claim(store, limit=2) for _ in range(3)] == [ids(4, 5), ids(6), []]
        assert await _seize(store, NOW + 99) == ids(1)
        assert await _seize(store, NOW + 100) == ids(4, 5, 6)

    async def test_no_two_claims_get_the_same_job(self, store: Store) -> None:
        await _open(store, *(lease(n, None, NEVER) for n in range(30)))
        shares = [*await race(lambda n: _claim(store, f"worker {n}", 5)), await _claim(store)]
        assert sorted(each for share in shares for each in share) == ids(*range(30))

    async def test_expired_leases_are_seized_whether_owned_or_not(self, store: Store) -> None:
        await _open(store, lease(1, "owner", NOW), lease(2, None, NOW), lease(3, "owner", NOW + 1))
        first, second = await _seize(store, NOW, 1), await _seize(store, NOW, 1)
        assert sorted([first, second]) == [ids(1), ids(2)]
        assert await _seize(store, NOW) == await _claim(store) == []
        await store.leases.requeue(id_of(1), "sweeper", NEVER)
        assert await _claim(store) == ids(1)

    async def test_no_two_sweeps_seize_the_same_lease(self, store: Store) -> None:
        await _open(store, *(lease(n, "dead", NOW) for n in range(30)))
        shares = [*await race(lambda _: _seize(store, NOW, 5)), await _seize(store, NOW)]
        assert sorted(each for share in shares for each in share) == ids(*range(30))

    async def test_only_its_owner_renews_a_lease(self, store: Store) -> None:
        await _open(store, *(lease(n, who, NOW) for n, who in enumerate(("me", "me", "you", None))))
        await store.leases.renew(ids(0, 2, 3, 9), "me", NOW + 10)
        await store.leases.renew([], "me", NEVER)
        assert await _seize(store, NOW + 9) == ids(1, 2, 3)
        await store.leases.renew(ids(1), "me", NOW)
        assert await _seize(store, NOW + 10) == ids(0)

    async def test_only_its_owner_gives_a_lease_up(self, store: Store) -> None:
        await _open(store, lease(1, "me", NOW), lease(2, "you", NEVER))
        for name in ids(1, 2):
            await store.leases.requeue(name, "me", NOW + 10)
        assert list(await store.leases.waiting_projects([TOOL])) == [PROJECT]
        assert await _seize(store, NOW + 9) == []
        assert await _seize(store, NOW + 10) == ids(1)
        assert await _claim(store) == []

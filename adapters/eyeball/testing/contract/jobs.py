"""JobStore, and what appends do to jobs."""

from collections import Counter

from eyeball.testing.contract.base import StoreTests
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
    job,
    opening,
    put,
    race,
)
from eyeball_ports.jobs import Job, Queue
from eyeball_ports.store import Store

_QUEUE = Queue(PROJECT, TOOL)
_UNUSUAL = job(1, project=AWKWARD, weight=2**33, deferred=True, blocked_by=("a", "b"))


async def _open(store: Store, *jobs: Job) -> None:
    await put(store, *(opening(int(each.execution_id[4:]), job=each) for each in jobs))


async def _claim(
    store: Store, *queues: Queue, owner: str = "worker", now: int = NOW, limit: int = 100
) -> list[str]:
    claimed = await store.jobs.claim(queues or [_QUEUE], now, owner, NOW + 100, limit)
    return [each.execution_id for each in claimed]


async def _seize(store: Store, now: int, limit: int = 100) -> list[str]:
    return sorted(
        each.execution_id for each in await store.jobs.seize(now, "sweeper", NEVER, limit)
    )


class JobContract(StoreTests):
    async def test_a_job_lasts_until_an_append_ends_it(self, store: Store) -> None:
        await _open(store, job(1, "owner"), job(2), job(3))
        await put(store, following(1, 2), closing(3, 2), closing(4))
        assert set(await store.jobs.existing(ids(1, 2, 3, 4, 5))) == set(ids(1, 2))
        assert set(await store.jobs.existing(set(ids(2)))) == set(ids(2))
        assert not await store.jobs.existing([])
        assert await _claim(store) == ids(2)

    async def test_nothing_revives_a_job_that_has_ended(self, store: Store) -> None:
        await _open(store, job(1, "owner"))
        await put(store, closing(1, 2))
        await store.jobs.renew(ids(1), "owner", NEVER)
        await store.jobs.release([job(1)], "owner")
        await put(store, following(1, 3))
        assert not await store.jobs.existing(ids(1))

    async def test_an_append_replaces_the_job(self, store: Store) -> None:
        await _open(store, job(1), job(2, "old"), job(3, "old", blocked_by=("a",)))
        await put(store, *(following(n, 2, job=job(n, "new", NOW + 10)) for n in (1, 2)))
        await put(store, following(3, 2, job=job(3, due_at=NOW + 1)))
        await store.jobs.renew(ids(2), "old", NEVER)
        assert await _claim(store) == await _seize(store, NOW + 9) == []
        assert await _seize(store, NOW + 10) == ids(1, 2)
        assert await _claim(store, now=NOW + 1) == ids(3)

    async def test_a_queue_is_due_only_with_a_due_job_that_nobody_owns(self, store: Store) -> None:
        await _open(
            store,
            job(1),
            job(2, due_at=NOW + 1),
            job(3, project=AWKWARD),
            job(4, "owner", project="busy"),
            job(5, project="later", due_at=NOW + 1),
            job(6, project="held", due_at=None),
            job(7, project="picky", tool=AWKWARD),
            job(8, blocked_by=("a", "b")),
            job(9, blocked_by=("a",), due_at=NOW + 1),
        )
        due = [Queue(AWKWARD, TOOL), _QUEUE, Queue(PROJECT, TOOL, ("a", "b"))]
        assert Counter(await store.jobs.due_queues([TOOL], NOW)) == Counter(due)
        picky = await store.jobs.due_queues({AWKWARD, "kit.unused"}, NOW)
        assert list(picky) == [Queue("picky", AWKWARD)]
        assert len(await store.jobs.due_queues([TOOL, AWKWARD], NOW + 1)) == 6
        assert not await store.jobs.due_queues([TOOL], NOW - 1)
        assert not await store.jobs.due_queues([], NOW)

    async def test_a_claim_takes_the_earliest_due_jobs_of_its_queues(self, store: Store) -> None:
        await _open(
            store,
            job(1, "owner"),
            job(2, project="other"),
            job(3, blocked_by=("a",)),
            job(4),
            job(5, tool="kit.other"),
            job(6),
            job(7, due_at=NOW - 1),
            job(8, due_at=NOW + 1),
            job(9, due_at=None),
        )
        both = _QUEUE, Queue(PROJECT, "kit.other")
        assert [await _claim(store, *both, limit=3) for _ in range(3)] == [ids(7, 4, 5), ids(6), []]
        assert not await store.jobs.claim([], NOW, "worker", NEVER, 10)
        assert await _seize(store, NOW + 99) == ids(1)
        assert await _seize(store, NOW + 100) == ids(4, 5, 6, 7)

    async def test_a_claim_gives_the_job_with_its_lease(self, store: Store) -> None:
        await _open(store, _UNUSUAL)
        queues = [Queue(AWKWARD, TOOL, _UNUSUAL.blocked_by)]
        for owner in ("first", "second"):
            claimed = await store.jobs.claim(queues, NOW, owner, NOW + 5, 9)
            assert list(claimed) == [_UNUSUAL.replace(owner=owner, lease_until=NOW + 5)]
            await store.jobs.release([_UNUSUAL], owner)

    async def test_a_sweep_gives_the_job_with_its_lease(self, store: Store) -> None:
        await _open(store, _UNUSUAL.replace(owner="dead", lease_until=NOW))
        seized = await store.jobs.seize(NOW, "me", NOW + 5, 9)
        assert list(seized) == [_UNUSUAL.replace(owner="me", lease_until=NOW + 5)]

    async def test_no_two_claims_get_the_same_job(self, store: Store) -> None:
        await _open(store, *map(job, range(30)))
        shares = await race(lambda n: _claim(store, owner=f"worker {n}", limit=5))
        taken = [each for share in (*shares, await _claim(store)) for each in share]
        assert sorted(taken) == ids(*range(30))

    async def test_lapsed_leases_and_overdue_jobs_are_seized(self, store: Store) -> None:
        await _open(
            store,
            job(1, "owner"),
            job(2, deadline=NOW, due_at=None),
            job(3, "owner", NOW + 1, deadline=NOW),
            job(4, deadline=NOW + 1, due_at=NOW + 1),
        )
        first, second = await _seize(store, NOW, 1), await _seize(store, NOW, 1)
        assert sorted([first, second]) == [ids(1), ids(2)]
        assert await _seize(store, NOW) == await _claim(store) == []
        await store.jobs.release([job(1)], "sweeper")
        assert await _claim(store) == ids(1)

    async def test_only_a_live_owners_call_may_be_spared_and_only_until_it_is_overdue(
        self, store: Store
    ) -> None:
        for _ in range(2):
            await store.jobs.enlist("alive")
        await _open(
            store,
            job(1, "alive", busy_until=NOW),
            job(2, "alive"),
            job(3, "dead", busy_until=NEVER),
            job(4, "alive", NOW + 1, busy_until=NOW),
        )
        assert await _seize(store, NOW) == ids(1, 2, 3)
        await store.jobs.retire("alive")
        await store.jobs.retire("never enlisted")

    async def test_a_new_owner_does_not_inherit_the_time_of_a_call(self, store: Store) -> None:
        await store.jobs.enlist("alive")
        await _open(store, job(1, "dead", busy_until=NEVER), job(2, "me", NEVER, busy_until=NEVER))
        await store.jobs.release([job(2)], "me")
        assert await store.jobs.seize(NOW, "alive", NOW + 100, 10)
        assert await _claim(store, owner="alive") == ids(2)
        assert await _seize(store, NOW + 100) == ids(1, 2)

    async def test_no_two_sweeps_seize_the_same_job(self, store: Store) -> None:
        await _open(store, *(job(n, "dead") for n in range(30)))
        shares = [*await race(lambda _: _seize(store, NOW, 5)), await _seize(store, NOW)]
        assert sorted(each for share in shares for each in share) == ids(*range(30))

    async def test_only_its_owner_renews_a_lease(self, store: Store) -> None:
        await _open(store, job(0, "me"), job(1, "me"), job(2, "you"), job(3, deadline=NOW))
        await store.jobs.renew(ids(0, 2, 3, 9), "me", NOW + 10)
        await store.jobs.renew([], "me", NEVER)
        assert await _seize(store, NOW + 9) == ids(1, 2, 3)
        await store.jobs.renew(ids(1), "me", NOW)
        assert await _seize(store, NOW + 10) == ids(0)

    async def test_only_its_owner_releases_a_job(self, store: Store) -> None:
        await _open(store, job(1, "me"), job(2, "you", NEVER), job(3, "me"))
        later = job(1, due_at=NOW + 5, deadline=NOW + 10, blocked_by=("me",))
        await store.jobs.release([later, job(2), job(3, due_at=None)], "me")
        assert not await store.jobs.due_queues([TOOL], NOW + 4)
        assert list(await store.jobs.due_queues([TOOL], NOW + 5)) == [Queue(PROJECT, TOOL, ("me",))]
        assert await _seize(store, NOW + 9) == []
        assert await _seize(store, NOW + 10) == [id_of(1)]

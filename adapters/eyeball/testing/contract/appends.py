"""ExecutionStore: streams and their versions."""

from typing import Any

import pytest

from eyeball.testing.contract.base import Contract
from eyeball.testing.contract.records import (
    AWKWARD,
    AWKWARD_JSON,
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
    projection_of,
    put,
    race,
    stands,
    stream_of,
    traces,
)
from eyeball_ports.store import Store


class AppendContract(Contract):
    async def test_events_come_back_oldest_first(self, store: Store) -> None:
        appends = opening(1, 2), following(1, 3, 9), following(1, 12)
        for append in appends:
            await put(store, append)
        await put(store, other := opening(2))
        found = await store.executions.events(ids(2, 1, 3, 1))
        assert {name: list(events) for name, events in found.items()} == {
            id_of(1): [event for append in appends for event in append.events],
            id_of(2): list(other.events),
        }

    async def test_what_does_not_exist_is_left_out(self, store: Store) -> None:
        await put(store, opening(1, key=claim()))
        for names in ([], ids(2)):
            assert not await store.executions.events(names)
            assert not await store.executions.projections(names)
            assert not await store.executions.key_holders(names, NOW)

    async def test_a_projection_keeps_its_first_project_tool_and_user(self, store: Store) -> None:
        await put(store, first := opening(1))
        assert await projection_of(store, 1) == first.projection
        changes: dict[str, Any] = {"status": "failed", "outcome_unknown": True, "replayed": True}
        await put(store, later := following(1, 2, project="p", tool="t", user_id="u", **changes))
        project, tool, user_id = first.projection[1:4]
        found = await projection_of(store, 1)
        assert found == later.projection._replace(project=project, tool=tool, user_id=user_id)
        assert found.replayed is found.outcome_unknown is True

    async def test_an_empty_record_leaves_the_stored_one(self, store: Store) -> None:
        await put(store, first := opening(1))
        await put(store, following(1, 2, record="", replayed=True))
        assert await projection_of(store, 1) == first.projection._replace(replayed=True, version=2)

    async def test_text_is_stored_exactly(self, store: Store) -> None:
        append = opening(1, 2, project=AWKWARD, user_id=AWKWARD, record=AWKWARD_JSON)
        events = (
            append.events[0]._replace(body=AWKWARD_JSON, payload=AWKWARD_JSON * 20_000),
            append.events[1]._replace(body="null", payload=""),
        )
        await put(store, append._replace(events=events), nobody := opening(2, user_id=None))
        intact = await stream_of(store, 1) == list(events)
        assert intact, "the text was changed"  # pytest would take minutes to diff this much
        assert await projection_of(store, 1) == append.projection
        assert await projection_of(store, 2) == nobody.projection

    @pytest.mark.parametrize(("n", "version"), [(1, 1), (1, 2), (1, 4), (2, 2)])
    async def test_any_version_but_the_next_is_refused_without_trace(
        self, store: Store, n: int, version: int
    ) -> None:
        await store.webhooks.add(endpoint(1))
        await put(store, opening(1, 2, lease=lease(1, "owner", NOW)))
        before = await traces(store)
        key = claim() if version == 1 else None
        assert not await stands(store, following(n, version, 2, key=key, lease=lease(n, None, NOW)))
        assert not await stands(store, closing(n, version))
        assert await traces(store) == before

    async def test_a_resent_append_stands_and_changes_nothing(self, store: Store) -> None:
        await store.webhooks.add(endpoint(1))
        appends = opening(1, key=claim(), lease=lease(1, None, NOW)), closing(1, 2), following(1, 3)
        for count, append in enumerate(appends, 1):
            await put(store, append)
            await store.outbox.remove(ids(1))
            before = await traces(store)
            for earlier in appends[:count]:
                await put(store, earlier)
            assert await traces(store) == before

    async def test_an_equal_append_under_another_id_is_a_rival(self, store: Store) -> None:
        """Two workers' Dispatched can be the same to the byte, and only one may call."""
        for append in (opening(1), following(1, 2)):
            await put(store, append)
            assert not await stands(store, append._replace(append_id=append.append_id ^ 1))

    async def test_a_resent_batch_gets_the_same_answers(self, store: Store) -> None:
        await put(store, opening(1))
        batch = [opening(1), opening(2, key=claim()), opening(3, key=claim()), following(1, 2)]
        answers = list(await store.executions.append(batch))
        assert (answers[0], sum(answers[1:3]), answers[3]) == (False, 1, True)
        before = await traces(store)
        assert list(await store.executions.append(batch)) == answers
        assert await traces(store) == before

    async def test_a_resend_may_overtake_the_original(self, store: Store) -> None:
        append = closing(1, key=claim())
        assert await race(lambda _: stands(store, append)) == [True] * RIVALS
        assert await stream_of(store, 1) == list(append.events)
        assert len(await store.outbox.claim(NOW, NOW, 100)) == 1

    @pytest.mark.parametrize("version", [1, 2])
    @pytest.mark.parametrize("together", [True, False], ids=["in one batch", "at once"])
    async def test_one_rival_for_a_version_wins(
        self, store: Store, version: int, together: bool
    ) -> None:
        before = [opening(1)] if version == 2 else []
        for append in before:
            await put(store, append)
        rivals = [closing(1, version, f"action {n}", events=1 + n % 2) for n in range(RIVALS)]
        if together:
            answers = await store.executions.append(rivals)
        else:
            answers = await race(lambda n: stands(store, rivals[n]))
        assert sum(answers) == 1
        place = list(answers).index(True)
        winner = rivals[place]
        assert await stream_of(store, 1) == [e for a in (*before, winner) for e in a.events]
        assert await projection_of(store, 1) == winner.projection
        assert list(await store.outbox.claim(NOW, NOW, 100)) == [(id_of(1), f"action {place}")]

    async def test_batches_that_cross_do_not_deadlock(self, store: Store) -> None:
        async def send(rival: int) -> int:
            order = range(20) if rival % 2 else reversed(range(20))
            return sum(await store.executions.append([following(n, 2) for n in order]))

        await put(store, *map(opening, range(20)))
        assert sum(await race(send)) == 20

    async def test_a_large_batch_is_answered_in_order(self, store: Store) -> None:
        await put(store, *map(opening, range(0, 256, 3)))
        batch = [opening(n, 2, key=claim(f"key {n}")) for n in reversed(range(256))]
        answers = await store.executions.append(batch)
        assert list(answers) == [n % 3 > 0 for n in reversed(range(256))]
        streams = await store.executions.events(ids(*range(256)))
        assert [len(streams[id_of(n)]) for n in range(256)] == [1 + (n % 3 > 0) for n in range(256)]

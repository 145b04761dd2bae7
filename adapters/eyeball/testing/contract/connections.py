"""ConnectionStore."""

from typing import Any

from eyeball.testing.contract.base import Contract
from eyeball.testing.contract.records import AWKWARD, NOW, PROJECT, id_of, race
from eyeball_ports.connections import StoredConnection
from eyeball_ports.store import Store


async def _add(store: Store, n: int, **given: Any) -> StoredConnection:
    new = StoredConnection(id_of(n, "conn"), PROJECT, "ana", "gmail", "active", NOW, None, "sealed")
    await store.connections.add(new := new._replace(**given))
    return new


class ConnectionContract(Contract):
    async def test_a_connection_is_found_only_in_its_project(self, store: Store) -> None:
        added = await _add(store, 1, user_id=AWKWARD, expires_at=NOW + 1, refreshing_until=NOW + 2)
        assert await store.connections.get(PROJECT, added.connection_id) == added
        assert await store.connections.get("other", added.connection_id) is None
        assert await store.connections.get(PROJECT, id_of(2, "conn")) is None

    async def test_connections_are_found_by_descending_id(self, store: Store) -> None:
        second, first = await _add(store, 2), await _add(store, 1)
        twilio, bens = await _add(store, 3, toolkit="twilio"), await _add(store, 4, user_id="Ana")
        await _add(store, 5, project="other")
        find = store.connections.find
        assert list(await find(PROJECT)) == [bens, twilio, second, first]
        assert list(await find(PROJECT, "ana")) == [twilio, second, first]
        assert list(await find(PROJECT, toolkit="gmail")) == [bens, second, first]
        assert list(await find(PROJECT, "ana", "gmail")) == [second, first]
        assert not await find(PROJECT, "%")

    async def test_any_sealed_passes_over_those_with_no_credential(self, store: Store) -> None:
        await _add(store, 1, sealed="")
        assert await store.connections.any_sealed() is None
        sealed = await _add(store, 2, project="other")
        assert await store.connections.any_sealed() == sealed

    async def test_one_rival_replaces_a_connection(self, store: Store) -> None:
        added, replace = await _add(store, 1), store.connections.replace
        changed = added._replace(status="expired", expires_at=NOW, refreshing_until=NOW, version=2)
        assert not await replace(changed._replace(version=1))
        assert not await replace(changed._replace(version=3))
        answers = await race(lambda n: replace(changed._replace(sealed=f"by {n}")))
        assert sum(answers) == 1
        winner = changed._replace(sealed=f"by {answers.index(True)}")
        assert await store.connections.get(PROJECT, added.connection_id) == winner

    async def test_erased_connections_stay_gone(self, store: Store) -> None:
        gone, _ = await _add(store, 1), await _add(store, 2, toolkit="twilio")
        kept, foreign = await _add(store, 3, user_id="Ana"), await _add(store, 4, project="other")
        assert [await store.connections.erase(PROJECT, "ana") for _ in range(2)] == [2, 0]
        assert not await store.connections.replace(gone._replace(version=2))
        assert list(await store.connections.find(PROJECT)) == [kept]
        assert list(await store.connections.find("other")) == [foreign]

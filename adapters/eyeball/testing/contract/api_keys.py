"""ApiKeyStore."""

from typing import Any

import pytest

from eyeball.testing.contract.base import StoreTests, present
from eyeball.testing.contract.records import AWKWARD, NOW, PROJECT, race
from eyeball_ports.api_keys import ApiKeyStore, StoredApiKey
from eyeball_ports.store import Store


def _key(n: int, name: str, **given: Any) -> StoredApiKey:
    return StoredApiKey(f"{n:064x}", PROJECT, name, "agent", None, NOW)._replace(**given)


async def _add(api_keys: ApiKeyStore, *keys: StoredApiKey) -> None:
    for key in keys:
        assert await api_keys.add(key)


class ApiKeyContract(StoreTests):
    @pytest.fixture
    def api_keys(self, store: Store) -> ApiKeyStore:
        return present(store.api_keys)

    async def test_an_api_key_comes_back_exactly(self, api_keys: ApiKeyStore) -> None:
        key = _key(1, AWKWARD, project=AWKWARD, user_id=AWKWARD, role="operator")
        await _add(api_keys, key)
        assert list(await api_keys.all()) == [key]

    async def test_api_keys_come_by_project_and_then_name(self, api_keys: ApiKeyStore) -> None:
        first, second, third = _key(3, "b", project="other"), _key(2, "a"), _key(1, "b")
        await _add(api_keys, third, first, second)
        assert list(await api_keys.all()) == [first, second, third]

    async def test_api_keys_are_found_by_digest(self, api_keys: ApiKeyStore) -> None:
        wanted = {_key(1, "a", user_id=AWKWARD), _key(2, "a", project="other")}
        removed = _key(3, "b")
        await _add(api_keys, *wanted, removed, _key(4, "c"))
        await api_keys.remove(PROJECT, removed.name)
        digests = {"%", removed.digest, *(key.digest for key in wanted)}
        assert set(await api_keys.find(digests)) == wanted

    async def test_one_rival_for_a_name_wins(self, api_keys: ApiKeyStore) -> None:
        answers = await race(lambda n: api_keys.add(_key(n, "agent")))
        assert sum(answers) == 1
        assert list(await api_keys.all()) == [_key(answers.index(True), "agent")]

    async def test_removing_an_api_key_frees_its_name(self, api_keys: ApiKeyStore) -> None:
        kept = [_key(2, "a", project="other"), _key(3, "b")]
        await _add(api_keys, _key(1, "a"), *kept)
        assert [await api_keys.remove(PROJECT, name) for name in ("%", "a", "a")] == [
            False,
            True,
            False,
        ]
        assert list(await api_keys.all()) == kept
        await _add(api_keys, _key(4, "a"))

    async def test_erasing_takes_the_api_keys_of_the_user(self, api_keys: ApiKeyStore) -> None:
        kept = [
            _key(1, "a", project="other", user_id="ana"),
            _key(2, "ana"),
            _key(3, "b", user_id="Ana"),
        ]
        await _add(api_keys, *kept, _key(4, "c", user_id="ana"))
        await api_keys.erase(PROJECT, "ana")
        assert list(await api_keys.all()) == kept

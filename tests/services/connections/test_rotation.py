"""Changing a credential, or the vault key, beside live calls."""

import asyncio

import pytest

from eyeball import EyeballError
from eyeball.credentials.oauth import OAuthTokens
from eyeball.storage.sql.connections import SqlConnections
from eyeball.testing.sandbox.oauth import CLIENT_ID, CLIENT_SECRET
from eyeball_core.domain.errors import ToolError
from eyeball_core.services.connections import rotation
from support.interfaces import OfflineSender
from support.waiting import soon

pytestmark = pytest.mark.anyio

OLD, NEW = "o" * 32, "n" * 32
STALE = {"refreshToken": "first"}
HOOK = "https://hooks.example.invalid/"


@pytest.fixture
def under(open_vault, sqlite):
    def open(key, previous=None, database=sqlite, **options):
        options = {"webhook_sender": OfflineSender(), "vault_key_previous": previous} | options
        return open_vault(database, vault_key=key, **options)

    return open


@pytest.fixture
def during_refresh(monkeypatch):
    """Does something between the token server's first answer and the saving of it."""

    def during(change):
        refresh = OAuthTokens.refresh

        async def interrupted(*arguments):
            monkeypatch.setattr(OAuthTokens, "refresh", refresh)
            try:
                answer = await refresh(*arguments)
            except ToolError:
                await change()
                raise
            await change()
            return answer

        monkeypatch.setattr(OAuthTokens, "refresh", interrupted)

    return during


async def add(eyeball, credential, user_id="ana"):
    return (await eyeball.connections.add("gmail", credential, user_id=user_id)).connection_id


async def test_each_step_of_a_rolling_rotation_reads_what_its_neighbours_write(
    under, durable, send, clock, sandbox, monkeypatch
):
    monkeypatch.setattr(rotation, "_PAGE", 2)
    async with (
        under(OLD, None, durable) as before,
        under(OLD, NEW, durable) as told,
        under(NEW, OLD, durable) as switched,
        under(OLD, None, durable, project="other") as other,
    ):
        await add(before, STALE)
        for user in ("ana", "ben", "cy"):
            await add(other, {"accessToken": user}, user)
        await other.connections.revoke(await add(other, {"accessToken": "t"}, "gone"))
        for eyeball in (told, before, told, switched, told):
            clock.advance(hours=1)  # so that each reads a token, and writes the next
            assert (await send(eyeball)).status == "succeeded"
        assert await switched.vault.rotate() == rotation.Rotation(4, 0, ())
        assert await switched.vault.rotate() == rotation.Rotation(0, 0, ())
    async with under(NEW, None, durable) as after, under(NEW, None, durable, project="other") as b:
        assert [(await send(each)).status for each in (after, b)] == ["succeeded"] * 2
    assert len(sandbox.oauth.issued) == 5


async def test_webhook_secrets_are_rotated_though_credentials_come_from_elsewhere(under, sandbox):
    class Receiver(OfflineSender):
        async def post(self, url, headers, body):
            posts.append(body)
            return 204

    posts, elsewhere = [], {"credentials": sandbox.credentials}
    for key in (None, OLD):
        async with under(key, **elsewhere) as eyeball:
            await eyeball.webhooks.create(HOOK)
    async with under(NEW, OLD, **elsewhere) as eyeball:
        assert await eyeball.vault.rotate() == rotation.Rotation(0, 2, ())
    async with under(NEW, webhook_sender=Receiver(), worker=True, **elsewhere) as eyeball:
        await eyeball.tools.run("gmail.list_emails", {}, user_id="ana")
        await soon(lambda: len(posts) == 2)


async def test_a_sign_in_begun_under_the_old_key_is_completed_under_the_new(under, sandbox):
    async with under(OLD) as old, under(NEW, OLD) as new:
        url = await old.connections.authorize("gmail", user_id="ana", redirect_uri=HOOK)
        connection = await new.connections.complete(sandbox.oauth.consent(url), user_id="ana")
        assert connection.status == "connected"


async def test_rotation_under_the_wrong_keys_changes_nothing(under, send):
    async with under(OLD) as old, under(NEW) as wrong, under(None) as keyless:
        await add(old, {"accessToken": "t"})
        for eyeball in (wrong, keyless):
            with pytest.raises(EyeballError, match="EYEBALL_VAULT_KEY"):
                await eyeball.vault.rotate()
        assert (await send(old)).status == "succeeded"


async def test_a_token_that_is_refreshed_during_a_rotation_is_kept(
    under, send, sandbox, clock, during_refresh
):
    async with under(OLD, NEW) as told, under(NEW, OLD) as switched:
        await add(told, STALE)
        during_refresh(switched.vault.rotate)
        assert (await send(told)).status == "succeeded"
        clock.advance(hours=1)
        assert (await send(switched)).status == "succeeded"
    assert len(sandbox.oauth.requests) == 2


async def test_a_rotation_does_not_undo_a_refresh_that_overtakes_it(
    under, send, sandbox, monkeypatch
):
    read_page = SqlConnections.sealed_otherwise

    async def overtaken(*arguments):
        page = await read_page(*arguments)
        assert (await send(told)).status == "succeeded"
        return page

    monkeypatch.setattr(SqlConnections, "sealed_otherwise", overtaken)
    async with under(OLD, NEW) as told, under(NEW, OLD) as switched:
        await add(told, STALE)
        assert (await switched.vault.rotate()).connections == 1
    async with under(NEW) as after:
        assert (await send(after)).status == "succeeded"
    assert len(sandbox.oauth.requests) == 1


async def test_a_refresh_that_fails_during_a_rotation_gives_up_its_claim(
    under, send, sandbox, during_refresh
):
    async with under(OLD, NEW) as told, under(NEW, OLD) as switched:
        await add(told, STALE)
        sandbox.oauth.revoke("first")
        during_refresh(switched.vault.rotate)
        # The clock stands still, so a claim that was kept would never lapse.
        assert (await asyncio.wait_for(send(told), 20)).error.code == "auth_expired"


@pytest.mark.parametrize("grant_ended", [False, True])
async def test_a_replacement_outranks_a_refresh_of_the_old_credential(
    under, send, sandbox, during_refresh, tokens_used, grant_ended
):
    async with under(OLD) as eyeball:
        id = await add(eyeball, STALE)
        if grant_ended:
            sandbox.oauth.revoke("first")
        during_refresh(lambda: eyeball.connections.replace(id, {"accessToken": "new"}))
        assert [(await send(eyeball)).status for _ in range(2)] == ["succeeded"] * 2
    assert tokens_used() == ["new", "new"]


async def test_a_replacement_that_keeps_the_refresh_token_gets_its_successor(
    under, send, sandbox, during_refresh, clock
):
    changed = STALE | {"clientId": CLIENT_ID, "clientSecret": CLIENT_SECRET}
    async with under(OLD) as eyeball:
        id = await add(eyeball, STALE)
        during_refresh(lambda: eyeball.connections.replace(id, changed))
        assert (await send(eyeball)).status == "succeeded"
    clock.advance(hours=1)
    async with under(OLD, environ={"EYEBALL_OAUTH_GMAIL_CLIENT_ID": ""}) as eyeball:
        assert (await send(eyeball)).status == "succeeded"


async def test_every_call_in_flight_during_replacements_succeeds(
    under, durable, send, sandbox, tokens_used
):
    async with under(OLD, None, durable) as a, under(OLD, None, durable) as b:
        id = await add(a, {"accessToken": "0"})
        sandbox.hang()
        calls = [asyncio.create_task(send(a))]
        await sandbox.async_wait_for_requests()
        for n in range(1, 6):
            calls += [asyncio.create_task(send(a, connection_id=each)) for each in (id, None)]
            await b.connections.replace(id, {"accessToken": str(n)})
        sandbox.release()
        assert {each.status for each in await asyncio.gather(*calls)} == {"succeeded"}
        await send(a)
    assert (len(sandbox.outbox), tokens_used()[0], tokens_used()[-1]) == (12, "0", "5")


async def test_replacing_revives_an_expired_connection_but_not_a_revoked_one(under, send, sandbox):
    async with under(OLD) as eyeball:
        id, replace = await add(eyeball, STALE), eyeball.connections.replace
        sandbox.oauth.revoke("first")
        assert (await send(eyeball)).error.code == "auth_expired"
        assert (await replace(id, {"accessToken": "new"})).status == "connected"
        with pytest.raises(EyeballError, match="needs accessToken"):
            await replace(id, {"apiKey": "k"})
        assert (await send(eyeball)).status == "succeeded"
        await eyeball.connections.revoke(id)
        with pytest.raises(EyeballError, match="revoked"):
            await replace(id, {"accessToken": "newer"})

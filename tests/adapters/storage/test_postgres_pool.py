"""How a process's connections are shared, and what becomes of them when the server is slow."""

import asyncio
import time
from contextlib import ExitStack, suppress

import psycopg
import pytest

from eyeball.storage import open_store
from eyeball.storage.postgres.pool import MAX_CONNECTIONS, Pool, Work
from eyeball.storage.postgres.session import Session
from eyeball.storage.sql.database import Access
from eyeball.testing.contract.records import NEVER, claim, ids, job, opening, put
from eyeball_ports.store import StoreMisconfigured, StoreUnavailable
from support.auditing import sql
from support.pgbouncer import pgbouncer
from support.waiting import soon

pytestmark = pytest.mark.anyio

OURS = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'eyeball'"""
WAITING = f"{OURS} AND wait_event_type = 'Lock'"


def count(database, query):
    return sql(database, query)[0][0]


@pytest.fixture
async def store(postgres):
    store = open_store(postgres)
    await put(store, opening(1, job=job(1, "me")))
    yield store
    await store.close()


@pytest.mark.parametrize(("method", "share"), [("read", 3), ("lookup", 6)])
async def test_slow_reads_leave_connections_for_writes(store, postgres, method, share):
    with psycopg.connect(postgres) as holder:
        holder.execute("LOCK TABLE eyeball.ledger")
        read = getattr(store.database, method)
        slow = [asyncio.create_task(read("SELECT 1 FROM eyeball.ledger")) for _ in range(16)]
        await soon(lambda: count(postgres, WAITING) >= share)
        await store.jobs.renew(ids(1), "me", NEVER)
        await put(store, opening(2))
        if method == "read":
            assert await store.jobs.existing(ids(1))
        assert count(postgres, WAITING) == share
        assert not any(each.done() for each in slow)
    await asyncio.gather(*slow)


@pytest.mark.parametrize("pooled", [False, True])
async def test_a_foreign_table_lock_leaves_no_backend_behind(postgres, monkeypatch, pooled):
    for module in ("session", "driver"):
        monkeypatch.setattr(f"eyeball.storage.postgres.{module}.LOCK_SECONDS", 0.1)
    with ExitStack() as stack:
        store = open_store(stack.enter_context(pgbouncer(postgres)) if pooled else postgres)
        await store.check()
        with psycopg.connect(postgres) as holder:
            holder.execute("LOCK TABLE eyeball.events, eyeball.jobs")
            calls = [
                call
                for n in range(3)
                for call in (
                    store.executions.append([opening(n, keys=[claim(str(n))])]),
                    store.jobs.renew(ids(n), "me", NEVER),
                    store.jobs.existing(ids(n)),
                    store.database.read("SELECT 1 FROM eyeball.events"),
                )
            ]
            for refusal in await asyncio.gather(*calls, return_exceptions=True):
                assert isinstance(refusal, StoreUnavailable)
                assert ("locked" in str(refusal), refusal.uncertain) == (True, False)
            assert count(postgres, WAITING) == 0
            assert count(postgres, OURS) <= MAX_CONNECTIONS
        await put(store, opening(1))
        await store.close()


async def test_a_blocked_loop_is_not_taken_for_a_silent_server(store, postgres, monkeypatch):
    monkeypatch.setattr("eyeball.storage.postgres.driver.PROMPT_SECONDS", 1)
    connecting = open_store(f"{postgres}?connect_timeout=2")
    calls = asyncio.gather(store.database.write("SELECT pg_sleep(0.05)"), connecting.check())
    for _ in range(10):
        await asyncio.sleep(0)
    time.sleep(2.2)
    await calls
    await connecting.close()


async def test_a_transaction_that_is_cancelled_between_statements_commits_none(
    store, postgres, monkeypatch
):
    first, second = "DELETE FROM eyeball.jobs", "DELETE FROM eyeball.events"
    execute = Session.execute

    async def cancelled_at_the_second(session, statement, *args, **options):
        if statement == second.encode():
            raise asyncio.CancelledError
        return await execute(session, statement, *args, **options)

    monkeypatch.setattr(Session, "execute", cancelled_at_the_second)
    with pytest.raises(asyncio.CancelledError):
        await store.database.transact([(first, {}), (second, {})])
    assert count(postgres, "SELECT count(*) FROM eyeball.jobs") == 1


async def test_a_cancellation_that_meets_a_broken_connection_stays_a_cancellation(postgres):
    async def cut_off(session):
        session.cut()
        with suppress(psycopg.OperationalError):
            await session.execute("SELECT 1")
        raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        await Pool(postgres, Access.CREATE).use(Work.LOOKUP, cut_off, 5)


async def test_a_connection_that_is_in_use_at_closing_is_closed_afterwards(store, postgres):
    with psycopg.connect(postgres) as holder:
        holder.execute("LOCK TABLE eyeball.ledger")
        read = asyncio.create_task(store.database.lookup("SELECT 1 FROM eyeball.ledger"))
        await soon(lambda: count(postgres, WAITING))
        await store.close()
    await read
    await soon(lambda: count(postgres, OURS) == 0)


@pytest.mark.parametrize("option", ["sslmode=require", "sslmode=requir", "connect_timeout=3s"])
async def test_a_mistake_in_the_url_is_not_reported_as_an_outage(postgres, option):
    with pytest.raises(StoreMisconfigured, match="Check the Postgres URL"):
        await open_store(f"{postgres}{'&' if '?' in postgres else '?'}{option}").check()

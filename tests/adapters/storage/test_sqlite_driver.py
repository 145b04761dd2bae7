"""How SQLite's connections are shared between the event loop and threads."""

import asyncio
import gc
import sqlite3
import threading
import weakref
from contextlib import closing, contextmanager

import pytest

from eyeball.storage import open_store
from eyeball.storage.sql.database import DiskFull
from eyeball.storage.sqlite.commit import Connection, Transaction
from eyeball.storage.sqlite.handles import Handle
from eyeball.testing.contract.records import ids, opening, put
from eyeball_ports.store import StoreUnavailable
from support.waiting import soon

pytestmark = pytest.mark.anyio


@pytest.fixture
def path(tmp_path):
    return tmp_path / "eyeball.db"


@pytest.fixture
async def store(path):
    store = open_store(f"sqlite:///{path}")
    await put(store, opening(1))
    yield store
    await store.close()


async def test_the_loop_runs_on_while_another_process_has_the_write_lock(store, path):
    with closing(sqlite3.connect(path, isolation_level=None)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        appending = asyncio.create_task(store.executions.append([opening(2)]))
        await asyncio.wait([appending], timeout=0.05)
        assert not appending.done()
        rival.execute("COMMIT")
    assert await appending == [True]


async def test_the_loop_runs_on_during_a_commit_which_outlasts_its_caller(store, monkeypatch):
    go = threading.Event()

    def slow(connection):
        assert go.wait(30)
        sqlite3.Connection.commit(connection)

    monkeypatch.setattr(Connection, "commit", slow)
    first = asyncio.create_task(store.executions.append([opening(2)]))
    await asyncio.sleep(0)
    first.cancel()
    second = asyncio.create_task(store.executions.append([opening(3)]))
    assert await store.executions.events(ids(2, 3)) == {}
    go.set()
    assert await second == [True]
    assert len(await store.executions.events(ids(2, 3))) == 2


async def test_a_commit_that_may_have_landed_stays_uncertain_when_the_next_try_fails(
    store, monkeypatch
):
    errors = [DiskFull(), StoreUnavailable("An I/O error.", uncertain=True)]

    def failing(connection):
        raise errors.pop()

    monkeypatch.setattr(Connection, "commit", failing)
    with pytest.raises(StoreUnavailable) as refusal:
        await store.executions.append([opening(2)])
    assert refusal.value.uncertain
    assert not errors


async def test_a_job_that_starts_after_closing_does_not_reopen_the_file(store, path, monkeypatch):
    began, go, done, held = threading.Event(), threading.Event(), threading.Event(), Handle.held

    @contextmanager
    def late(handle, **options):
        began.set()
        go.wait(30)
        try:
            with held(handle, **options) as db:
                yield db
        finally:
            done.set()

    monkeypatch.setattr(Handle, "held", late)
    read = asyncio.create_task(store.database.read("SELECT 1 FROM eyeball.events"))
    await soon(began.is_set)
    read.cancel()
    await store.close()
    go.set()
    await soon(done.is_set)
    assert not path.with_name("eyeball.db-wal").exists()


def test_a_loop_that_has_closed_is_not_kept(path):
    store, loops = open_store(f"sqlite:///{path}"), []

    async def use():
        loops.append(weakref.ref(asyncio.get_running_loop()))
        await asyncio.gather(*(store.database.read("SELECT 1") for _ in range(2)))
        await store.close()

    for _ in range(2):
        asyncio.run(use())
    gc.collect()
    assert loops[0]() is None


async def test_an_exception_just_after_begin_leaves_no_write_lock(store, path, monkeypatch):
    """As a signal's handler can raise on the main thread."""
    enter = Transaction.__enter__

    def interrupted(transaction):
        enter(transaction)
        raise TimeoutError

    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "__enter__", interrupted)
        with pytest.raises(TimeoutError):
            await store.executions.append([opening(2)])
    with closing(sqlite3.connect(path, timeout=0)) as rival:
        rival.execute("BEGIN IMMEDIATE")
    assert await store.executions.append([opening(2)]) == [True]


async def test_a_batch_that_waited_behind_a_refused_one_does_not_wait_again(path, monkeypatch):
    monkeypatch.setattr("eyeball.storage.sqlite.opening.BUSY_SECONDS", 1)
    store, tries, run = open_store(f"sqlite:///{path}"), [], Handle.run_in_thread
    await store.check()
    await put(store, opening(1))
    with closing(sqlite3.connect(path, isolation_level=None)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(Handle, "run_in_thread", lambda *job: tries.append(job) or run(*job))
        appends = [store.executions.append([opening(n)]) for n in (2, 3)]
        refusals = await asyncio.gather(*appends, return_exceptions=True)
    await store.close()
    assert (list(map(type, refusals)), len(tries)) == ([StoreUnavailable] * 2, 1)

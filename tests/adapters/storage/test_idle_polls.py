"""`benchmarks/contention.py unrunnable` measures what these polls cost with 200,000 jobs."""

import sqlite3
from contextlib import closing

import pytest

from eyeball.storage import open_store
from eyeball.storage.sql import jobs
from eyeball.storage.sql.database import as_json
from eyeball.storage.sqlite.statements import fetch
from eyeball.testing.contract.records import NOW, job, opening

pytestmark = pytest.mark.anyio

POLLS = {
    jobs._DUE_QUEUES: {"tools": as_json(["shop.pay@1", "gone.tool@1"]), "now": NOW},
    jobs._ANY_LAPSED: {"now": NOW},
}


def sqlite_steps(url, query, parameters):
    steps = []
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
        fetch(connection, query, parameters)  # This reads the schema.
        connection.set_progress_handler(lambda: steps.append(1), 1)
        fetch(connection, query, parameters)
    return len(steps)


async def postgres_pages(store, query, parameters):
    explain = f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}"
    [([explained],)] = await store.database.lookup(explain, **parameters)
    return explained["Plan"]["Shared Hit Blocks"] + explained["Plan"]["Shared Read Blocks"]


async def test_a_poll_does_not_read_the_jobs_that_its_worker_cannot_run(durable):
    store = open_store(durable)
    try:
        for first in range(0, 5000, 1000):
            queued = {
                n: job(n, tool=f"gone.tool{n % 50}@1", project=f"project{n % 200}", due_at=NOW)
                for n in range(first, first + 1000)
            }
            await store.executions.append([opening(n, job=each) for n, each in queued.items()])
        for query, parameters in POLLS.items():
            if durable.startswith("sqlite"):
                assert 0 < sqlite_steps(durable, query, parameters) < 200
            else:
                assert 0 < await postgres_pages(store, query, parameters) < 20
    finally:
        await store.close()

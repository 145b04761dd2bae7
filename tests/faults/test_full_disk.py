"""A full disk shows in /ready, and a SQLite database frees its own."""

import asyncio
import os
import resource
import shutil
import subprocess
from types import SimpleNamespace

import psycopg
import pytest

from eyeball import EyeballError, tool
from eyeball.storage.sqlite.disk_space import RESERVE_BYTES
from eyeball.testing import ManualClock
from support.auditing import call, cli
from support.auditing import shop as blocking_shop
from support.embedded import http
from support.waiting import soon

pytestmark = pytest.mark.anyio
VOLUME_BYTES = RESERVE_BYTES + 6 * 2**20


@pytest.fixture
def free_bytes(tmp_path, monkeypatch):
    """Makes the test's folder look like a small volume."""

    def free():
        return VOLUME_BYTES - sum(each.stat().st_size for each in tmp_path.iterdir())

    def usage(_):
        return SimpleNamespace(total=VOLUME_BYTES, free=free())

    monkeypatch.setattr(shutil, "disk_usage", usage)
    return free


async def readiness(eyeball):
    return (await http(eyeball, "key:default")("", "GET /ready"))[0]


async def fill(eyeball, size):
    for _ in range(200):
        await eyeball.files.upload(name="a", content=os.urandom(size))


async def test_sqlite_stops_short_of_a_full_disk_and_frees_itself(
    sqlite, engine, shop, free_bytes, monkeypatch
):
    monkeypatch.setattr("eyeball_core.services.engine._TIDY_SECONDS", 0.05)
    clock = ManualClock()
    eyeball = await engine(sqlite, clock=clock)
    assert await readiness(eyeball) == 200
    for size in (2**20, 2**16):
        with pytest.raises(EyeballError, match="disk is full"):
            await fill(eyeball, size)
    assert await readiness(eyeball) == 503
    assert await readiness(await engine(sqlite, worker=False)) == 503  # It has tried no write.
    assert free_bytes() >= RESERVE_BYTES

    async def is_ready():
        return await readiness(eyeball) == 200

    clock.advance(hours=2)
    await soon(is_ready)
    assert (await shop.execute(eyeball)).status == "succeeded"
    await eyeball.files.upload(name="a", content=os.urandom(2**20))


async def test_a_call_in_flight_records_its_outcome_on_a_full_disk(sqlite, engine, free_bytes):
    @tool("shop.fill")
    async def fill_up() -> str:
        with pytest.raises(EyeballError, match="disk is full"):
            await fill(eyeball, 2**17)
        return "x" * 2**19

    eyeball = await engine(sqlite, tools=[fill_up])
    async with asyncio.timeout(30):
        assert await eyeball.tools.run("shop.fill", {}, user_id="ana") == "x" * 2**19


async def test_one_file_that_does_not_fit_leaves_the_server_ready(sqlite, engine, free_bytes):
    eyeball = await engine(sqlite)
    with pytest.raises(EyeballError, match="disk is full"):
        await fill(eyeball, 5 * 2**20)
    assert await readiness(eyeball) == 200


async def test_ready_follows_a_limit_that_the_free_space_does_not_show(sqlite, launch, shop):
    server = await launch(sqlite, "serve")
    await shop.post(server, "before")
    usual = resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE, (4096, usual[1]))
    assert (await shop.post(server, "refused"))[0] == 503
    for status, answer in await asyncio.gather(*(server.request("/ready") for _ in range(3))):
        assert (status, answer["checks"]["database"]) == (503, {"status": "error"})
    resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE, usual)
    assert (await server.request("/ready"))[0] == 200  # with no call in between


async def test_ready_follows_postgres_reports_of_a_full_disk(postgres, engine, shop):
    eyeball = await engine(postgres)
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute(
            """CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN RAISE disk_full; END';
            CREATE TRIGGER no_room BEFORE INSERT ON eyeball.events EXECUTE FUNCTION no_room();
            CREATE TRIGGER no_room BEFORE INSERT ON eyeball.files EXECUTE FUNCTION no_room()"""
        )
        with pytest.raises(EyeballError, match="disk is full"):
            await shop.execute(eyeball)
        assert [await readiness(eyeball) for _ in range(2)] == [503, 503]
        admin.execute("DROP FUNCTION no_room CASCADE")
        assert await readiness(eyeball) == 200
        assert admin.execute("SELECT count(*) FROM eyeball.files").fetchone() == (0,)


def test_an_erasure_with_no_room_to_rewrite_a_table_names_it(sqlite):
    with blocking_shop(sqlite) as eyeball:
        eyeball.files.upload(name="kept", content=os.urandom(2**22))
        call(eyeball)
    cramped = subprocess.run(
        ["prlimit", f"--fsize={2**21}", "eyeball", "audit", "erase", "--user", "ana", "--yes"],
        env=os.environ | {"EYEBALL_DATABASE_URL": sqlite},
        capture_output=True,
        text=True,
    )
    assert cramped.returncode == 1
    for words in ("The data is erased", "In the table eyeball_files", "disk full", "again"):
        assert words in cramped.stderr
    assert "eyeball_events" not in cramped.stderr
    assert cli(sqlite, "audit", "erase", "--user", "ana", "--yes").exit_code == 0

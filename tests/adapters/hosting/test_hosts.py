"""The places that people embed a library in."""

import asyncio
import contextvars
import gc
import os
import stat
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from eyeball import AsyncEyeball, ConfigurationError, Eyeball, EyeballError, tool
from eyeball.web import HttpApi, Request
from support.waiting import eventually

request_id = contextvars.ContextVar("request_id", default=None)


@tool("host.echo")
def echo(n: int = 0):
    return [n, request_id.get()]


def script(database, body):
    prelude = f"""
        import asyncio, os, sys, time
        from eyeball import AsyncEyeball, Eyeball, tool
        DATABASE = {database!r}
        @tool("host.nap")
        def nap(seconds: float = 0):
            time.sleep(seconds)
    """
    source = textwrap.dedent(prelude) + textwrap.dedent(body)
    done = subprocess.run(
        [sys.executable, "-c", source], capture_output=True, text=True, timeout=90
    )
    complaints = [line for line in done.stderr.splitlines() if "unknown outcome" not in line]
    assert (done.returncode, complaints) == (0, [])
    return done.stdout


def statuses(database):
    with Eyeball(database, worker=False) as eyeball:
        assert eyeball.audit.verify().ok
        return [each.status for each in eyeball.executions.list(limit=100).executions]


def test_threads_share_one_instance_and_keep_their_own_context(database):
    def call(n):
        request_id.set(f"r{n}")
        return eyeball.tools.run("host.echo", {"n": n}, user_id="ana")

    with Eyeball(database, tools=[echo]) as eyeball, ThreadPoolExecutor(32) as pool:
        assert list(pool.map(call, range(200))) == [[n, f"r{n}"] for n in range(200)]


def test_the_blocking_api_works_inside_a_running_loop_and_inside_a_blocking_tool():
    @tool("host.outer")
    def outer():
        return eyeball.tools.run("host.echo", {"n": 1}, user_id="ana")

    async def notebook():
        return eyeball.tools.run("host.outer", {}, user_id="ana")

    with Eyeball("memory://", tools=[echo, outer]) as eyeball:
        assert asyncio.run(notebook()) == [1, None]


def test_the_blocking_api_inside_an_async_tool_fails_instead_of_deadlocking():
    @tool("host.outer")
    async def outer():
        with pytest.raises(RuntimeError, match="AsyncEyeball"):
            eyeball.tools.list()

    with Eyeball("memory://", tools=[outer]) as eyeball:
        assert eyeball.tools.execute("host.outer", {}, user_id="ana").status == "succeeded"


def test_one_async_instance_outlives_the_loops_that_use_it(database):
    eyeball = AsyncEyeball(database, tools=[echo])
    call = {"user_id": "ana", "idempotency_key": "k"}
    first, second = (asyncio.run(eyeball.tools.execute("host.echo", {}, **call)) for _ in "12")
    asyncio.run(eyeball.close())
    assert (second.execution_id, second.replayed) == (first.execution_id, True)


def test_a_forked_childs_commits_survive_its_parents_exit(durable):
    script(
        durable,
        """
        import warnings; warnings.simplefilter("ignore", DeprecationWarning)
        eyeball = Eyeball(DATABASE, tools=[nap])
        eyeball.tools.run("host.nap", {}, user_id="parent")
        parent_gone, parent_alive = os.pipe()
        child_began, began = os.pipe()
        if os.fork():
            os.read(child_began, 1)
            eyeball.tools.run("host.nap", {}, user_id="parent")
            eyeball.close()
        else:
            os.close(parent_alive)
            eyeball.tools.run("host.nap", {}, user_id="child")
            os.write(began, b"!")
            os.read(parent_gone, 1)
            for _ in range(20):
                eyeball.tools.run("host.nap", {}, user_id="child")
        """,
    )
    assert statuses(durable) == ["succeeded"] * 23


def test_forking_under_load_harms_neither_side(durable):
    script(
        durable,
        """
        import threading, warnings; warnings.simplefilter("ignore", DeprecationWarning)
        eyeball = Eyeball(DATABASE, tools=[nap])
        eyeball.start()
        def work():
            for _ in range(20):
                eyeball.tools.run("host.nap", {}, user_id="parent")
        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads:
            thread.start()
        for _ in range(5):
            if not (child := os.fork()):
                eyeball.tools.run("host.nap", {}, user_id="child")
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0
        for thread in threads:
            thread.join()
        """,
    )
    assert statuses(durable) == ["succeeded"] * 85


def test_exit_without_close_lets_running_work_finish(sqlite):
    script(
        sqlite,
        """
        eyeball = Eyeball(DATABASE, tools=[nap])
        eyeball.tools.execute("host.nap", {"seconds": 0.3}, user_id="ana", mode="async")
        """,
    )
    assert statuses(sqlite) == ["succeeded"]


@pytest.mark.parametrize(
    "body",
    [
        """
        eyeball = Eyeball(DATABASE, tools=[nap], drain_ms=100)
        started = eyeball.tools.execute("host.nap", {"seconds": 600}, user_id="a", mode="async")
        while eyeball.executions.get(started.execution_id).status == "pending":
            pass
        """,
        """
        began = asyncio.Event()
        @tool("host.hang")
        async def hang():
            began.set()
            await asyncio.Future()
        async def main():
            eyeball = AsyncEyeball(DATABASE, tools=[hang])
            await eyeball.tools.execute("host.hang", {}, user_id="a", mode="async")
            await began.wait()
        asyncio.run(main())
        """,
    ],
    ids=["blocking", "asyncio"],
)
def test_a_hung_tool_neither_holds_the_process_nor_stays_open(sqlite, body):
    script(sqlite, body)
    assert statuses(sqlite) == ["failed"]


def test_drivers_and_frameworks_load_only_on_use():
    heavy = "{'aiohttp', 'psycopg', 'sqlite3', 'uvicorn', 'rich', 'cryptography', 'opentelemetry'}"
    assert script("", f"print({heavy} & set(sys.modules))") == "set()\n"


def test_the_default_database_is_a_private_file_with_durable_commits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Eyeball(tools=[echo]) as eyeball:
        eyeball.tools.run("host.echo", {}, user_id="ana")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
        setting = eyeball._thread.run(eyeball._wiring.store.database.write, "PRAGMA synchronous")
    assert modes == {f"eyeball.db{end}": 0o600 for end in ("", "-wal", "-shm", "-alive")}
    assert setting == [(2,)]  # FULL


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"database": "mysql://root:hunter2@db/x"}, "sqlite:///PATH"),
        ({"database": "eyeball.db"}, "sqlite:///PATH"),
        ({"database": "postgresql://root:hunter2@[db/x"}, "malformed"),
        ({"database": "sqlite:///no/such/folder/x.db"}, "Cannot create"),
        ({"database": f"sqlite:///{os.path.abspath(__file__)}"}, "not a database"),
        ({"database": "sqlite:///missing.db", "create": False}, "no database"),
        ({"tools": [echo, tool("host.echo")(lambda: 0)]}, "Two tools"),
        ({"tools": [print]}, "@tool"),
        ({"project": " "}, "project"),
        ({"tools": echo}, "a list"),
        ({"worker": "no"}, "True or False"),
        ({"credentials": "env"}, "adapter"),
        ({"database": "sqlite:///x.db?mode=ro"}, "no options"),
        ({"environ": {"EYEBALL_PROJECT_ID": '"shop"'}}, "quotes"),
        ({"environ": {"EYEBALL_PROJECT_ID": "shop # live"}}, "comment"),
        ({"lease_ms": "10"}, "lease_ms"),
        ({"environ": {"EYEBALL_FILE_TTL_MS": "1h"}}, "EYEBALL_FILE_TTL_MS"),
        ({"environ": {"EYEBALL_GMAIL_BASE_URL": "ftp://x"}}, "EYEBALL_GMAIL_BASE_URL"),
    ],
)
def test_bad_configuration_fails_at_the_start_with_advice(options, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigurationError, match=advice) as refusal:
        Eyeball(**options).start()
    assert "hunter2" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


def test_a_multiprocessing_child_drains_although_it_skips_atexit(sqlite):
    script(
        sqlite,
        """
        import multiprocessing
        eyeball = Eyeball(DATABASE, tools=[nap])
        def task():
            eyeball.tools.execute("host.nap", {"seconds": 0.2}, user_id="ana", mode="async")
        child = multiprocessing.get_context("fork").Process(target=task)
        child.start()
        child.join()
        """,
    )
    assert statuses(sqlite) == ["succeeded"]


def test_a_forked_child_does_not_inherit_a_memory_stores_queue():
    printed = script(
        "memory://",
        """
        import warnings; warnings.simplefilter("ignore", DeprecationWarning)
        eyeball = Eyeball(DATABASE, tools=[nap], worker_concurrency=0)
        eyeball.tools.execute("host.nap", {}, user_id="ana", mode="async")
        if os.fork():
            os.wait()
        print(len(eyeball.executions.list().executions))
        """,
    )
    assert printed.split() == ["0", "1"]


def test_a_tool_can_still_call_others_while_several_threads_close():
    began = threading.Event()

    @tool("host.outer")
    def outer():
        began.set()
        eventually(lambda: eyeball._wiring.closed)
        return eyeball.tools.run("host.echo", {"n": 1}, user_id="ana")

    eyeball = Eyeball("memory://", tools=[echo, outer])
    with ThreadPoolExecutor() as pool:
        call = pool.submit(eyeball.tools.run, "host.outer", {}, user_id="ana")
        began.wait()
        for closing in [pool.submit(eyeball.close) for _ in range(3)]:
            closing.result()
    assert call.result() == [1, None]


def test_a_key_whose_record_is_gone_is_refused_and_not_run_again(sqlite):
    with Eyeball(sqlite, tools=[echo]) as eyeball:
        call = partial(eyeball.tools.run, "host.echo", {}, user_id="ana", idempotency_key="k")
        call()
        eyeball._thread.run(eyeball._wiring.store.database.write, "DELETE FROM eyeball.projections")
        with pytest.raises(EyeballError, match="rebuild"):
            call()


def test_a_signals_handler_can_close_while_its_thread_is_starting_a_call():
    printed = script(
        "memory://",
        """
        import signal
        eyeball = Eyeball(DATABASE, tools=[nap])
        eyeball.start()
        signal.signal(signal.SIGTERM, lambda *_: eyeball.close())
        def interrupted():
            del eyeball._thread._for_caller
            running = eyeball._thread._for_caller()
            signal.raise_signal(signal.SIGTERM)
            return running
        eyeball._thread._for_caller = interrupted
        signal.alarm(15)
        try:
            eyeball.tools.run("host.nap", {}, user_id="ana")
        except RuntimeError as error:
            print(error)
        """,
    )
    assert "closed" in printed


def test_closing_closes_a_store_that_only_a_loop_which_has_ended_used(sqlite, tmp_path):
    eyeball = Eyeball(sqlite)
    request = Request("GET", "/v1/executions", "", {"authorization": "Bearer key"})
    assert asyncio.run(HttpApi(eyeball, "key:default").handle(request)).status == 200
    assert list(tmp_path.glob("*-wal"))
    eyeball.close()
    assert not list(tmp_path.glob("*-wal"))  # The last connection to close removes it.


def test_a_subscriber_that_exits_does_not_end_the_loops_thread(caplog):
    eyeball = Eyeball("memory://", tools=[echo])
    eyeball.webhooks.subscribe(lambda _: sys.exit(1))
    eyeball.tools.run("host.echo", {}, user_id="ana")
    eventually(lambda: "SystemExit" in caplog.text, 5)
    assert eyeball.tools.run("host.echo", {"n": 1}, user_id="ana") == [1, None]
    eyeball.close()


def test_a_subscriber_on_the_main_thread_can_end_the_program():
    async def main():
        async with AsyncEyeball("memory://", tools=[echo]) as eyeball:
            eyeball.webhooks.subscribe(lambda _: sys.exit(7))
            await eyeball.tools.run("host.echo", {}, user_id="ana")

    with pytest.raises(SystemExit, match="7"):
        asyncio.run(main())
    gc.collect()  # asyncio logs the exit when its task is freed, which no later test should see.

import signal
import sys

import pytest

from eyeball.api.embedded import Embedded
from eyeball.api.tools import AsyncTools
from eyeball.wiring import Wiring


@pytest.fixture
def greeting(cli, monkeypatch):
    """What `eyeball worker` prints. It is told to stop as soon as it listens for the signal."""

    def stop_at_once(number, handler):
        if number == signal.SIGTERM:
            handler()

    monkeypatch.setattr(signal, "signal", stop_at_once)
    for step in ("calm_collector", "start_logging"):  # They change the whole process.
        monkeypatch.setattr(f"eyeball.cli.worker.{step}", lambda: None)
    return lambda options="": cli(f"worker {options}").stdout


def test_a_worker_with_no_database_set_says_that_it_made_one(greeting, folder):
    first = greeting()
    assert f"Store: SQLite at {folder}/eyeball.db, which is new and empty" in first
    assert "Your tools: none" in first
    second = greeting("--tools shop")
    assert f"Store: SQLite at {folder}/eyeball.db\n" in second
    assert "Your tools: shop.ask, shop.busy," in second
    assert "gmail" in second.partition("Built-in toolkits:")[2]


def test_a_worker_names_its_postgres_database_and_no_password(greeting, postgres, monkeypatch):
    joiner = "&" if "?" in postgres else "?"
    monkeypatch.setenv("EYEBALL_DATABASE_URL", f"{postgres}{joiner}sslpassword=hunter2")
    said = greeting()
    assert "Store: Postgres host=" in said
    assert "dbname=" in said
    assert "hunter2" not in said


def test_a_worker_with_no_slots_says_that_it_runs_no_calls(greeting, monkeypatch):
    assert "runs no queued calls" not in greeting()
    monkeypatch.setenv("EYEBALL_WORKER_CONCURRENCY", "0")
    assert "runs no queued calls" in greeting()


def test_a_worker_keeps_the_subscribers_of_a_host_that_only_queues(greeting, folder, monkeypatch):
    (folder / "host.py").write_text(
        "from eyeball import Eyeball\nfrom shop import later\n"
        "eyeball = Eyeball(tools=[later], worker=False, worker_concurrency=0)\n"
        "ended = []\neyeball.webhooks.subscribe(ended.append)\n"
    )

    async def run_a_call(wiring):
        await open_wiring(wiring)
        await AsyncTools(Embedded(wiring)).run("shop.later", {}, user_id="ana")

    open_wiring = Wiring.open
    monkeypatch.setattr(Wiring, "open", run_a_call)
    greeting("--app host:eyeball")
    assert [each.output for each in sys.modules["host"].ended] == ["done"]

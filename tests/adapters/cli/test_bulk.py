import os
import pty
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import attrs
import pytest

from eyeball import Eyeball
from eyeball.cli import bulk
from eyeball_ports.store import StoreUnavailable
from support.waiting import eventually

SLOW_MAIL = """
import os, time
from eyeball import tool

@tool("post.send")
def send(number: int) -> None:
    with open("sent", "a") as sent:
        print(number, file=sent)
    while not os.path.exists("gate"):
        time.sleep(0.01)
"""


def ids(result):
    return [each["executionId"] for each in result["executions"]]


@pytest.fixture
def queue(echo):
    return lambda *options, **who: echo("", "--mode", "async", *options, **who)["executionId"]


@pytest.mark.parametrize("verb", ["cancel", "retry"])
def test_nothing_changes_everything_by_accident(cli, queue, fail, verb):
    id, _ = queue(), fail()
    before = cli.json("executions list")
    for arguments in ([], ["--yes"], ["--project", "default"], ["--all", "--user", "ana"]):
        assert "one of these" in cli(f"executions {verb}", *arguments, code=2).stderr
    for arguments in (["--user", "ana"], ["--all"], ["--dry-run"]):
        assert "takes no filter" in cli(f"executions {verb}", id, *arguments, code=2).stderr
    assert "must be" in cli(f"executions {verb} --status succeeded", code=2).stderr
    for unset in ([""], ["--user", ""], ["--tool", ""], ["--label", "ticket="]):
        cli(f"executions {verb}", *unset, code=1)
    assert "1 execution" in cli(f"executions {verb} --all --dry-run").stdout
    assert cli.json("executions list") == before


def test_cancel_takes_the_open_executions_that_the_filters_match(cli, echo, queue, listed):
    label = "--label", "batch=7"
    chosen = [queue(*label), queue(*label, "--run-at", "2d")]
    spared = [queue(*label, user="ben"), queue(), queue(*label, "--project", "other")]
    echo("done", *label)
    line = "executions cancel --user ana --label batch=7"
    assert ids(cli.json(line, "--dry-run")) == chosen
    assert ids(cli.json(line)) == chosen == listed("--status cancelled")[::-1]
    assert listed("--project other --status pending") + listed("--status pending") == spared[::-1]
    assert "Cancelled 0 executions" in cli(line).stdout


@pytest.mark.parametrize("time", ["1801011200000", "2030-01-31+01:00"])
def test_a_time_that_would_be_misread_is_refused(cli, time):
    assert "2030-01-31T12:00Z" in cli("executions cancel --since", time, code=2).stderr


def test_retry_takes_each_clean_failure_once_and_says_what_it_skipped(cli, fail, queue, listed):
    clean, doubtful, cancelled = [fail(), fail()], fail(unknown=True), queue()
    cli("executions cancel", cancelled)
    planned = cli.json("executions retry --all --dry-run")
    done = cli.json("executions retry --error-code provider_unavailable")
    assert ids(planned) == ids(done) == clean
    assert [each["executionId"] for each in done["skipped"]] == [doubtful]
    assert planned["skipped"] == done["skipped"]
    assert {each["retriedAs"] for each in done["executions"]} == set(listed("--status pending"))

    again = cli("executions retry --all").stdout
    assert "Retried 0 executions" in again
    assert "Skipped 2: It has been tried again already." in again
    assert ids(cli.json("executions retry --status cancelled")) == [cancelled]


def test_a_retry_that_the_tool_now_refuses_is_reported_as_a_failure(cli, fail, folder):
    id = fail()
    (folder / "newer.py").write_text(
        'from eyeball import tool\nfail = tool("shop.fail")(lambda: None)\n'
    )
    result = cli.json("executions retry --all --tools newer", code=1)
    assert (result["executions"], result["skipped"][0]["executionId"]) == ([], id)


def test_an_outage_stops_it_and_what_was_done_is_reported(cli, queue, listed, monkeypatch):
    first, second = queue(), queue()
    cancel = bulk.CANCEL.apply

    async def fail_on_second(engine, caller, id):
        if id == second:
            raise StoreUnavailable("The database is down.")
        return await cancel(engine, caller, id)

    monkeypatch.setattr(bulk, "CANCEL", attrs.evolve(bulk.CANCEL, apply=fail_on_second))
    result = cli("executions cancel --all", code=1)
    assert result.stdout == "Cancelled 1 execution.\n"
    assert all(part in result.stderr for part in ("Run the command again", "database is down"))
    assert listed("--status cancelled") == [first]


@pytest.mark.parametrize(("answer", "status"), [(b"n\n", "pending"), (b"y\n", "cancelled")])
def test_a_terminal_is_asked_first_and_shown_progress(cli, queue, answer, status):
    id = queue()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command, environ = ["eyeball", "executions", "cancel", "--all"], os.environ | {"TERM": "xterm"}
    screen = ""
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=environ):
        os.close(terminal)
        with suppress(OSError):  # That is how Linux says that the other end has closed.
            while shown := os.read(keyboard, 4096):
                screen += shown.decode(errors="replace")
    os.close(keyboard)
    assert "Cancel 1 execution in the project 'default'?" in screen
    assert ("To cancel" in screen) == (status == "cancelled")
    assert cli.json("executions show", id)["status"] == status


def test_pausing_cancelling_and_resuming_sends_none_that_had_not_started(
    cli, folder, durable, monkeypatch
):
    monkeypatch.setenv("EYEBALL_DATABASE_URL", durable)
    monkeypatch.setenv("EYEBALL_WORKER_CONCURRENCY", "4")
    monkeypatch.setattr("eyeball.cli.pauses.SECONDS_TO_REACH_EVERY_PROCESS", 1)
    (folder / "post.py").write_text(SLOW_MAIL)
    (folder / "sent").touch()
    cli("tools list --tools post")
    total = 300  # More than a page, and more than a batch.

    def sent():
        return sorted(map(int, (folder / "sent").read_text().split()))

    with Eyeball(tools=[sys.modules["post"].send], worker=False, worker_concurrency=0) as host:

        def send(number):
            return host.tools.execute("post.send", {"number": number}, user_id="a", mode="async")

        queued = [send(number).execution_id for number in range(total)]
        with subprocess.Popen(["eyeball", "worker", "--tools", "post"]) as worker:
            try:
                eventually(lambda: len(sent()) == 4, 60)
                started = sent()
                cli("pause --tool post.*")
                (folder / "gate").touch()
                for number in started:  # From here on, only the pause holds the worker back.
                    host.executions.wait(queued[number], 30)
                assert len(ids(cli.json("executions cancel --tool post.send"))) == total - 4
                cli("resume --tool post.*")
                host.executions.wait(send(total).execution_id, 30)
            finally:
                (folder / "gate").touch()
                worker.terminate()
        assert sent() == [*started, total]
        outcomes = Counter(host.executions.get(id).happened for id in queued)
        assert outcomes == {True: 4, False: total - 4}

import re
import shlex
from datetime import UTC, datetime, timedelta

from attrs import evolve

from eyeball import Eyeball
from eyeball.cli.troubles import troubles
from eyeball_core.services.calls.pauses import Pause
from eyeball_core.services.stats.records import LiveWorker, QueueStats, Stats
from support.auditing import Unreachable
from support.waiting import eventually


def queue(worker, **options):
    with worker(worker=False, worker_concurrency=0, **options) as eyeball:
        return eyeball.tools.execute("shop.later", {}, user_id="ana").execution_id


def test_a_quiet_project_needs_nothing_and_its_database_is_only_read(cli, echo, folder):
    assert "no database" in cli("status", code=1).stderr
    echo()
    before = {path: path.read_bytes() for path in folder.glob("eyeball.db*")}
    lines = cli("status").stdout.splitlines()
    assert "1 succeeded, 0 failed" in lines[3]
    assert lines[-1] == "Nothing needs attention."
    assert {path: path.read_bytes() for path in folder.glob("eyeball.db*")} == before


def test_each_trouble_comes_with_a_command_that_works_as_printed(cli, fail, worker):
    elsewhere = ("--project", "other")
    with worker(project="other", webhook_sender=Unreachable()) as eyeball:
        hook = eyeball.webhooks.create("https://hooks.invalid/").endpoint_id
        doubt = fail(*elsewhere, unknown=True)
        held = eyeball.tools.execute("shop.refund", {"cents": 500}, user_id="ana").execution_id
        eyeball.pauses.pause(tool="shop.*", user_id="O'Hara \u00e9; x", by="kim\u202e")
        eventually(lambda: eyeball.stats.get().webhooks)
    queue(worker, project="other")
    text = cli("status", *elsewhere).stdout
    for trouble in (
        "No worker is alive to run 1 queued job.",
        "1 call awaiting approval.",
        "1 call with an unknown outcome.",
        "Paused by kim\\u202e",
        f"The webhook {hook} has been failing",
        "1 call failed in the last day.",
    ):
        assert trouble in text
    commands = re.findall(r"`eyeball ([^`]* --project other)`", text)
    approvals, doubts, resumed, resent, failures = (
        cli("", *shlex.split(each)).stdout for each in commands
    )
    assert (held in approvals, doubt in doubts, doubt in failures) == (True, True, True)
    assert (resumed[:7], "has 1 to send" in resent) == ("Resumed", True)


def test_work_that_the_live_workers_cannot_run_is_named_by_its_tool(cli, worker):
    queued = queue(worker)
    with Eyeball() as lacking:
        eventually(lambda: lacking.stats.get().workers)
        text = cli("status").stdout
    assert "No live worker can run 1 job of shop.later@1" in text
    assert queued in cli(re.findall(r"`eyeball ([^`]*)`", text)[0]).stdout


def test_a_long_wait_blames_the_workers_unless_a_pause_explains_it():
    now = datetime.now(UTC)
    queue = QueueStats(9, 0, 0, 0, 0, oldest_due_at=now - timedelta(minutes=7))
    behind = Stats(now, queue, (), (LiveWorker("w", now, now),), (), (), 0, (), ())
    throttle = Pause(now, "gmail.*", "ana", until=now + timedelta(minutes=1))
    [slow], [waiting] = (
        troubles(each, None) for each in (behind, evolve(behind, pauses=(throttle,)))
    )
    assert "a job has been due for 7m" in slow.what
    assert "Providers have asked for 1 wait" in waiting.what


def test_a_running_call_needs_attention_when_no_worker_could_recover_it():
    now = datetime.now(UTC)
    unwatched = Stats(now, QueueStats(0, 1, 0, 0, 0), (), (), (), (), 0, (), ())
    [trouble] = troubles(unwatched, None)
    assert "1 call running, and no worker" in trouble.what
    assert list(troubles(evolve(unwatched, workers=(LiveWorker("w", now, now),)), None)) == []


def test_projects_are_shown_apart(cli, echo, fail):
    echo()
    fail("--project", "other")
    alone = cli("status")
    assert "other" not in alone.stdout
    assert "1 other project: give --all-projects" in alone.stderr
    assert "--tool shop.fail --project other`" in cli("status --all-projects").stdout
    default, other = cli.json("status --all-projects")["projects"]
    assert (default["project"], default["failures"]) == ("default", [])
    assert other["failures"] == [{"tool": "shop.fail", "code": "provider_unavailable", "count": 1}]
    assert cli.json("status --project other")["failures"] == other["failures"]
    cli("status --all-projects --project other", code=2)

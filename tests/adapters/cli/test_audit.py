import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from eyeball.testing import ManualClock
from support.auditing import call, cli, shop, sql
from support.formats import content


@pytest.fixture
def two_projects(sqlite):
    """The ids of one execution in `default`, and of three in `other`."""
    with shop(sqlite) as ours, shop(sqlite, project="other") as theirs:
        return call(ours).execution_id, [call(theirs).execution_id for _ in range(3)]


def audit(url, line, *more, **how):
    return cli(url, "audit", *line.split(), *more, **how)


def streams(result):
    return {json.loads(line)["stream"] for line in result.stdout.splitlines()[1:]}


@pytest.mark.parametrize("command", ["export", "report", "checkpoint"])
def test_a_fifo_is_written_to_and_not_replaced(sqlite, two_projects, tmp_path, command):
    os.mkfifo(fifo := tmp_path / "fifo")
    # With both ends open here, the test cannot hang if the command never opens it.
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(reader, True)
    with open(reader) as pipe, ThreadPoolExecutor() as pool, fifo.open("w"):
        received = pool.submit(pipe.readline)
        assert audit(sqlite, command, "-o", fifo).exit_code == 0
    assert received.result() == audit(sqlite, command).stdout.splitlines(keepends=True)[0]
    assert stat.S_ISFIFO(fifo.stat().st_mode)


def test_a_link_stays_a_link_and_a_private_file_stays_private(sqlite, two_projects, tmp_path):
    (file := tmp_path / "log").touch(0o600)
    (link := tmp_path / "link").symlink_to(file)
    for output in (link, file):
        file.write_text("old")
        audit(sqlite, "export -o", output)
        assert two_projects[0] in file.read_text()
    assert (link.is_symlink(), stat.S_IMODE(file.stat().st_mode)) == (True, 0o600)


def test_a_failed_export_leaves_the_earlier_file(sqlite, two_projects, tmp_path):
    (file := tmp_path / "log").write_text("old")
    sql(sqlite, "UPDATE eyeball.events SET body = '' WHERE version = 2")
    assert audit(sqlite, "export -o", file).exit_code == 1
    assert [each.read_text() for each in tmp_path.glob("log*")] == ["old"]


def test_an_export_is_of_the_project_that_is_set_and_says_so(sqlite, two_projects, monkeypatch):
    ours, theirs = two_projects
    unset = audit(sqlite, "export")
    monkeypatch.setenv("EYEBALL_PROJECT_ID", "other")
    for whole in (unset, audit(sqlite, "export --all-projects")):
        assert (streams(whole), "every project" in whole.stderr) == ({ours, *theirs}, True)
    one = audit(sqlite, "export")
    assert (streams(one), "the project 'other'" in one.stderr) == (set(theirs), True)
    assert streams(audit(sqlite, "export --project default")) == {ours}
    assert audit(sqlite, "export --all-projects --since 1d").exit_code == 2


@pytest.mark.parametrize("what", ["--user ana", "--before 0s"])
def test_erase_names_the_project_and_the_count(sqlite, two_projects, what):
    for project, found in (("wrong", 0), ("other", 3), ("other", 0)):
        result = audit(sqlite, f"erase {what} --project {project}", input="y\n")
        assert f" {found} executions" in result.stderr
        assert f"Erased {found} executions" in result.stdout
        assert all(f"the project '{project}'" in each for each in (result.stdout, result.stderr))


def test_erase_refuses_a_time_in_the_future(sqlite, two_projects):
    result = audit(sqlite, "erase --before 2999-01-01 --yes")
    assert (result.exit_code, "is in the future" in result.stderr) == (2, True)
    assert sql(sqlite, "SELECT 1 FROM eyeball.projections WHERE user_id IS NULL") == []


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE eyeball.events SET body = '' WHERE version = 1 AND stream = '{}'",
        "UPDATE eyeball.events SET body = body || ' ' WHERE version = 2 AND stream = '{}'",
        "DELETE FROM eyeball.events WHERE version = 1 AND stream = '{}'",
    ],
)
def test_a_report_shows_nothing_of_damage_in_another_project(sqlite, two_projects, damage):
    _, theirs = two_projects
    sql(sqlite, damage.format(theirs[0]))
    result = audit(sqlite, "report")
    assert result.exit_code == 1
    assert theirs[0] not in result.output
    for words in ("does not verify", "No damage was traced", "3 events of", "1</b>Succeeded"):
        assert words in result.stdout
    assert "4 executions" not in result.stdout
    assert "are missing" not in result.stdout


def test_a_report_names_damage_in_its_own_project(sqlite, two_projects):
    _, theirs = two_projects
    sql(sqlite, f"UPDATE eyeball.events SET body = '' WHERE version = 1 AND stream = '{theirs[0]}'")
    result = audit(sqlite, "report --project other")
    assert result.exit_code == 1
    for words in (theirs[0], "are missing", "2</b>Succeeded"):
        assert words in result.stdout


def test_a_report_counts_its_period_and_lists_failures_by_cause(sqlite):
    clock = ManualClock(datetime(2020, 1, 1, tzinfo=UTC))
    with shop(sqlite, clock=clock) as eyeball:
        for _ in range(3):
            for _ in range(2):
                eyeball.tools.execute("shop.lose", {"message": "PRIVATE"}, user_id="PRIVATE")
                call(eyeball, idempotency_key=str(clock.now()))
            eyeball.tools.execute("fax.whoami", {}, user_id="ana")
            clock.advance(days=1)
    page = audit(sqlite, "report --since 2020-01-02 --until 2020-01-03").stdout
    for words in (
        "from 2020-01-02 00:00:00 UTC and before 2020-01-03",
        "Of 4 in all, 1 were asked for again",
        'provider_error</code></td><td><code>shop.lose</code></td><td class="nil">0</td><td>2<',
        "<code>auth_missing</code></td><td><code>fax.whoami</code></td><td>1<",
    ):
        assert words in page
    assert "PRIVATE" not in page
    assert "earlier than until" in audit(sqlite, "report --since 1d --until 2d").stderr


def test_prune_counts_asks_and_gives_a_new_checkpoint(sqlite, tmp_path):
    with shop(sqlite, clock=ManualClock(datetime(2020, 1, 1, tzinfo=UTC))) as eyeball:
        call(eyeball)
        eyeball.tools.execute("shop.lose", {"message": "Lost."}, user_id="ana")
    untouched = content(sqlite)
    assert (
        "Would prune 1 execution (3 events)" in audit(sqlite, "prune --before 90d --dry-run").stdout
    )
    refused = audit(sqlite, "prune --before 90d", input="n\n")
    assert (refused.exit_code, "in every project" in refused.stderr) == (1, True)
    assert "24 hours ago" in audit(sqlite, "prune --before 2h --yes").stderr
    assert audit(sqlite, "prune --yes").exit_code == 2
    assert content(sqlite) == untouched

    done = audit(sqlite, "prune --before 90d --yes").stdout
    assert ("Pruned 1 execution (3 events)" in done, "still needed: 1." in done) == (True, True)
    (saved := tmp_path / "checkpoint").write_text(done.partition("Checkpoint: ")[2])
    verified = audit(sqlite, "verify --checkpoint", saved)
    assert (verified.exit_code, "The log is pruned" in verified.stdout) == (0, True)


def test_one_execution_is_erased_only_in_its_own_project(sqlite, two_projects):
    _, (chosen, *_) = two_projects
    assert audit(sqlite, "erase --yes --execution", chosen).exit_code == 1
    assert audit(sqlite, "erase --yes --user ana --execution", chosen).exit_code == 2
    result = audit(sqlite, "erase --project other --execution", chosen, input="y\n")
    assert f"{chosen}, a call of shop.echo" in result.stderr
    erased = sql(sqlite, "SELECT execution_id FROM eyeball.projections WHERE user_id IS NULL")
    assert erased == [(chosen,)]


def test_a_dash_is_standard_output(sqlite, two_projects, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "digest" in audit(sqlite, "checkpoint -o -").stdout


@pytest.mark.parametrize(
    "line", ["export --until 9999-12-31T23:59-05:00", "report --since 0001-01-01T00:00+01:00"]
)
def test_a_time_past_the_end_of_the_calendar_is_no_limit(sqlite, two_projects, line):
    assert "shop." in audit(sqlite, f"{line} -o -").stdout

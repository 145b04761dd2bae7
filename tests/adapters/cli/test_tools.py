import json
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from eyeball import Eyeball

RUN = "tools run shop.echo --tools shop --user ana"
MAIL = json.dumps({"to": ["ben@example.com"], "subject": "Menu", "body": "Attached."})
CLAIMS = """
from dataclasses import dataclass
from eyeball import Attachment, tool

@dataclass
class Claim:
    items: list[str]
    photo: Attachment | None = None

@tool("claims.file")
def file(claim: Claim, receipt: Attachment) -> str:
    return receipt.content.decode()
"""


@pytest.fixture
def connected(cli):
    for toolkit in ("gmail", "google-drive"):
        cli(f"connections add {toolkit} --user ana", input='{"accessToken": "t"}')


def test_the_catalog_needs_no_database(cli, folder, monkeypatch):
    monkeypatch.setenv("EYEBALL_DATABASE_URL", "nonsense://")
    names = [each["name"] for each in cli.json("tools list --tools shop.py")["tools"]]
    assert {"shop.echo", "gmail.send_email"} <= set(names)
    lines = cli("tools list --tools shop").stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == names
    assert cli.json("tools show gmail__send_email")["inputSchema"]["required"][0] == "to"
    assert [path.name for path in folder.iterdir()] == ["shop.py"]


def test_every_tool_can_be_shown_with_its_fields(cli):
    for spec in cli.json("tools list --tools shop")["tools"]:
        shown = cli("tools show --tools shop", spec["name"]).stdout
        assert all(f"\n{name} " in shown for name in spec["inputSchema"]["properties"])


def test_input_comes_inline_from_a_file_or_from_standard_input(cli, folder):
    (folder / "in.json").write_text('{"text": "file"}')
    assert cli.json(RUN, ' {"text": "inline"}')["output"] == {"text": "inline"}
    assert cli.json(RUN, "in.json")["output"] == {"text": "file"}
    assert cli.json(RUN, "-", input='{"text": "piped"}')["output"] == {"text": "piped"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_input_is_read_as_windows_saves_it(cli, encoding):
    saved = '\r\n{\r\n  "text": "Zoë"\r\n}\r\n\r\n'.encode(encoding)
    assert cli.json(RUN, "-", input=saved)["output"] == {"text": "Zoë"}


@pytest.mark.parametrize(
    ("source", "piped", "cause"),
    [
        ("-", '{"text": "Zoë"}'.encode("cp1252"), "save it as UTF-8"),
        ("-", b"\n", "is empty"),
        ("-", b"[" * 100_000, "nested"),
        ("{text: 1}", None, "not valid JSON"),
        ('{"text": "\udcff"}', None, "not UTF-8"),
        ("[]", None, "must be an object"),
        ('{"text": 1}', None, "input.text"),
        ("absent.json", None, "No such file"),
        (".", None, "directory"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_input_is_refused_with_its_cause(cli, source, piped, cause):
    result = cli(RUN, source, input=piped, code=1)
    assert cause in result.stderr
    assert result.stdout == ""


def test_a_key_makes_a_second_run_a_replay(cli, echo):
    first, second = echo("hi", "--key", "k"), echo("hi", "--key", "k")
    assert second == first | {"replayed": True}
    assert "different input" in cli(RUN, "{}", "--key", "k", code=1).stderr
    assert "non-blank" in cli(RUN, "{}", "--key", "", code=1).stderr
    assert sys.modules["shop"].calls == ["hi"]


def test_the_exit_code_tells_a_failure_from_an_unknown_outcome(cli):
    fail = "tools run shop.fail --tools shop --user ana"
    assert "eyeball executions retry exe_" in cli(fail, "{}", code=1).stdout
    assert "may have taken effect" in cli(fail, '{"unknown": true}', code=3).stdout


def test_retry_failed_replaces_only_a_failure_that_had_no_effect(fail):
    clean, doubtful = fail("--key", "a"), fail("--key", "b", unknown=True)
    assert fail("--key", "a") == clean
    assert fail("--key", "a", "--retry-failed") != clean
    assert fail("--key", "b", "--retry-failed", unknown=True) == doubtful


def test_run_at_queues_the_call_and_needs_a_zone(cli, echo, listed):
    due = (datetime.now(UTC) + timedelta(days=2)).replace(microsecond=0)
    queued = echo("", "--run-at", due.isoformat())
    assert (queued["status"], datetime.fromisoformat(queued["runAt"])) == ("pending", due)
    assert "pending, scheduled" in cli("executions list").stdout
    assert queued["runAt"] < echo("", "--run-at", "+49h")["runAt"]
    assert "time zone" in cli(RUN, "--run-at", due.isoformat()[:19], code=2).stderr
    assert "such as 2h" in cli(RUN, "--run-at", "tomorrow", code=2).stderr
    assert "a year" in cli(RUN, "--run-at", "400d", code=1).stderr
    assert (len(listed()), sys.modules["shop"].calls) == (2, [])


def test_a_call_that_must_back_off_is_left_to_a_worker(cli):
    for _ in range(2):  # The second is a replay.
        shown = cli("tools run shop.busy --tools shop --user ana --key k", code=4).stdout
        assert all(part in shown for part in ("waiting to retry", "Next attempt", "eyeball worker"))
    assert "the provider, until" in cli("pauses").stdout


def test_ctrl_c_lets_the_call_end_and_be_recorded(cli):
    command = ["eyeball", "tools", "run", "shop.ask", "{}", "--tools", "shop", "--user", "ana"]
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # Ignoring is inherited.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        signal.signal(signal.SIGINT, usual)
        assert "Asking.\n" in run.stderr
        run.send_signal(signal.SIGINT)
        assert any("not cancelled" in line for line in run.stderr)
        run.communicate("answer")
    assert run.returncode == 130
    assert cli.json("executions list")["executions"][0]["output"] == "answer"


def test_a_background_tool_is_run_to_its_end(cli, monkeypatch):
    monkeypatch.setenv("EYEBALL_WORKER_CONCURRENCY", "0")
    assert cli.json("tools run shop.later {} --tools shop --user ana")["output"] == "done"


def test_async_mode_leaves_the_call_to_a_worker_and_no_command_takes_it(cli, echo):
    queued = echo("queued", "--mode", "async")["executionId"]
    cli("tools run shop.later {} --tools shop --user ana")
    cli("connections add shop --tools shop --user ana", input='{"apiKey": "k"}')
    assert cli.json("executions show", queued)["status"] == "pending"
    with Eyeball(tools=[sys.modules["shop"].echo]) as worker:
        assert worker.executions.wait(queued, 30).output == {"text": "queued"}


def test_attached_files_are_sent_and_the_same_command_replays(cli, folder, sandbox, connected):
    (folder / "Menü.pdf").write_bytes(b"%PDF\xff")
    (folder / "a=b.txt").write_bytes(b"note")
    line = "tools run gmail.send_email --user ana --key k --attach Menü.pdf --attach a=b.txt"
    assert cli.json(line, MAIL)["attachments"]["count"] == 2
    assert cli.json(line, MAIL)["replayed"]
    (folder / "a=b.txt").write_bytes(b"NOTE")
    assert "different input" in cli(line, MAIL, code=1).stderr
    [mail] = sandbox.outbox
    assert [(file.name, file.mime_type, file.content) for file in mail.attachments] == [
        ("Menü.pdf", "application/pdf", b"%PDF\xff"),
        ("a=b.txt", "text/plain", b"note"),
    ]


def test_an_attached_file_goes_to_the_field_that_takes_one(cli, folder, sandbox, connected):
    (folder / "1").write_text("one")
    (folder / "2").write_text("two")
    cli("tools run google-drive.upload_file {} --user ana --attach 1")
    assert sandbox.drive_files[-1].content == b"one"
    compare = "tools run shop.compare {} --tools shop --user ana --key k"
    for _ in range(2):
        assert cli.json(f"{compare} --attach new=2 --attach old=1")["output"] == ["one", "two"]
    assert "FIELD=FILE" in cli(f"{compare} --attach 1", code=1).stderr
    assert "one file" in cli(f"{compare} --attach old=1 --attach old=2", code=1).stderr
    assert "not a file" in cli(f"{compare} --attach old=3", code=1).stderr
    assert "takes no files" in cli(RUN, "{}", "--attach", "1", code=1).stderr


def test_a_file_deep_in_an_object_does_not_make_that_a_field_for_files(cli, folder):
    (folder / "claims.py").write_text(CLAIMS)
    (folder / "bill").write_text("paid")
    line = 'tools run claims.file {"claim":{"items":[]}} --tools claims --user ana --attach bill'
    assert cli.json(line)["output"] == "paid"


def test_a_call_whose_time_has_come_is_not_shown_as_scheduled(cli):
    assert "scheduled" not in cli(RUN, "--run-at", "2020-01-31T09:00Z").stdout

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from eyeball.storage import open_store
from support.waiting import free_port

READERS = [
    "executions list",
    "executions show exe_1",
    "executions cancel exe_1",
    "executions find a.b --user u --key k",
    "executions input exe_1",
    "executions approve exe_1",
    "executions deny exe_1",
    "executions resolve exe_1 --happened",
    "executions retry exe_1",
    "executions retry --all --dry-run",
    "pause",
    "resume",
    "pauses",
    "keys list",
    "keys revoke ana",
    "connections list",
    "connections revoke conn_1",
]
RUN = "tools run shop.echo {} --tools shop --user ana"


def test_commands_that_read_refuse_a_database_that_does_not_exist(
    cli, durable, folder, monkeypatch
):
    monkeypatch.setenv("EYEBALL_DATABASE_URL", durable)
    for line in READERS:
        assert "There is no" in cli(line, code=1).stderr
    assert [path.name for path in folder.iterdir()] == ["shop.py"]


def test_commands_that_read_cannot_write(cli, fail, monkeypatch):
    id, opened = fail("--key", "k"), []

    def watched(*arguments, **options):
        opened.append(options["read_only"])
        return open_store(*arguments, **options)

    monkeypatch.setattr("eyeball.wiring.open_store", watched)
    lines = [
        *(f"executions {verb} {id}" for verb in ("show", "input")),
        *(f"executions {verb} --all --dry-run" for verb in ("cancel", "retry")),
        *(f"{group} list" for group in ("executions", "keys", "connections")),
        "executions find shop.fail --user ana --key k",
        "pauses",
    ]
    for line in lines:
        cli(line)
    assert opened == [True] * len(lines)


def test_app_gives_a_command_the_hosts_database_project_and_tools(cli, folder):
    (folder / "host.py").write_text(
        "from eyeball import Eyeball\nfrom shop import echo\n"
        "eyeball = Eyeball('sqlite:///host.db', tools=[echo], project='host')\n"
    )
    app = "--app", "host:eyeball"
    assert "shop.echo" in cli("tools list", *app).stdout
    id = cli.json("tools run shop.echo --user ana --mode async", *app)["executionId"]
    assert "project host" in cli("pause", *app).stdout
    cli("resume", *app)
    cli("executions cancel", id, *app)
    assert cli.json("executions retry", id, *app)["status"] == "pending"
    assert sys.modules["shop"].calls == []
    assert not (folder / "eyeball.db").exists()


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("DATABASE_URL", "mysql://me:secret@127.0.0.1/db", "must be sqlite:///PATH"),
        ("DATABASE_URL", "sqlite:///shop.py", "cannot be used"),
        ("DATABASE_URL", "sqlite:///.", "SQLite"),
        ("DATABASE_URL", "postgresql://me:secret@127.0.0.1:{port}/db", "cannot be reached"),
        ("VAULT_KEY", "secret", "32 or more"),
        ("CREDENTIALS", "cloud", "vault, env or mock"),
        ("CREDENTIALS", "env", "EYEBALL_USER_ID"),
        ("FILE_TTL_MS", "1h", "whole number"),
        ("VOICE_SESSION_GRANT_SECRET", "secret", "32 bytes"),
    ],
)
def test_a_bad_setting_gets_advice_and_no_traceback(cli, monkeypatch, variable, value, advice):
    monkeypatch.setenv(f"EYEBALL_{variable}", value.format(port=free_port()))
    for line in (RUN, "executions list"):
        message = cli(line, code=1).stderr
        assert advice in message
        assert "secret" not in message


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setenv("EYEBALL_DATABASE_URL", f"postgresql://127.0.0.1:{free_port()}/db")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "eyeball.storage.postgres.driver", raising=False)
    assert "[postgres]" in cli("executions list", code=1).stderr


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ('a, b = (tool("a.b")(lambda: 1) for _ in "ab")', "Two tools are named a.b"),
        ('a = tool("Refund")(lambda: 1)', "my-toolkit.send_mail"),
        ("", "has no tools"),
        ("1 / 0", "broken.py, line 2"),
        ("def (", "broken.py, line 2"),
        ("import absent", "No module named 'absent'"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_bad_module_gets_advice_and_no_traceback(cli, folder, source, advice):
    (folder / "broken.py").write_text(f"from eyeball import tool\n{source}\n")
    assert advice in cli("tools list --tools broken", code=1).stderr


def test_tools_come_from_a_path_outside_the_current_folder(cli, folder, monkeypatch):
    (folder / "elsewhere").mkdir()
    monkeypatch.chdir(folder / "elsewhere")
    for path in (folder / "shop.py", "../shop.py"):
        assert "shop.echo" in cli("tools show shop.echo --tools", path).stdout


def test_a_file_is_never_taken_for_another_module_of_its_name(cli, folder):
    (folder / "other").mkdir()
    (folder / "other/shop.py").touch()
    refused = cli("tools list --tools shop --tools", folder / "other/shop.py", code=1)
    assert "another module is named shop" in refused.stderr


@pytest.mark.parametrize("url", ["memory://", "sqlite:///:memory:"])
def test_nothing_is_reported_as_kept_in_a_database_that_ends_with_the_command(
    cli, monkeypatch, url
):
    monkeypatch.setenv("EYEBALL_DATABASE_URL", url)
    for line in (
        f"{RUN} --mode async",
        "connections add resend --user ana",
        "keys create ana --role viewer",
        "pause",
    ):
        refused = cli(line, input='{"apiKey": "k"}', code=1)
        assert ("in memory" in refused.stderr, refused.stdout) == (True, "")
    cli(RUN)


def test_mcp_serves_the_hosts_tools_under_its_approval_policy(cli, folder, monkeypatch):
    (folder / "host.py").write_text(
        "from eyeball import Eyeball\nfrom shop import echo\n"
        "eyeball = Eyeball(tools=[echo], require_approval=['shop.*'])\n"
    )

    class OneCall:
        def __init__(self, offer, executions, user_id):
            self.serve = lambda _: offer.call(offer.find("shop.echo"), {}, user_id, "k")

    monkeypatch.setitem(sys.modules, "eyeball.mcp.server", SimpleNamespace(ToolServer=OneCall))
    for step in ("_take_stdout", "start_logging", "signal.signal"):  # They change the process.
        monkeypatch.setattr(f"eyeball.cli.mcp.{step}", lambda *_: None)
    cli("mcp --user ana --app host:eyeball")
    assert "awaiting approval" in cli("executions list").stdout


def test_a_malformed_keyring_stops_the_server_with_one_line(folder):
    environ = os.environ | {"EYEBALL_API_KEYS": "secret", "PORT": "0"}
    done = subprocess.run(["eyeball", "serve"], env=environ, capture_output=True, timeout=60)
    [message] = done.stderr.decode().splitlines()
    assert done.returncode == 1
    assert "key:project" in message
    assert "secret" not in message

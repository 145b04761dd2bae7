import getpass
import json
import re
import shlex
import sys

import pytest

REFUND = 'tools run shop.refund {"cents":500} --tools shop --user ana --key k'


@pytest.fixture
def held(cli):
    return cli.json(REFUND, code=4)["executionId"]


def test_an_approver_sees_the_input_and_a_worker_then_runs_it(cli, folder, worker):
    (folder / "Beleg.pdf").write_bytes(b"%PDF")
    assert "awaiting approval" in cli(REFUND, "--attach", "Beleg.pdf", code=4).stdout
    [id] = [each["executionId"] for each in cli.json("executions list")["executions"]]
    shown = cli("executions input", id)
    assert json.loads(shown.stdout)["cents"] == 500
    assert "Beleg.pdf (application/pdf, 4 bytes)" in shown.stderr
    whole = cli.json("executions input", id)
    assert (whole["input"], whole["files"][0]["name"]) == (json.loads(shown.stdout), "Beleg.pdf")

    approved = cli.json("executions approve --by Zoë", id)
    assert (approved["status"], approved["approval"]["by"]) == ("pending", "Zoë")
    assert sys.modules["shop"].calls == []
    with worker() as eyeball:
        assert eyeball.executions.wait(id, 30).output == 500
    assert "approved by Zoë" in cli("executions show", id).stdout


def test_a_denial_records_who_and_why_and_ends_the_matter(cli, held):
    shown = cli("executions deny", held, "--reason", "Too much \x1b[31m").stdout
    assert f"denied by {getpass.getuser()}" in shown
    assert "Too much \\u001b[31m" in cli("executions show", held).stdout
    assert "already been denied" in cli("executions approve", held, code=1).stderr
    assert "cancelled, denied" in cli(REFUND, code=1).stdout


def test_without_a_login_name_the_approver_must_be_named(cli, held, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: {}["uid"])
    assert "by is required" in cli("executions approve", held, code=1).stderr


def test_a_doubt_resolved_as_happened_has_an_output_and_no_retry(cli, fail, listed):
    id = fail("--key", "k", unknown=True)
    assert f"eyeball executions resolve {id}" in cli("executions show", id).stdout
    line = 'executions resolve --happened --by ana --output {"ref":7} --note Seen'
    shown = cli(line, id).stdout
    assert all(part in shown for part in ("but it happened", "according to ana: Seen", '"ref": 7'))
    assert "retry" not in shown
    assert listed("--outcome-unknown") == []
    assert "already happened" in cli("executions retry", id, code=1).stderr
    cli('tools run shop.fail {"unknown":true} --tools shop --user ana --key k', code=0)


def test_a_doubt_can_be_retried_only_once_it_is_resolved(cli, fail):
    id = fail(unknown=True)
    assert "resolve the execution first" in cli("executions retry", id, code=1).stderr
    for verdict in ("", "--happened --not-happened"):
        assert "either" in cli(f"executions resolve {verdict}", id, code=2).stderr
    assert f"executions retry {id}" in cli("executions resolve --not-happened", id).stdout
    again = cli.json("executions retry", id)
    assert (again["retryOf"], again["status"]) == (id, "pending")
    assert cli.json("executions retry", id) == again
    assert id in cli("executions show", again["executionId"]).stdout


def test_an_erased_execution_shows_no_input_and_no_names(cli, held):
    cli("executions deny --by Zoë --reason Private", held)
    cli("audit erase --user ana --yes")
    assert "erased" in cli("executions input", held, code=1).stderr
    shown = cli("executions show", held).stdout
    assert "denied by (erased)" in shown
    assert "Private" not in shown


def test_the_report_counts_a_resolved_doubt_as_what_it_turned_out_to_be(cli, fail, echo):
    happened, not_happened, still_unknown = (fail(unknown=True) for _ in range(3))
    cli("executions resolve --happened", happened)
    cli("executions resolve --not-happened", not_happened)
    echo()
    page = cli("audit report").stdout
    for tile in ("2</b>Succeeded", "1</b>Failed", "1</b>In doubt", "2 of those on a person"):
        assert tile in page
    assert [id for id in (happened, not_happened, still_unknown) if id in page] == [still_unknown]
    assert "Damage" not in page


def test_advice_works_as_printed_in_another_project(cli, fail):
    def follow(result, *more):
        command = re.findall(r"`eyeball (executions [^`]*)`", result.stdout)[0]
        return cli("", *shlex.split(command), *more)

    id = fail("--project", "the shop", unknown=True)
    shown = cli("executions show", id, "--project", "the shop")
    assert f"Retry of   {id}" in follow(follow(shown, "--not-happened")).stdout


@pytest.mark.parametrize("output", ["42", "-1.5", "true"])
def test_an_output_may_be_a_number_or_a_boolean(cli, fail, output):
    line = f"executions resolve {fail(unknown=True)} --happened --output"
    assert "neither JSON nor a file" in cli(line, "re_42", code=1).stderr
    assert cli.json(line, output)["resolution"]["output"] == json.loads(output)

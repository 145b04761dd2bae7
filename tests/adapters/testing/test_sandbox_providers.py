from datetime import UTC, datetime
from functools import partial

import httpx
import pytest

from eyeball import EyeballError
from eyeball.testing import ManualClock
from eyeball.testing.sandbox import Sandbox

NOW = datetime(2030, 1, 10, tzinfo=UTC)


@pytest.fixture(scope="module")
def search():
    """Gives the ids found among `msg_123`, which is new and unread, and `old`, which is neither."""
    with Sandbox(ManualClock(NOW)) as sandbox, sandbox.eyeball() as eyeball:
        at = datetime(2030, 1, 5, 7, tzinfo=UTC)
        sandbox.receive(id="old", subject="Re: lunch", body="At 7:30.", at=at, unread=False)

        def search(query):
            found = eyeball.tools.run("gmail.search_emails", {"query": query}, user_id="ana")
            return " ".join(each["messageId"] for each in found["emails"])

        yield search


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("in:inbox", "msg_123 old"),
        ("label:INBOX -in:spam is:read", "old"),
        ("{in:sent label:receipts}", ""),
        ("newer_than:2d", "msg_123"),
        ("older_than:2d newer_than:1m", "old"),
        ("after:2030/01/05", "msg_123"),
        ("after:2030/1/4 before:2030/01/05", "old"),
        ("lunch OR table", "msg_123 old"),
        ("lunch AND table", ""),
        ("Re: lunch 7:30", "old"),
    ],
)
def test_a_gmail_search_understands_the_usual_operators(search, query, found):
    assert search(query) == found


@pytest.mark.parametrize(
    "query", ["zebra larger:1M", "is:muted", "has:drive", "in:trash", "after:monday", "(a OR b)"]
)
def test_a_gmail_search_that_is_not_imitated_is_refused(search, query, caplog):
    with pytest.raises(EyeballError, match="invalid_input"):
        search(query)
    assert "The sandbox does not support" in caplog.text


def test_gmails_quota_clears_with_the_sandboxs_clock():
    clock, headers = ManualClock(NOW), {"Authorization": "Bearer any"}
    with Sandbox(clock) as sandbox, httpx.Client(headers=headers, trust_env=False) as client:
        sandbox.enforce_limits()
        url = f"{sandbox.environ['EYEBALL_GMAIL_BASE_URL']}/gmail/v1/users/me/messages/send"
        assert [client.post(url).status_code for _ in range(61)][-2:] == [400, 403]
        clock.advance(minutes=1)
        assert client.post(url).status_code == 400


def test_phone_calls_are_dated_by_the_sandboxs_clock(sandbox):
    with sandbox.eyeball(clock=ManualClock(NOW)) as eyeball:
        number = {"to": "+12025550123"}
        run = partial(eyeball.tools.run, user_id="ana")
        call = run("twilio.start_call", number | {"from": "+12025550124"})
        ended = run("twilio.end_call", {"callId": call["callId"]})
        agent = run("voice-agents.start_agent_call", number | {"agentId": "host"})
    assert ended["endedAt"] == agent["session"]["createdAt"] == "2030-01-10T00:00:00.000Z"


def test_users_keep_the_sandboxs_account_when_the_vault_key_is_none(sandbox):
    with sandbox.eyeball(vault_key=None) as eyeball:
        assert eyeball.tools.run("gmail.list_emails", {}, user_id="ana")["emails"]

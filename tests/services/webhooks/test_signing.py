import pytest

from eyeball import verify_webhook
from eyeball_core.services.webhooks.signing import signed_headers

SECRET, NOW, BODY = "whsec_test", 1700000000, b'{"id":"evt_1"}'
HEADERS = signed_headers(SECRET, "evt_1", BODY, NOW)


def test_the_contracts_example_gives_the_contracts_signature():
    signature = "v1=c89214b5b5da833daed6f0b8c5bb6bd58cea9022bd80ccc78230f3942d632925"
    assert HEADERS["Eyeball-Webhook-Signature"] == HEADERS["Eyeball-Signature"] == signature
    assert HEADERS["Eyeball-Webhook-Timestamp"] == HEADERS["Eyeball-Timestamp"] == "1700000000"


@pytest.mark.parametrize(("skew", "good"), [(-301, False), (-300, True), (300, True), (301, False)])
def test_five_minutes_of_skew_are_allowed_either_way(skew, good):
    shouted = {name.upper(): value for name, value in HEADERS.items()}
    assert verify_webhook(SECRET, shouted, BODY, now=NOW + skew) is good


def test_any_change_or_malformed_header_is_false_and_never_an_error():
    assert not verify_webhook("whsec_other", HEADERS, BODY, now=NOW)
    assert not verify_webhook(SECRET, HEADERS, BODY + b"\n", now=NOW)
    assert not verify_webhook(SECRET, {}, BODY, now=NOW)
    for name in ("Eyeball-Webhook-Timestamp", "Eyeball-Webhook-Signature"):
        for value in ("", "é", "\ud800", "9" * 5000, str(NOW + 1)):
            assert not verify_webhook(SECRET, HEADERS | {name: value}, BODY, now=NOW)


def test_a_body_may_be_given_as_text():
    assert verify_webhook(SECRET, HEADERS, BODY.decode(), now=NOW)


def test_an_empty_secret_is_a_mistake_since_anyone_can_sign_with_it():
    with pytest.raises(ValueError, match="secret is empty"):
        verify_webhook("", HEADERS, BODY, now=NOW)

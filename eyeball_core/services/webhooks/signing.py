"""Webhook signatures, for the sender and for receivers."""

import hmac
import time
from collections.abc import Mapping

TOLERANCE_SECONDS = 300


def signed_headers(secret: str, event_id: str, body: bytes, now: int) -> dict[str, str]:
    signature = _signature(secret, str(now), body)
    return {
        "Content-Type": "application/json",
        "Eyeball-Webhook-Id": event_id,
        "Eyeball-Webhook-Timestamp": str(now),
        "Eyeball-Webhook-Signature": signature,
        "Eyeball-Timestamp": str(now),
        "Eyeball-Signature": signature,
    }


def verify_webhook(
    secret: str, headers: Mapping[str, str], body: bytes | str, *, now: float | None = None
) -> bool:
    """Whether `body`, exactly as received, was signed with `secret` in the last five minutes."""
    if not secret:  # Anyone can sign with an empty one, as from a variable that is not set.
        raise ValueError("secret is empty: pass the endpoint's signing secret.")
    if isinstance(body, str):
        body = body.encode(errors="surrogatepass")
    named = {name.lower(): value for name, value in headers.items()}
    sent_at = named.get("eyeball-webhook-timestamp", "")
    signature = named.get("eyeball-webhook-signature", "")
    return (
        (sent_at + signature).isascii()
        and hmac.compare_digest(signature, _signature(secret, sent_at, body))
        and sent_at.isdigit()
        and abs((time.time() if now is None else now) - int(sent_at)) <= TOLERANCE_SECONDS
    )


def _signature(secret: str, sent_at: str, body: bytes) -> str:
    return "v1=" + hmac.new(secret.encode(), f"{sent_at}.".encode() + body, "sha256").hexdigest()

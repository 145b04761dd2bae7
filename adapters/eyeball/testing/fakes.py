"""What `check_lifecycle` and `check_workflow` both put in place of the real thing."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from random import Random
from unittest.mock import patch

from eyeball_core.services.runtime import ids


def repeatable_ids(seed: float) -> AbstractContextManager[object]:
    """A back-off takes its jitter from the execution's id, so an example needs the same ids."""
    random = Random(seed)
    tokens = iter(lambda: random.randbytes(16).hex(), None)
    return patch.multiple(ids, _pool=tokens, _last=(0, 0))


class FakeWebhookSender:
    """Reports every webhook as delivered, and sends none."""

    def check(self, url: str) -> str:
        return url

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> int:
        return 200

"""A request's keys as digests, and its fingerprints, which tell a repeat from another request.

The key salts each fingerprint, so that nobody can test guesses at an erased input.
"""

import re
from collections.abc import Mapping, Sequence
from hashlib import sha256

from msgspec.json import Encoder

from eyeball_core.domain import names
from eyeball_core.domain.execution import CATALOG_VERSION
from eyeball_core.services.codec.wire import dumps
from eyeball_ports.executions import KeyClaim
from eyeball_ports.record import Record

canonical = Encoder(order="sorted").encode
SYNC, ASYNC, UNSTATED = b'"sync"', b'"async"', b'"default"'
"""Modes, as variants of a caller's key."""
SUCCESSOR, TOOLS_OWN = "successor", "tool"
"""A stored key that is not a caller's has one of these before its fingerprints."""
_CATALOG_MAJOR = CATALOG_VERSION.partition(".")[0]
# A pattern that starts with a literal is searched for many times faster.
_FILE_REFERENCE = re.compile(rb'file_(?<="fileId":"file_)[\w-]+(?=")')


class Key(Record, frozen=True):
    """Two requests are the same if they have a variant and a form of the input in common."""

    scope: bytes
    variants: tuple[bytes, ...]
    """JSON for what must match besides the input: the mode, or the user and the connection."""
    inputs: tuple[bytes, ...]
    """As sent, with defaults filled in, and with staged files named by their content."""
    retry_failed: bool
    earlier_variants: tuple[bytes, ...] = ()
    """What the same request would have had under another version of the tool."""
    is_the_tools: bool = False

    @property
    def digest(self) -> str:
        return digest_of(self.scope)

    def claim(self, replaces: str | None = None) -> KeyClaim:
        fingerprints = " ".join(self._fingerprints(self.variants))
        if self.is_the_tools:
            fingerprints = f"{TOOLS_OWN} {fingerprints}"
        return KeyClaim(digest_of(self.scope), fingerprints, replaces)

    def matches(self, fingerprints: str) -> bool:
        ours = self._fingerprints(self.variants + self.earlier_variants)
        return not set(ours).isdisjoint(fingerprints.split())

    def file_ids(self) -> set[str]:
        return {found.decode() for found in _FILE_REFERENCE.findall(self.inputs[0])}

    def with_files(self, identities: Mapping[str, str]) -> "Key":
        def identity(found: re.Match[bytes]) -> bytes:
            return identities.get(file_id := found[0].decode(), file_id).encode()

        by_content = tuple(_FILE_REFERENCE.sub(identity, each) for each in self.inputs)
        return self.replace(inputs=self.inputs + by_content)

    def _fingerprints(self, variants: tuple[bytes, ...]) -> list[str]:
        return [
            digest_of(b"%b[%b,%b]" % (self.scope, variant, input))
            for variant in variants
            for input in self.inputs
        ]


def caller_scope(
    project: str, tool: str, user_id: str, connection_id: str | None, key: object
) -> bytes:
    return dumps((project, tool, user_id, connection_id, _CATALOG_MAJOR, names.checked_key(key)))


def tool_scope(project: str, tool: str, key: str) -> bytes:
    return dumps((project, tool, key))


def successor_claim(execution_id: str, its_keys: Sequence[KeyClaim] = ()) -> KeyClaim:
    """Whoever takes over from an execution claims this too, so that only one can.

    It keeps that execution's fingerprints, in case its request has to be recognised again.
    """
    kept = [each.fingerprints for each in its_keys if not each.fingerprints.startswith(SUCCESSOR)]
    return KeyClaim(digest_of(dumps((SUCCESSOR, execution_id))), " ".join((SUCCESSOR, *kept)))


def digest_of(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]

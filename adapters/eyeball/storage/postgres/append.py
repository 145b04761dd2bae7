"""A batch of appends as the rows that the function `eyeball.append_batch` takes."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec.json
from msgspec import Struct

from eyeball.storage.sql.database import as_json
from eyeball_ports.executions import Append

_ARRAY_HEADER = struct.Struct("!5i")
"""Dimensions, whether it may hold nulls, the items' type, their number, and the first index."""
_TEXT_OID = 25
_NULL = (-1).to_bytes(4, signed=True)


class _Row(Struct, gc=False):
    """A Struct is built and encoded several times faster than a dict."""

    id: int
    stream: str


class _Append(_Row):
    version: int
    events: int
    at: int
    """Where its texts begin: its entry for `unsealed`, then each event's body and payload."""


class _Changed(_Row, omit_defaults=True):
    status: str
    version: int
    error_code: str | None = None
    unknown: bool = False
    awaiting: bool = False


class _Opened(_Changed):
    project: str = ""
    tool: str = ""
    user_id: str | None = None


class _Label(_Row):
    name: str
    value: str


class _Key(_Row):
    version: int
    digest: str
    fingerprints: str
    replaces: str | None


class _Job(_Row, omit_defaults=True):
    project: str
    tool: str
    due_at: int | None
    deadline: int
    owner: str | None = None
    lease_until: int | None = None
    busy_until: int | None = None
    weight: int = 0
    deferred: bool = False
    blocked_by: str = ""


class _Notice(_Row):
    project: str
    topic: str
    version: int
    at: int


class _FollowUp(_Row):
    kind: str
    due_at: int


class Encoded(NamedTuple):
    rows: bytes
    """JSON, which Postgres is slow to parse. So the long texts travel beside it."""
    texts: list[str | None]

    @property
    def size(self) -> int:
        return len(self.rows) + sum(map(len, filter(None, self.texts)))


def without_rival_keys(batch: Sequence[Append]) -> Iterator[Sequence[Append]]:
    """The batch in as few runs as it takes for no key to be claimed twice in one."""
    start, seen = 0, set[str]()
    for index, append in enumerate(batch):
        if digests := [key.digest for key in append.keys]:
            if not seen.isdisjoint(digests):
                yield batch[start:index]
                start, seen = index, set()
            seen.update(digests)
    yield batch[start:]


def encode(batch: Sequence[Append]) -> Encoded:
    tables: defaultdict[str, list[_Row]] = defaultdict(list)
    texts: list[str | None] = []
    notices = []
    for append in batch:
        id, row, first = append.append_id, append.projection, append.events[0].version
        stream = row.execution_id
        tables["appends"].append(_Append(id, stream, first, len(append.events), len(texts) + 1))
        to_seal = [(stream, event.version, event.body) for event in append.events]
        texts.append(as_json(to_seal)[1:-1])
        for event in append.events:
            texts += event.body, event.payload
        state = row.status, row.version, row.error_code, row.outcome_unknown, row.awaiting_approval
        if first > 1:
            tables["changed"].append(_Changed(id, stream, *state))
        else:
            tables["opened"].append(_Opened(id, stream, *state, row.project, row.tool, row.user_id))
            for name, value in row.labels.items():
                tables["labels"].append(_Label(id, stream, name, value))
        for key in append.keys:
            tables["keys"].append(
                _Key(id, stream, first, key.digest, key.fingerprints, key.replaces)
            )
        if job := append.job:
            times = job.due_at, job.deadline, job.owner, job.lease_until, job.busy_until
            tables["jobs"].append(
                _Job(
                    id,
                    stream,
                    job.project,
                    job.tool,
                    *times,
                    job.weight,
                    job.deferred,
                    " ".join(job.blocked_by),
                )
            )
        if append.ends_job:
            tables["ended"].append(_Row(id, stream))
        for notice in append.notices:
            notices.append(
                _Notice(id, stream, row.project, notice.topic, notice.version, notice.at)
            )
        for task in append.follow_ups:
            tables["follow_ups"].append(_FollowUp(id, stream, task.kind, task.due_at))
    # Last, and as text, since only a database that has webhooks needs to parse them.
    texts.append(as_json(notices) if notices else None)
    return Encoded(msgspec.json.encode(tables), texts)


def text_array(texts: Sequence[str | None]) -> bytes:
    """Postgres' binary form of a text[]. psycopg's own dumper takes several times as long."""
    parts = [_ARRAY_HEADER.pack(1, True, _TEXT_OID, len(texts), 1)]
    for text in texts:
        if text is None:
            parts.append(_NULL)
        else:
            encoded = text.encode()
            parts += len(encoded).to_bytes(4), encoded
    return b"".join(parts)


def decode(answer: bytes) -> list[int]:
    """The ids that do not stand, from the function's array, which is written {1,2}."""
    return msgspec.json.decode(b"[%s]" % answer[1:-1], type=list[int])

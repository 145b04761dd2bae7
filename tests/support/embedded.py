"""For tests of an embedded Eyeball: a clock to move, and its HTTP API without a socket."""

import json
from datetime import UTC, datetime, timedelta

from eyeball.web.api import HttpApi
from eyeball_ports.web import Request


class MovableClock:
    def __init__(self):
        self._now = datetime.now(UTC).replace(microsecond=0)

    def now(self):
        return self._now

    def advance(self, **interval):
        self._now += timedelta(**interval)


def http(eyeball, keys):
    """`await call(key, "GET /v1/tools")` gives the status and the JSON of an answer."""
    api = HttpApi(eyeball, keys)

    async def call(key, line, body=None, headers=()):
        method, target = line.split()
        path, _, query = target.partition("?")
        fields = {"authorization": f"Bearer {key}", **dict(headers)}
        data = b"" if body is None else json.dumps(body).encode()
        response = await api.handle(Request(method, path, query, fields, data))
        return response.status, json.loads(response.body)

    return call

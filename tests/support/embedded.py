"""The HTTP API of an embedded Eyeball, without a socket."""

import json

from eyeball.web.api import HttpApi
from eyeball_ports.web import Request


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

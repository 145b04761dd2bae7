"""Each feature through each interface, one call at a time: median milliseconds."""

import asyncio
import json
import os
import subprocess
import sys
from base64 import b64encode
from functools import partial
from http.client import HTTPConnection
from inspect import isawaitable

from harness import HERE, KEY, STORES, TOOLS, empty, fresh, median_ms, report, serving

from eyeball import AsyncEyeball, Eyeball
from eyeball.client import Client

SIZES = {"1kB": 1000, "100kB": 100_000, "1MB": 1_000_000}


def value(size):
    """Half of it is one text, and half small objects, which cost far more for each byte."""
    return {"text": "é" * (size // 4), "rows": [{"id": 12345, "ok": "yes"}] * (size // 48)}


class Library:
    def __init__(self, eyeball):
        self.eyeball = eyeball

    def execute(self, tool, input, key, mode="sync"):
        return self.eyeball.tools.execute(tool, input, user_id="u", idempotency_key=key, mode=mode)

    def list(self):
        return self.eyeball.executions.list()

    def upload(self, content):
        return self.eyeball.files.upload(name="a.bin", content=content)

    def about(self, id, action):
        return getattr(self.eyeball.executions, action)(id)


class Http:
    def __init__(self, url):
        self.connection = HTTPConnection(url.removeprefix("http://"))

    def send(self, method, path, body=None, **headers):
        data = body and json.dumps(body).encode()
        self.connection.request(
            method, f"/v1/{path}", data, headers | {"Authorization": f"Bearer {KEY}"}
        )
        response = self.connection.getresponse()
        assert response.status < 300
        return json.load(response)

    def execute(self, tool, input, key, mode="sync"):
        body = {"tool": tool, "userId": "u", "input": input, "mode": mode}
        return self.send("POST", "execute", body, **{"Idempotency-Key": key})

    def list(self):
        return self.send("GET", "executions")

    def upload(self, content):
        return self.send("POST", "files", {"name": "a.bin", "content": b64encode(content).decode()})

    def about(self, id, action):
        method, tail = {"cancel": ("POST", "/cancel"), "history": ("GET", "/events")}.get(
            action, ("GET", "")
        )
        return self.send(method, f"executions/{id}{tail}")


class Cli:
    def __init__(self, database):
        self.environ = os.environ | {"EYEBALL_DATABASE_URL": database}

    def run(self, *arguments, given=None):
        command = ["eyeball", *arguments, "--json"]
        return subprocess.check_output(command, input=given, cwd=HERE, env=self.environ)

    def execute(self, tool, input, key):
        options = ["--tools", "harness", "--user", "u", "--key", key, "-"]
        return self.run("tools", "run", tool, *options, given=json.dumps(input).encode())

    def list(self):
        return self.run("executions", "list")

    def about(self, id, action):
        return self.run("executions", "cancel" if action == "cancel" else "show", id)


async def measure(interface, setup, repeats):
    """`setup` starts the calls that are then read and cancelled."""

    async def started(*arguments):
        answer = await result if isawaitable(result := setup.execute(*arguments)) else result
        return answer["executionId"] if isinstance(answer, dict) else answer.execution_id

    keys, small = [fresh() for _ in range(repeats)], {"value": "small"}
    execute = partial(interface.execute, "bench.echo", small)
    figures = {"execute": await median_ms(execute, keys)}
    figures["replay"] = await median_ms(execute, keys[:1] * repeats)
    done = [await started("bench.echo", small, fresh()) for _ in range(max(20, repeats))][:repeats]
    for action in ("get", "history"):
        figures[action] = await median_ms(partial(interface.about, action=action), done)
    figures["list"] = await median_ms(lambda _: interface.list(), keys)
    hung = [await started("bench.hang", {}, key, "async") for key in keys]
    figures["cancel"] = await median_ms(partial(interface.about, action="cancel"), hung)
    for name, size in SIZES.items():
        execute = partial(interface.execute, "bench.echo", {"value": value(size)})
        figures[f"echo_{name}"] = await median_ms(execute, [fresh() for _ in keys[:20]])
    if hasattr(interface, "upload"):
        for name, size in (("1kB", 1000), ("1MB", 10**6)):
            figures[f"upload_{name}"] = await median_ms(interface.upload, [os.urandom(size)] * 20)
    return figures


async def main():
    for store in STORES:

        async def timed(name, interface, setup=None, repeats=200, store=store):
            figures = await measure(interface, setup or interface, repeats)
            report("interfaces", store=store, interface=name, **figures)

        with empty(store) as database:
            async with AsyncEyeball(database, tools=TOOLS) as eyeball:
                await timed("asyncio", Library(eyeball))
            with Eyeball(database, tools=TOOLS) as eyeball:
                await timed("blocking", Library(eyeball))
            with serving(database) as (url, _), Client(url, KEY) as client:
                await timed("http", Http(url))
                await timed("client", Library(client))
                await timed("cli", Cli(database), Library(client), repeats=3)
    for name, command in {
        "python": [sys.executable, "-c", "pass"],
        "import": [sys.executable, "-c", "from eyeball import Eyeball, tool"],
        "help": ["eyeball", "--help"],
    }.items():
        report("start", command=name, ms=await median_ms(subprocess.check_output, [command] * 11))


if __name__ == "__main__":
    asyncio.run(main())

"""The work of durable_call.py on Restate: `restate_call.py PATH_TO_RESTATE_SERVER`.

The server is in the npm package @restatedev/restate-server. It starts on loopback, in a new
folder, with its default durability and no telemetry. It still looks for a newer release, so run
it under `unshare -n` to keep it offline. The handler has no step and is called with an
idempotency key, which is the least that Restate can write. Prints one JSON line.

By default the callers are asyncio tasks in the handler's process. With --wrk they are wrk, as
Eyeball's are in http_execute.py, which leaves Restate more of the machine.
"""

import argparse
import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import aiohttp
import hypercorn.asyncio
import restate
import uvloop
from durable_call import OUTPUT
from harness import MAIL, fresh, rate
from http_execute import Post, free_port, wrk
from slow import FSYNC_DELAY_US

WARM_UP_SECONDS = 2
SEND = Post("/bench/send", MAIL, OUTPUT["messageId"])
service = restate.Service("bench")


@service.handler()
async def send(_, message: dict) -> dict:
    return OUTPUT


@asynccontextmanager
async def handler():
    address, stop = f"127.0.0.1:{free_port()}", asyncio.Event()
    config = hypercorn.Config.from_mapping(
        bind=[address], errorlog=None, keep_alive_max_requests=2**31
    )
    app = restate.app([service])
    serving = asyncio.create_task(hypercorn.asyncio.serve(app, config, shutdown_trigger=stop.wait))
    yield f"http://{address}"
    stop.set()
    await serving


@contextmanager
def server(binary, slow_fsync):
    """Yields the ports for calls and for administration."""
    ingress, admin = free_port(), free_port()
    environ = os.environ | {
        "RESTATE_DISABLE_TELEMETRY": "true",
        "RESTATE_INGRESS__BIND_ADDRESS": f"127.0.0.1:{ingress}",
        "RESTATE_ADMIN__BIND_ADDRESS": f"127.0.0.1:{admin}",
    }
    command = [binary, "--bind-ip=127.0.0.1", f"--bind-port={free_port()}"]
    command += ["--advertised-host=127.0.0.1"]
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "fsyncs")
        process = subprocess.Popen(
            [*with_slow_fsync(trace), *command] if slow_fsync else command,
            cwd=folder,
            env=environ,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            yield ingress, admin
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if slow_fsync and "DELAYED" not in trace.read_text():
            sys.exit("None of Restate's fsyncs was delayed.")


def with_slow_fsync(trace):
    """The server is linked statically, so LD_PRELOAD cannot reach it. strace stops only fsyncs."""
    calls = "fsync,fdatasync"
    delay = f"--inject={calls}:delay_exit={FSYNC_DELAY_US}"
    return ["strace", "-f", "--seccomp-bpf", f"--output={trace}", f"--trace={calls}", delay]


async def once_up(attempt):
    for _ in range(300):
        with suppress(aiohttp.ClientError):
            return await attempt()
        await asyncio.sleep(0.2)
    return await attempt()


async def calls_per_second(options):
    async def post(port, path, body, **headers):
        async with http.post(f"http://127.0.0.1:{port}{path}", json=body, headers=headers) as reply:
            return await reply.json()

    async def call():
        assert await post(ingress, SEND.path, MAIL, **{"idempotency-key": fresh()}) == OUTPUT

    async def measure(seconds):
        if not options.wrk:
            return await rate(call, seconds, options.callers)
        run = await wrk(SEND, ingress, options.callers, seconds)
        assert not run["bad"], run
        return run["good"] / run["us"] * 1e6

    async with handler() as uri, aiohttp.ClientSession(raise_for_status=True) as http:
        with server(options.binary.absolute(), options.slow_fsync) as (ingress, admin):
            await once_up(lambda: post(admin, "/deployments", {"uri": uri}))
            await once_up(call)
            await measure(WARM_UP_SECONDS)
            return await measure(options.seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary", type=Path)
    parser.add_argument("--callers", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--wrk", action="store_true")
    parser.add_argument("--slow-fsync", action="store_true", help="needs strace")
    print(json.dumps({"calls_per_s": uvloop.run(calls_per_second(parser.parse_args()))}))

"""Behaviour under load: `load.py [SCENARIO ...]`. All but `soak` run by default."""

import asyncio
import json
import multiprocessing
import os
import sys
import time
from base64 import b64encode
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from urllib.request import Request, urlopen

from harness import KEY, MAIL, STORES, TOOLS, empty, fresh, memory_mb, rate, report, script, serving
from http_execute import Gmail, free_port

from eyeball import AsyncEyeball


def _stand_in(port, delay, ready):
    class Slow(Gmail):
        def data_received(self, data):
            asyncio.get_running_loop().call_later(delay, super().data_received, data)

    async def serve():
        loop = asyncio.get_running_loop()
        await loop.create_server(Slow if delay else Gmail, "127.0.0.1", port, backlog=8192)
        ready.set()
        await asyncio.Future()

    asyncio.run(serve())


@contextmanager
def stand_in(delay=0):
    """Answers every request with 200, from another process."""
    context, port = multiprocessing.get_context("spawn"), free_port()
    process = context.Process(target=_stand_in, args=(port, delay, ready := context.Event()))
    process.start()
    try:
        ready.wait()
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()


def send(eyeball, tool="bench.send", **options):
    return eyeball.tools.execute(tool, MAIL, user_id="u", **{"idempotency_key": fresh()} | options)


async def in_flight(url):
    """5,000 Gmail sends at once, for 15 s, to a provider that takes 1 s."""
    with stand_in(delay=1) as gmail:
        environ = {"EYEBALL_CREDENTIALS": "env", "EYEBALL_USER_ID": "u"}
        environ |= {"EYEBALL_CRED_GMAIL_ACCESS_TOKEN": "t", "EYEBALL_GMAIL_BASE_URL": gmail}
        async with AsyncEyeball(url, environ=environ) as eyeball:
            failures = []

            async def call():
                if error := (await send(eyeball, "gmail.send_email")).error:
                    failures.append(error)

            per_second = await rate(call, 15, callers=5000)
    return {"calls_per_s": per_second, "failed": len(failures), "peak_mb": memory_mb("VmHWM")}


async def webhooks(url):
    """A burst of 10,000 executions, all for one endpoint."""
    with stand_in() as receiver:
        async with AsyncEyeball(url, tools=TOOLS, webhook_allow=["127.0.0.1"]) as eyeball:
            endpoint = (await eyeball.webhooks.create(receiver)).endpoint_id
            start = time.perf_counter()
            for _ in range(100):
                await asyncio.gather(*(send(eyeball) for _ in range(100)))
            burst = time.perf_counter() - start
            newest = None
            while not newest or newest.status != "succeeded":  # They are delivered in order.
                await asyncio.sleep(0.05)
                [newest] = (await eyeball.webhooks.deliveries(endpoint, limit=1)).deliveries
            return {"burst_s": burst, "delivered_s": time.perf_counter() - start}


async def idle(url):
    with serving(url) as (_, server):

        def cpu_seconds():
            with open(f"/proc/{server.pid}/stat") as stat:
                return sum(map(int, stat.read().split()[13:15])) / os.sysconf("SC_CLK_TCK")

        before = cpu_seconds()
        await asyncio.sleep(15)
        return {"percent_of_a_core": (cpu_seconds() - before) / 15 * 100}


async def upload(url):
    """25 MiB over HTTP, while another caller keeps listing."""
    size, headers = 25 * 2**20, {"Authorization": f"Bearer {KEY}"}
    body = json.dumps({"name": "a.bin", "content": b64encode(os.urandom(size)).decode()}).encode()
    with serving(url) as (base, server), ThreadPoolExecutor() as pool:

        def timed(path, data=None):
            start = time.perf_counter()
            urlopen(Request(f"{base}/v1/{path}", data, headers)).read()
            return time.perf_counter() - start

        timed("executions")
        before, waits = memory_mb("VmRSS", server.pid), []
        staging = pool.submit(timed, "files", body)
        while not staging.done():
            waits.append(timed("executions"))
        growth = (memory_mb("VmHWM", server.pid) - before) * 1e6 / size
    others = {"others_answered": len(waits), "longest_wait_ms": max(waits) * 1000}
    return {"seconds": staging.result(), "peak_growth_x": growth, **others}


def _one_process(url):
    return script("durable_call.py", "eyeball-async", url, "--seconds", 6)["calls_per_s"]


async def processes(url):
    """Calls a second in all, with 64 callers in each process."""
    with ThreadPoolExecutor(4) as pool:
        return {f"with_{n}": sum(pool.map(_one_process, [url] * n)) for n in (1, 2, 4)}


async def soak(url):
    """Ten minutes of sync and async calls, replays, cancels and reads."""
    async with AsyncEyeball(url, tools=TOOLS) as eyeball:

        async def mix():
            done = await send(eyeball, idempotency_key=(key := fresh()))
            await send(eyeball, idempotency_key=key)
            await eyeball.executions.wait((await send(eyeball, mode="async")).execution_id)
            hung = await eyeball.tools.execute("bench.hang", {}, user_id="u", mode="async")
            await eyeball.executions.cancel(hung.execution_id)
            await eyeball.executions.history(done.execution_id)

        rounds, samples = 0, []
        for _ in range(10):
            rounds += await rate(mix, 60, callers=16) * 60
            samples.append(round(memory_mb()))
    return {"executions": round(rounds * 3), "mb_each_minute": samples}


SCENARIOS = {each.__name__: each for each in (in_flight, webhooks, idle, upload, processes, soak)}


def _run(name, url):
    import resource

    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    return asyncio.run(SCENARIOS[name](url))


if __name__ == "__main__":
    for name in sys.argv[1:] or list(SCENARIOS)[:-1]:
        for store in STORES:
            spawn = multiprocessing.get_context("spawn")  # so that each peak is its own
            with empty(store) as url, ProcessPoolExecutor(1, spawn) as pool:
                report(name, store=store, **pool.submit(_run, name, url).result())

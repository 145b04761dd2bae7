"""Held work: what future jobs cost an idle worker, how late a due call starts, and bulk cancel."""

import asyncio
import os
import subprocess
import time
from datetime import UTC, datetime, timedelta

from harness import MAIL, STORES, TOOLS, empty, report

from eyeball import AsyncEyeball, tool
from support.auditing import sql

IDLE_SECONDS = 10
# Only the jobs table is polled, so these rows need no executions behind them.
FUTURE_JOBS = """
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000)
    INSERT INTO eyeball.jobs
        (execution_id, project, tool, due_at, deadline, weight, deferred, blocked_by)
    SELECT 'exe_' || n, 'default', 'bench.send@1', 4000000000000 + n, 5000000000000, 0, false, ''
    FROM numbers"""


async def idle(url):
    """The worker's share of a core, and the time of one poll, which includes the database's."""
    async with AsyncEyeball(url, tools=TOOLS) as eyeball:
        await asyncio.sleep(1)
        before = time.process_time()
        await asyncio.sleep(IDLE_SECONDS)
        share = (time.process_time() - before) / IDLE_SECONDS
        with eyeball._wiring as engine:
            start = time.perf_counter()
            for _ in range(200):
                await engine.worker.poll()
                await engine.recovery.sweep()
        return share * 100, (time.perf_counter() - start) / 200 * 1000


async def lateness_ms(url):
    delays = []

    @tool("bench.mark")
    async def mark(due: datetime):
        delays.append((datetime.now(UTC) - due).total_seconds() * 1000)

    async with AsyncEyeball(url, tools=[mark]) as eyeball:
        times = [datetime.now(UTC) + timedelta(seconds=1 + n * 0.037) for n in range(100)]
        await asyncio.gather(
            *(
                eyeball.tools.run("bench.mark", {"due": t.isoformat()}, user_id="u", run_at=t)
                for t in times
            )
        )
    return min(delays), max(delays)


async def pause_cancel_resume(url):
    """With the real commands, beside a worker that is sending."""
    sent = []

    @tool("bench.send")
    async def send(to: list[str], subject: str, body: str):
        sent.append(subject)
        await asyncio.sleep(0.2)

    async def command(line):
        environ = os.environ | {"EYEBALL_DATABASE_URL": url}
        run = await asyncio.create_subprocess_exec(
            "eyeball",
            *line.split(),
            env=environ,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        assert await run.wait() == 0, line

    async with AsyncEyeball(url, tools=[send], worker_concurrency=8) as eyeball:
        await asyncio.gather(
            *(
                eyeball.tools.execute("bench.send", MAIL, user_id="u", mode="async")
                for _ in range(5200)
            )
        )
        start = time.perf_counter()
        await command("pause --tool bench.*")
        started = len(sent)
        await command("executions cancel --tool bench.send --status pending --yes")
        await command("resume --tool bench.*")
        seconds = time.perf_counter() - start
        await asyncio.sleep(2)
        return 5200 - started, seconds, len(sent) - started


async def main(store):
    with empty(store) as url:
        none = await idle(url)
        sql(url, FUTURE_JOBS)
        million = await idle(url)
        report("idle", store=store, percent=none[0], poll_ms=none[1], jobs=0)
        report("idle", store=store, percent=million[0], poll_ms=million[1], jobs=10**6)
        least, most = await lateness_ms(url)
        report("run_at", store=store, least_late_ms=least, most_late_ms=most)
    with empty(store) as url:
        cancelled, seconds, leaked = await pause_cancel_resume(url)
        report("cancel", store=store, jobs=cancelled, seconds=seconds, sent_after_pause=leaked)


if __name__ == "__main__":
    for each in STORES:
        asyncio.run(main(each))

"""Callers that repeat their keys, contradict each other and cancel, and never give up."""

import asyncio
import random

import aiohttp

from chaos.node import PROJECTS

PATIENCE_SECONDS = 180


class Traffic:
    def __init__(self, session, urls, seen, seed):
        self._session = session
        self._urls = urls
        self._seen = seen
        self._seed = seed

    async def request(self, project, method, path, dice=random, key="", **options):
        """The first answer that is not a 503, from whichever process gives one."""
        headers = {"Authorization": f"Bearer {project}", "Idempotency-Key": key}
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                url = dice.choice(self._urls) + path
                try:
                    async with self._session.request(
                        method, url, headers=headers, **options
                    ) as got:
                        if got.status != 503:
                            return got.status, await got.json()
                    self._seen.tally["requests refused with 503"] += 1
                except aiohttp.ClientError:
                    self._seen.tally["requests cut off"] += 1
                await asyncio.sleep(0.1)

    async def story(self, number):
        """All that callers do with one key, which makes exactly one execution."""
        dice = random.Random(f"{self._seed}:{number}")
        project, key = dice.choice(PROJECTS), f"key{number}"
        input = {"key": key, "millis": dice.choice([0, 0, 5, 40]), "declined": dice.random() < 0.05}
        mode = dice.choice(["sync", "async"])
        body = {"tool": "chaos.pay", "userId": "ana", "input": input, "mode": mode}
        bodies = [body] * dice.choice([1, 1, 1, 1, 2, 3])
        if contested := dice.random() < 0.05:
            bodies.append(body | {"input": input | {"millis": 1}})
        cancels, repeats = dice.random() < 0.15, dice.random() < 0.1

        async def post(path, may_conflict, **options):
            status, answer = await self.request(project, "POST", path, dice, key, **options)
            if status in (200, 202):
                self._seen.answers.append((key, answer))
            elif status == 409 and may_conflict:
                self._seen.tally["conflicts"] += 1
            else:
                self._seen.surprises.append((key, path, status, answer))
            return answer.get("executionId")

        async def execute(body):
            return await post("/v1/execute", contested, json=body)

        async def cancel():
            scope = {"tool": "chaos.pay", "userId": "ana", "idempotencyKey": key}
            while cancels and not executing.done():
                _, found = await self.request(project, "POST", "/v1/executions/find", json=scope)
                if id := found.get("executionId"):
                    return await post(f"/v1/executions/{id}/cancel", True)
                await asyncio.sleep(0.02)
            for id in set(filter(None, await executing)) if cancels else ():
                await post(f"/v1/executions/{id}/cancel", True)
            return None

        executing = asyncio.gather(*map(execute, bodies))
        ids, _ = await asyncio.gather(executing, cancel())
        if contested and bool(ids[0]) == bool(ids[-1]):
            self._seen.surprises.append((key, "two inputs for one key, and not one winner"))
        if repeats:
            await execute(body)

    async def listed(self, **filters):
        for project in PROJECTS:
            query = {"limit": 100, **filters}
            while query:
                _, page = await self.request(project, "GET", "/v1/executions", params=query)
                for record in page["executions"]:
                    yield record
                query = query | {"cursor": page["nextCursor"]} if "nextCursor" in page else None

import asyncio

import pytest

from eyeball_core.services.runtime.batcher import MAX_BYTES, MAX_ITEMS, Batcher

pytestmark = pytest.mark.anyio


@pytest.fixture
def batches():
    return []


@pytest.fixture(params=[1, 2])
def batcher(batches, request):
    async def invert(numbers):
        batches.append(numbers)
        await asyncio.sleep(0)
        return [1 / number for number in numbers]

    return Batcher(invert, lanes=request.param)


async def test_callers_share_batches_that_are_capped_by_count(batcher, batches):
    numbers = range(1, 1001)
    assert await asyncio.gather(*map(batcher.submit, numbers)) == [1 / n for n in numbers]
    assert len(batches) < 15
    assert max(map(len, batches)) == MAX_ITEMS


async def test_batches_are_capped_by_bytes(batcher, batches):
    await asyncio.gather(*(batcher.submit(n, MAX_BYTES // 2) for n in (1, 2, 3)))
    assert batches == [[1, 2], [3]]


async def test_one_bad_item_fails_alone(batcher):
    one, bad, half = await asyncio.gather(*map(batcher.submit, (1, 0, 2)), return_exceptions=True)
    assert (one, type(bad), half) == (1, ZeroDivisionError, 0.5)


async def test_a_caller_that_stops_waiting_disturbs_nobody(batcher, batches):
    batcher.submit(1).cancel()
    assert await batcher.submit(2) == 0.5
    assert batches == [[1, 2]]


async def test_a_hosts_task_factory_does_not_start_our_tasks(batcher, batches):
    """An eager one would send each item alone."""
    loop = asyncio.get_running_loop()
    usual = loop.get_task_factory()
    loop.set_task_factory(lambda *_, **__: pytest.fail("The factory was used."))
    try:
        answers = [batcher.submit(1), batcher.submit(2)]
    finally:
        loop.set_task_factory(usual)
    assert await asyncio.gather(*answers) == [1, 0.5]
    assert batches == [[1, 2]]

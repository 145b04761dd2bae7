"""The topics beside the outcomes: a call that awaits approval, and a doubt that is resolved."""

import pytest

from eyeball import tool, verify_webhook
from eyeball_core.services.codec.wire import to_wire
from support.waiting import soon

pytestmark = pytest.mark.anyio

URL = "https://hooks.invalid/a"
APPROVAL, RESOLVED = "execution.approval_requested", "execution.resolved"
EVERYTHING = ["execution.completed", APPROVAL, RESOLVED]


@pytest.fixture
def strict_cafe(database, open_cafe):
    return open_cafe(database, require_approval=["cafe.*"], worker=True)


async def approve_lose_and_resolve(cafe):
    executions = cafe.eyeball.executions
    held = await cafe.order("lost")
    await executions.approve(held.execution_id, by="olga")
    await executions.wait(held.execution_id, 30)
    await executions.resolve(held.execution_id, happened=True, by="olga")


async def delivered(cafe, endpoint):
    async def is_finished():
        return all(each.status == "succeeded" for each in await cafe.history(endpoint))

    await soon(is_finished)
    return await cafe.history(endpoint)


async def test_each_topic_goes_only_to_endpoints_that_name_it(strict_cafe, postbox):
    subscriptions = {
        "default": ({}, ["execution.failed"]),
        "completed": ({"events": ["execution.completed"]}, ["execution.failed"]),
        "approval": ({"events": [APPROVAL]}, [APPROVAL]),
        "resolved": ({"events": [RESOLVED]}, [RESOLVED]),
        "all": ({"events": EVERYTHING}, [APPROVAL, "execution.failed", RESOLVED]),
    }
    endpoints = {
        name: await strict_cafe.webhooks.create(f"{URL}/{name}", **options)
        for name, (options, _) in subscriptions.items()
    }
    await approve_lose_and_resolve(strict_cafe)
    for name, (_, topics) in subscriptions.items():
        await delivered(strict_cafe, endpoints[name])
        posts = [post for post in postbox.posts if post.url == endpoints[name].url]
        assert [post.event["type"] for post in posts] == topics, name


async def test_the_events_of_one_execution_have_distinct_ids(strict_cafe, postbox, clock):
    endpoint = await strict_cafe.webhooks.create(URL, events=EVERYTHING)
    await approve_lose_and_resolve(strict_cafe)
    history = await delivered(strict_cafe, endpoint)
    ids = [post.event["id"] for post in postbox.posts]
    assert len(set(ids)) == 3
    assert [post.headers["Eyeball-Webhook-Id"] for post in postbox.posts] == ids
    assert [each.event_id for each in history] == ids
    now = clock.now().timestamp()
    assert all(verify_webhook(endpoint.secret, *post[1:], now=now) for post in postbox.posts)


async def test_a_request_for_approval_is_announced_once_and_without_the_input(
    database, open_cafe, postbox
):
    cafe = open_cafe(database, require_approval=["cafe.*"])
    await cafe.webhooks.create(URL, events=[APPROVAL])
    held = await cafe.order("lobster")
    await cafe.deliver()
    await cafe.order("lobster")
    await cafe.eyeball.executions.deny(held.execution_id, by="olga")
    await cafe.deliver()
    (post,) = postbox.posts
    assert post.event["data"] == to_wire(held)
    assert post.event["data"]["approval"] == {"status": "required"}
    assert b"lobster" not in post.body


async def test_a_call_that_needs_no_approval_and_leaves_no_doubt_has_neither_topic(cafe, postbox):
    await cafe.webhooks.create(URL, events=[APPROVAL, RESOLVED])
    await cafe.order("tea")
    await cafe.order("off")
    await cafe.deliver()
    assert postbox.posts == []


async def test_proof_that_overrules_a_person_is_a_second_event(database, open_cafe, postbox, clock):
    @tool("cafe.order")
    async def order(dish: str) -> dict[str, str]:
        raise ConnectionError

    @order.lookup
    async def find(dish: str) -> dict[str, str]:
        return {"dish": dish}

    cafe = open_cafe(database, tools=[order], worker=True)
    await cafe.webhooks.create(URL, events=[RESOLVED])
    lost = await cafe.order("tea")
    for _ in range(2):  # The repeat records nothing, and so announces nothing.
        await cafe.eyeball.executions.resolve(lost.execution_id, happened=False, by="olga")
    await soon(lambda: postbox.posts)
    clock.advance(seconds=5)
    await soon(lambda: len(postbox.posts) == 2)
    verdict, proof = (post.event for post in postbox.posts)
    assert verdict["id"] != proof["id"]
    for event, expected in ((verdict, (False, "person")), (proof, (True, "lookup"))):
        resolution = event["data"]["resolution"]
        assert (resolution["happened"], resolution["source"]) == expected
        assert event["createdAt"] == resolution["at"]


async def test_once_webhooks_are_in_use_an_outcome_waits_for_no_poll(
    database, open_cafe, postbox, monkeypatch
):
    monkeypatch.setattr("eyeball_core.services.engine._POLL_SECONDS", 3600)
    cafe = open_cafe(database, worker=True)
    await cafe.webhooks.create(URL)
    await cafe.order("tea")
    await cafe.deliver()
    await cafe.order("cake")
    await soon(lambda: postbox.dishes(URL) == ["tea", "cake"])

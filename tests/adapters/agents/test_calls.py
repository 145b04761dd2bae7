import asyncio
import json
import subprocess
import sys
import threading
from copy import deepcopy
from datetime import datetime

import pytest
import uvicorn
from anthropic.types import Message, ToolResultBlockParam
from hypothesis import given
from hypothesis import strategies as st
from jsonschema_rs import is_valid
from openai.types.chat import ChatCompletion, ChatCompletionToolMessageParam
from openai.types.responses import Response
from openai.types.responses.response_input_param import FunctionCallOutput
from pydantic import TypeAdapter

from eyeball import EyeballError, tool
from eyeball.agents import AsyncToolbox, Toolbox, call_key, hashed_label
from eyeball.agents.arguments import Repairer
from eyeball.client import Client
from eyeball.web import asgi_app
from support.waiting import eventually, free_port, soon

SEND = "gmail__send_email"
MAIL = {"to": ["ana@example.com"], "subject": "Table", "body": "For four."}
WHERE = {"user_id": "ana", "conversation": "c1", "turn": 1}


def call(arguments=MAIL, name=SEND, id="call_0"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def told(messages):
    return [json.loads(message["content"]) for message in messages]


def chat_completion():
    message = {"role": "assistant", "tool_calls": [call(id="a"), call(id="b", name="nope")]}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    return ChatCompletion(id="1", object="chat.completion", created=1, model="m", choices=[choice])


def response():
    output = [{"type": "reasoning", "id": "r", "summary": []}] + [
        {"type": "function_call", "id": "fc", "call_id": id, **call(name=name)["function"]}
        for id, name in (("a", SEND), ("b", "nope"))
    ]
    rest = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return Response.construct(id="1", object="response", output=output, **rest)


def message(stop_reason="tool_use", second="nope"):
    content = [{"type": "text", "text": "Sending."}] + [
        {"type": "tool_use", "id": id, "name": name, "input": MAIL}
        for id, name in (("a", SEND), ("b", second))
    ]
    rest = {"stop_reason": stop_reason, "usage": {"input_tokens": 1, "output_tokens": 1}}
    return Message(id="1", type="message", role="assistant", model="m", content=content, **rest)


@pytest.fixture
def eyeball(sandbox):
    with sandbox.eyeball() as eyeball:
        yield eyeball


@pytest.fixture
def box(eyeball):
    return Toolbox(eyeball, ["gmail.send_email", "twilio.start_call"], format="openai-chat")


@pytest.mark.parametrize(
    ("format", "reply", "part", "kind", "id", "text"),
    [
        (
            *("openai-chat", chat_completion(), lambda reply: reply.choices[0].message),
            *(ChatCompletionToolMessageParam, "tool_call_id", "content"),
        ),
        (
            "openai-responses",
            response(),
            lambda r: r.output,
            FunctionCallOutput,
            "call_id",
            "output",
        ),
        (
            "anthropic",
            message(),
            lambda r: r.content,
            ToolResultBlockParam,
            "tool_use_id",
            "content",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sdk_objects_and_dicts_give_the_vendors_result_messages(
    sandbox, eyeball, format, reply, part, kind, id, text
):
    box = Toolbox(eyeball, ["gmail.*"], format=format)
    results = box.run(reply, **WHERE)
    replay = box.run(reply.to_dict(), **WHERE)
    assert box.run(part(reply), **WHERE) == replay
    assert sandbox.outbox[0].id in str(replay)
    if format == "anthropic":
        ((role, results),) = [(each["role"], each["content"]) for each in results]
        assert (role, [each["is_error"] for each in results]) == ("user", [False, True])
    assert TypeAdapter(list[kind]).validate_python(results) == results
    assert [each[id] for each in results] == ["a", "b"]
    sent, refused = (json.loads(each[text]) for each in results)
    assert [mail.id for mail in sandbox.outbox] == [sent["messageId"]]
    assert refused["error"]["code"] == "not_supported"


@pytest.mark.parametrize("format", ["openai-chat", "openai-responses", "anthropic"])
def test_a_reply_with_no_calls_gives_no_messages(eyeball, format):
    box = Toolbox(eyeball, ["*"], format=format)
    for reply in ([], None, {"role": "assistant", "content": "Hi", "tool_calls": None}):
        assert box.run(reply, **WHERE) == []


def test_the_hosts_mistakes_are_raised_before_anything_runs(sandbox, box):
    for reply, problem in ((message(), "reply is anthropic"), ("Hi", "not a model's reply")):
        with pytest.raises(TypeError, match=problem):
            box.run(reply, **WHERE)
    for blank in WHERE:
        with pytest.raises(EyeballError, match=f"invalid_input: {blank} must"):
            box.run([call()], **WHERE | {blank: " "})
    assert not sandbox.requests


def test_every_call_gets_one_result_whatever_is_wrong_with_it(sandbox, box):
    calls = [
        (call('{"to": ["ana@exa'), "invalid_input"),
        (call("[1]"), "invalid_input"),
        (call(""), "invalid_input"),
        (call("[" * 100_000), "invalid_input"),
        (call('{"body": "\ud800"}'), "invalid_input"),
        (call(MAIL | {"to": "ana"}), "invalid_input"),
        (call(name="gmail__create_draft"), "not_supported"),  # It exists, but was not offered.
        (call(name=["no", "name"]), "not_supported"),
        ({"id": "x", "type": "custom", "custom": {"name": SEND, "input": ""}}, "not_supported"),
    ]
    *refused, sent = told(box.run([each for each, _ in calls] + [call()], **WHERE))
    assert [each["error"]["code"] for each in refused] == [code for _, code in calls]
    assert not any("instruction" in each for each in refused)
    assert [mail.id for mail in sandbox.outbox] == [sent["messageId"]]
    assert len(sandbox.requests) == 1


def test_no_call_of_a_reply_that_the_token_limit_cut_short_is_run(sandbox, eyeball):
    box = Toolbox(eyeball, ["gmail.*"], format="anthropic")
    (results,) = box.run(message("max_tokens", second=SEND), **WHERE)
    assert [each["is_error"] for each in results["content"]] == [True, True]
    assert not sandbox.outbox


def test_arguments_cut_off_at_their_start_are_not_taken_for_none(sandbox, eyeball):
    cut = call("", name="gmail__list_emails")
    choice = {"finish_reason": "length", "message": {"role": "assistant", "tool_calls": [cut]}}
    item = {"type": "function_call", "call_id": "a", "status": "incomplete", **cut["function"]}
    for format, reply in (("openai-chat", {"choices": [choice]}), ("openai-responses", [item])):
        assert "was not run" in str(Toolbox(eyeball, ["*"], format=format).run(reply, **WHERE))
    assert not sandbox.requests


def test_one_call_id_in_two_conversations_or_turns_sends_each_mail(sandbox, eyeball, box):
    places = [("c1", 1), ("c2", 1), ("c1", 2), ("c1:1", "2"), ("c1", "1:2")]
    for _ in range(2):
        for number, (conversation, turn) in enumerate(places):
            mail = MAIL | {"subject": str(number)}
            box.run([call(mail)], user_id="ana", conversation=conversation, turn=turn)
    assert [mail.subject for mail in sandbox.outbox] == list("01234")
    key = call_key("c2", 1, SEND, MAIL | {"subject": "1"})
    found = eyeball.executions.find(SEND, user_id="ana", idempotency_key=key)
    assert found.labels == {"conversation": hashed_label("c2"), "turn": "1", "call_id": "call_0"}
    assert found.output["messageId"] == sandbox.outbox[1].id


def test_calls_that_share_an_id_or_an_input_within_a_turn_are_each_sent_once(sandbox, box):
    calls = [call(MAIL | {"subject": subject}) for subject in "aba"]
    first, again = (told(box.run(calls, **WHERE)) for _ in range(2))
    assert [each["output"] for each in again] == first
    assert sorted(mail.subject for mail in sandbox.outbox) == ["a", "a", "b"]


def test_a_call_that_the_model_makes_again_under_a_new_id_is_replayed(sandbox, eyeball, box):
    (first,) = told(box.run([call()], **WHERE))
    (again,) = told(box.run([call(dict(reversed(MAIL.items())), id="new")], **WHERE))
    made = eyeball.executions.get(again["executionId"]).created_at
    assert (again["output"], again["replayed"]) == (first, True)
    assert datetime.fromisoformat(again["madeAt"]) == made
    assert len(sandbox.outbox) == 1
    box.run([call()], **WHERE | {"user_id": "ben"})
    assert len(sandbox.outbox) == 2


def test_the_schema_decides_what_a_model_meant_but_the_library_stays_strict(sandbox, eyeball, box):
    slips = {"cc": None, "to": '["ana@example.com"]'}
    box.run([call(MAIL | slips | {"body": '{"table": 4}'})], **WHERE)
    (mail,) = sandbox.outbox
    assert (mail.to, mail.cc, mail.body.strip()) == (("ana@example.com",), (), '{"table": 4}')
    for name, slip in slips.items():
        with pytest.raises(EyeballError, match=f"invalid_input: input.{name}"):
            eyeball.tools.execute(SEND, MAIL | {name: slip}, user_id="ana")


@tool("kit.order")
def order(
    rows: list[dict[str, int]] | None = None,
    limit: int | None = 5,
    size: int = 1,
    note: str | list[str] = "",
    anything: object = None,
): ...


@pytest.mark.parametrize(
    ("given_", "meant"),
    [
        ({"limit": None, "size": None}, {"limit": None}),
        ({"rows": '["{\\"a\\": \\"1\\"}"]', "size": "2"}, {"rows": [{"a": 1}], "size": 2}),
        ({"note": '["a"]', "anything": "{}"}, {"note": '["a"]', "anything": "{}"}),
        ({"rows": [None], "size": "two"}, {"rows": [None], "size": "two"}),
        ({"rows": [{}] * 30_000, "size": None}, {"rows": [{}] * 30_000, "size": None}),
    ],
)
def test_only_what_the_schema_refuses_is_repaired(given_, meant):
    assert Repairer(order.spec.input_schema).repaired(given_) == meant


VALUES = st.recursive(
    st.sampled_from([None, 1, "1", "null", "[]", "x", True]),
    lambda inner: st.lists(inner) | st.dictionaries(st.just("a"), inner) | inner.map(json.dumps),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(list(order.spec.input_schema["properties"])), VALUES))
def test_mending_never_fails_and_never_changes_a_valid_input(arguments):
    repaired = Repairer(order.spec.input_schema).repaired(arguments)
    assert repaired == arguments or not is_valid(deepcopy(order.spec.input_schema), arguments)


def test_a_model_is_told_not_to_retry_only_when_the_outcome_is_unknown(sandbox, box):
    sandbox.fail(503, retry_after=1, times=1)
    (unavailable,) = told(box.run([call(id="a")], **WHERE))
    assert unavailable["error"]["retryable"]
    assert "instruction" not in unavailable
    sandbox.drop()
    (lost,) = told(box.run([call(id="b")], **WHERE | {"turn": 2}))
    assert (lost["error"]["outcomeUnknown"], lost["error"]["retryable"]) == (True, False)
    assert "Do not retry" in lost["instruction"]
    assert len(sandbox.outbox) == 1


@pytest.mark.anyio
async def test_calls_run_at_once_and_one_cancelled_after_dispatch_is_unknown(sandbox):
    async with sandbox.async_eyeball() as eyeball:
        sandbox.hang()
        box = AsyncToolbox(eyeball, ["gmail.*"], format="openai-chat")
        running = asyncio.create_task(box.run([call(id="a"), call(id="b")], **WHERE))
        await sandbox.async_wait_for_requests(2)
        key = call_key("c1", 1, SEND, MAIL)
        first = await soon(
            lambda: eyeball.executions.find(SEND, user_id="ana", idempotency_key=key)
        )
        cancelled = await eyeball.executions.cancel(first.execution_id)
        sandbox.release()
        unknown, sent = told(await running)
        await soon(lambda: len(sandbox.outbox) == 2)
        assert await eyeball.executions.cancel(first.execution_id) == cancelled
    assert unknown["executionId"] == first.execution_id
    assert unknown["error"]["outcomeUnknown"]
    assert "Do not retry" in unknown["instruction"]
    assert "messageId" in sent


def test_a_background_tool_is_waited_for(sandbox):
    slow = tool("kit.slow", background=True)(lambda: "done")
    with sandbox.eyeball(tools=[slow]) as eyeball:
        box = Toolbox(eyeball, ["kit.slow"], format="openai-chat")
        assert told(box.run([call("", name="kit__slow")], **WHERE)) == ["done"]


def test_a_chosen_connection_is_used(box):
    (result,) = told(box.run([call()], **WHERE, connections={"gmail": "conn_other"}))
    assert "no such gmail connection" in result["error"]["message"]


def test_it_works_with_the_remote_client_and_is_honest_once_the_server_is_gone(sandbox, eyeball):
    port = free_port()
    app = asgi_app(eyeball, "ey_test_key_0123456789:default")
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_level="error", lifespan="off"))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    with Client(f"http://127.0.0.1:{port}", "ey_test_key_0123456789", retry_seconds=0) as client:
        try:
            eventually(lambda: server.started)
            box = Toolbox(client, ["gmail.*"], format="openai-chat")
            assert (
                box.definitions() == Toolbox(eyeball, "gmail.*", format="openai-chat").definitions()
            )
            first, again = (told(box.run([call()], **WHERE))[0] for _ in range(2))
            assert again["output"] == first
        finally:
            server.should_exit = True
            thread.join()
        send, read = told(box.run([call(), call({}, name="gmail__list_emails")], **WHERE))
    assert len(sandbox.outbox) == 1
    assert "Do not retry" in send["instruction"]
    assert read["error"]["retryable"]


def test_no_vendors_sdk_is_imported():
    script = (
        "import sys, eyeball.agents; assert not {*sys.modules} & "
        "{'openai', 'anthropic', 'mcp', 'pydantic_ai', 'langchain', 'agents'}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

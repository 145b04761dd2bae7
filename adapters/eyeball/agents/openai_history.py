"""Pieces together the history that an OpenAI Agents model has seen.

A tool is shown the items that its run began with, and the SDK keeps the ids of the calls since.
It does not show their answers, so we remember which of those gave an outcome.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any
from weakref import WeakKeyDictionary

from agents.tool_context import ToolContext
from attrs import evolve

from eyeball.agents.history import UNSEEN, Answer, History, Stamp, Step
from eyeball.agents.keys import Call

_stamps: WeakKeyDictionary[object, Stamp | None] = WeakKeyDictionary()
"""By the SDK's record of a call, which lasts as long as its run. None if it got no outcome."""


def remember_answer(ctx: ToolContext[Any], stamp: Stamp | None) -> None:
    if record := ctx._tool_invocations.get(ctx.tool_call_id):
        _stamps[record] = stamp


def history_of(ctx: ToolContext[Any], call: Call) -> History:
    return [*_before_this_run(ctx, call), *_in_this_run(ctx, call)]


def _before_this_run(ctx: ToolContext[Any], call: Call) -> Iterator[Step]:
    items: list[Any] = ctx.turn_input
    relevant = (i for i in items if i.get("type") in ("function_call", "function_call_output"))
    for kind, group in groupby(relevant, lambda item: item["type"]):
        if kind == "function_call":
            # The call's own name includes its namespace, and an item's does not.
            names = {ctx.tool_name: call.tool}
            yield [Call(i["call_id"], names.get(i["name"], ""), i["arguments"]) for i in group]
        else:
            yield from (Answer(item.get("call_id"), item.get("output")) for item in group)


def _in_this_run(ctx: ToolContext[Any], call: Call) -> Iterator[Step]:
    same_reply = []
    for call_id, record in _earlier_identical_calls(ctx):
        earlier = evolve(call, id=call_id)
        if not record.completed:
            same_reply.append(earlier)
            continue
        yield [earlier]
        if record not in _stamps:  # The run has been resumed since, or the SDK answered for it.
            yield Answer(call_id, UNSEEN)
        elif stamp := _stamps[record]:
            yield Answer(call_id, UNSEEN, stamp)
    yield [*same_reply, call]


def _earlier_identical_calls(ctx: ToolContext[Any]) -> Iterator[tuple[str, Any]]:
    if own := ctx._tool_invocations.get(ctx.tool_call_id):
        for call_id, record in ctx._tool_invocations.items():
            if record is own:
                return
            if record.fingerprint == own.fingerprint:
                yield call_id, record

"""What `once` and each framework integration add to a durable call, which should be under 20%.

An agent's run is a scripted model's two replies around one tool call. These take turns:

    durable call   one `tools.run` with a new key, and no framework
    framework      the agent with a plain tool, and no Eyeball
    by hand        the agent with a tool that calls `tools.run` itself
    empty hook     the same, with a capability or middleware that only passes the call on
    integration    the agent with the plain tool, under the integration

"Added" is the integration less the run by hand, so the framework and the durable call cancel out.
It is the median over the rounds, and the share divides it by the durable call. Pydantic AI and
LangChain charge for any hook, so "own share" takes the integration less the empty hook instead.
The method favours the baseline: that has no labels, and the durable call is timed just after
another, when it is faster than inside an agent.

`once` is compared with a registered tool. The agent is awaited in the mode "async", with an
AsyncEyeball, and in "async, Eyeball". In "sync", `run_sync` or `invoke` runs it with a blocking
tool and an Eyeball.
"""

import argparse
import asyncio
import os
import random
import time
from functools import partial
from inspect import isawaitable
from statistics import median

os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
)

import agents
import pydantic_ai
from agents.testing.model import ScriptedModel, assistant_message, function_call
from harness import STORES, empty, fresh, print_table
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models.test import TestModel
from pydantic_ai.toolsets import WrapperToolset

from eyeball import AsyncEyeball, Eyeball, tool
from eyeball.agents import langchain, openai_agents
from eyeball.agents.pydantic_ai import AtMostOnce

TARGET = 0.2
WARM_UP_ROUNDS = 2
WHO = {"user_id": "u", "conversation": lambda _: fresh()}
agents.set_tracing_disabled(True)


def as_tool(function, *, sync):
    """A tool named `echo` that returns what `function()` gives."""

    def blocking(value: str) -> str:
        return function()

    async def awaited(value: str) -> str:
        result = function()
        return await result if isawaitable(result) else result

    echo = blocking if sync else awaited
    echo.__name__, echo.__doc__ = "echo", "Give the value back."
    return echo


def plain_tool(*, sync):
    return as_tool(lambda: "a", sync=sync)


class EmptyCapability(AbstractCapability):
    def get_wrapper_toolset(self, toolset):
        return WrapperToolset(toolset)

    async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
        return await handler(args)


class EmptyMiddleware(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        return handler(request)

    async def awrap_tool_call(self, request, handler):
        return await handler(request)


def on_pydantic_ai(function, sync, eyeball=None, hooks=()):
    capabilities = [AtMostOnce(eyeball, **WHO)] if eyeball else hooks
    agent = pydantic_ai.Agent(TestModel(), tools=[function], capabilities=capabilities)
    return partial(agent.run_sync if sync else agent.run, "Go.")


def on_langchain(function, sync, eyeball=None, hooks=()):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    def replies():
        while True:
            call = {"id": fresh(), "name": "echo", "args": {"value": "a"}}
            yield AIMessage("", tool_calls=[call])
            yield "Done."

    middleware = [langchain.AtMostOnce(eyeball, **WHO)] if eyeball else hooks
    agent = create_agent(Model(messages=replies()), [function], middleware=middleware)
    return partial(agent.invoke if sync else agent.ainvoke, {"messages": [("user", "Go.")]})


def on_openai_agents(function, sync, eyeball=None):
    tools = [agents.function_tool(function)]
    if eyeball:
        tools = openai_agents.at_most_once(eyeball, tools, **WHO)

    def run():
        call = function_call("echo", {"value": "a"}, call_id=fresh())
        model = ScriptedModel([[call], [assistant_message("Done.")]])
        agent = agents.Agent(name="a", model=model, tools=tools)
        return (agents.Runner.run_sync if sync else agents.Runner.run)(agent, "Go.")

    return run


FRAMEWORKS = {
    "Pydantic AI": (on_pydantic_ai, EmptyCapability),
    "LangChain": (on_langchain, EmptyMiddleware),
    "OpenAI Agents": (on_openai_agents, None),
}


def comparisons(eyeball, sync):
    """For each row of the table, the calls that take turns."""
    who = {"user_id": "u"}

    def durable():
        return eyeball.tools.run("bench.echo", {"value": "a"}, **who, idempotency_key=fresh())

    def once():
        return eyeball.tools.once("own.echo", {"value": "a"}, echo, **who, idempotency_key=fresh())

    plain = plain_tool(sync=sync)
    echo = partial(plain, "a")
    would_stall_the_loop = isinstance(eyeball, Eyeball) and not sync
    by_hand = as_tool(
        partial(asyncio.to_thread, durable) if would_stall_the_loop else durable, sync=sync
    )
    yield "once", {"durable": durable, "by hand": durable, "integration": once}
    for name, (build, empty_hook) in FRAMEWORKS.items():
        calls = {
            "durable": durable,
            "framework": build(plain, sync),
            "by hand": build(by_hand, sync),
            "integration": build(plain, sync, eyeball),
        }
        if empty_hook:
            calls["empty hook"] = build(by_hand, sync, hooks=[empty_hook()])
        yield name, calls


async def timed(call):
    start = time.perf_counter()
    await call()
    return time.perf_counter() - start


def seconds_for(call, loop):
    start = time.perf_counter()
    if isawaitable(result := call()):
        return loop.run_until_complete(timed(lambda: result))
    return time.perf_counter() - start


def take_turns(calls, loop, seconds):
    """Each call's times. Noise slows the calls of one round alike, and their order is random."""
    times = {name: [] for name in calls}
    others = [name for name in calls if name != "durable"]
    for _ in range(WARM_UP_ROUNDS):
        for call in calls.values():
            seconds_for(call, loop)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        seconds_for(calls["durable"], loop)
        for name in ("durable", *random.sample(others, len(others))):
            times[name].append(seconds_for(calls[name], loop))
    return times


def cells_for(times):
    def added_to(baseline):
        return median(a - b for a, b in zip(times["integration"], times[baseline], strict=True))

    def share(added):
        return f"{added / durable:.0%}{' MISSED' if added / durable >= TARGET else ''}"

    durable, added = median(times["durable"]), added_to("by hand")
    return [
        str(len(times["durable"])),
        f"{durable * 1000:.2f}",
        f"{median(times['framework']) * 1000:.2f}" if "framework" in times else "",
        f"{added * 1000:.2f}",
        share(added),
        share(added_to("empty hook") if "empty hook" in times else added),
    ]


def measure(url, seconds, loop):
    for mode, library in (("async", AsyncEyeball), ("async, Eyeball", Eyeball), ("sync", Eyeball)):
        sync = mode == "sync"
        eyeball = library(url, tools=[tool("bench.echo")(plain_tool(sync=sync))])
        try:
            for name, calls in comparisons(eyeball, sync):
                # A round of `once` is short, so it needs less time.
                times = take_turns(calls, loop, seconds / 5 if name == "once" else seconds)
                yield name, mode, cells_for(times)
        finally:
            seconds_for(eyeball.close, loop)


def main(options):
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)  # `run_sync` uses it too.
    rows = []
    for store in options.stores:
        with empty(store) as url:
            for name, mode, cells in measure(url, options.seconds, loop):
                rows.append([name, mode, store, *cells])
    heading = ["", "Mode", "Store", "Rounds", "Durable call, ms", "Framework alone, ms"]
    print_table([*heading, "Added, ms", "Share", "Own share"], sorted(rows, key=lambda r: r[0]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2.2, help="for each framework's row")
    parser.add_argument("--stores", nargs="+", choices=STORES, default=["sqlite"])
    main(parser.parse_args())

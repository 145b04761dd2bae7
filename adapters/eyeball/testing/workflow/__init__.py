"""Checks a user's own workflow against crashes and faults, on the real engine and API.

check       which examples are tried, and how a failure is reported
supervisor  one example: run the workflow, restart it, let recovery finish, check the invariant
faults      what can go wrong, and where
story       what happened, in words
stores      an empty store for each example
world       what outlives the processes of one example
process     the application until it crashes: an Eyeball whose store and tools meet the faults
engine      the real engine, wired to that process
link        the store, as the process reaches it
providers   the tools, as the process reaches them
chores      the engine's background tasks, run only when there is work for them
loop        the process's event loop, which skips idle time and can crash
runner      the blocking API's way onto that loop
threads     the process's threads, of which one runs at a time
machine     the time and the random values that code sees during an example
"""

from eyeball.testing.extra import needs

needs("hypothesis")
needs("time_machine")

from eyeball.testing.workflow.check import check_workflow  # noqa: E402

__all__ = ["check_workflow"]

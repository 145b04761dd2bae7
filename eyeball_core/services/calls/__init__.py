"""How a call is carried out. The rules are in `domain/lifecycle.py`; this package follows them.

    requests     checks a request, and stores nothing; `screening` paces the large ones
    admission    replays a known key (`holders`), or commits Created (`creation`)
    queue        claims the jobs that any process has queued
    attempt      prepare (`clearance`), dispatch, invoke, record
    recovery     renews this process's leases, and takes over the lapsed ones of others
    journal      decides a command and appends its events, as `changes` encodes them
    limits       what a new call spends: a slot, quota and usage; `threads` bounds blocking tools

A sync call goes from `admission` straight to `attempt`, and its caller waits in `waiters`. An async
call does the same if a slot is free, and its caller does not wait. Otherwise `queue` brings it to
`attempt` later, in this process or another. So it does with a call that was held for approval or
for its time, written in a host's transaction (`enqueue`), or deferred after a failed attempt.

Why a call takes effect at most once. Only `attempt` calls a tool, and only after its own Dispatched
was committed. The journal appends at the version that it decided on, and a store refuses a second
event at one version. So when two processes race, one is refused, reads the stream again, and
decides nothing. No lock, lease or clock is part of this argument. A key passes to a new execution
only by a compare-and-swap on a holder that had no effect, in the commit that creates the new one.

What jobs are for. Every open execution has a job, written in the same transaction as its events.
A job says who is working on the execution, or when someone should. It is only a hint: with a wrong
job a call may be late, or be recorded as interrupted, but it is never early or made twice.

After an unknown outcome. The attempt that was given up still reports if it can, `doubts` asks the
tool's look-up, and `review` takes a person's verdict. `retry` starts a successor once it is known
that nothing happened.

Who owns what. The engine owns every task, and a caller only waits. So a caller that times out or
hangs up strands nothing, and only a recorded outcome or a timeout aborts a tool.

When the store fails. A commit whose answer was lost is sent again under the same append id, which
the store recognises. Before a call is accepted, an outage is a refusal. Afterwards the process
holds on to the outcome and keeps trying, and if it dies meanwhile, recovery records the doubt.
"""

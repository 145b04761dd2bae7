"""Appends with the statements on the event loop, and only the commit in a thread.

A thread that runs statements has to win the GIL back from the loop after each one, so the two only
take turns. A commit needs no GIL. While it is written and synced, the loop prepares the next batch.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from eyeball.hosting.threads import NoThread, in_thread_at_once, on_own_loop
from eyeball.storage.sqlite.append import append
from eyeball.storage.sqlite.commit import Transaction
from eyeball.storage.sqlite.handles import Handle
from eyeball_ports.executions import Append

_WORTH_A_THREAD = 8
_MOST_BYTES = 2 * 2**20
"""A larger batch would hold up the loop for too long."""


def suits_the_loop(batch: Sequence[Append]) -> bool:
    return sum(len(each.events[0].payload or "") for each in batch) <= _MOST_BYTES


async def append_from_the_loop(handle: Handle, batch: Sequence[Append]) -> list[bool]:
    """The handle's connection must not wait for locks. Raises StoreUnavailable if it would."""
    # Waking a thread and being woken by it takes about as long as a small commit.
    if len(batch) < _WORTH_A_THREAD and on_own_loop():
        with handle.held(wait=False) as db, Transaction(db):
            return append(db.conn, batch)
    with ExitStack() as stack:
        db = stack.enter_context(handle.held(wait=False))
        stack.callback(db.conn.rollback)  # A signal's handler may raise just after BEGIN.
        stack.enter_context(Transaction(db))
        results = append(db.conn, batch)
        try:
            committing = in_thread_at_once(partial(_commit, stack))
        except NoThread:  # Leaving the block commits.
            return results
    await committing
    return results


def _commit(stack: ExitStack, begun: Callable[[], None]) -> None:
    """Only the thread empties the stack, so an exception before that still ends the transaction."""
    with stack.pop_all():
        begun()

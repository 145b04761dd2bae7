import logging
import time
from datetime import datetime, timedelta
from functools import partial

import click

from eyeball import Eyeball
from eyeball.cli import views
from eyeball.cli.display import say, styled
from eyeball.clock import SystemClock
from eyeball.testing.sandbox import Sandbox
from eyeball_core.domain.execution import Execution
from eyeball_core.domain.timing import FIRST_LOOKUP

_MAIL = {
    "to": ["guest@example.com"],
    "subject": "Your table is booked",
    "body": "See you on Friday at seven.",
}
_LOOKUP_TIMEOUT_SECONDS = 30


class _SkippingClock(SystemClock):
    """Real time, with the waits left out."""

    skipped = timedelta()

    def now(self) -> datetime:
        return super().now() + self.skipped


@click.command()
def demo() -> None:
    """Send, replay, cancel and find a mail in a sandbox. It needs no account and leaves no file."""
    say(styled("Eyeball makes each tool call happen at most once.", "bold"))
    say("This is a sandbox: Gmail is a stand-in on this machine, and nothing is kept.")
    logging.getLogger("eyeball").setLevel(logging.ERROR)  # Hides the warning that step 4 causes.
    clock = _SkippingClock()
    # With no worker slots, a queued mail is certain to be still waiting when it is cancelled.
    with Sandbox() as sandbox, sandbox.eyeball(worker_concurrency=0, clock=clock) as eyeball:
        send = partial(eyeball.tools.execute, "gmail.send_email", _MAIL, user_id="demo_user")

        def step(title: str, execution: Execution) -> None:
            replayed = ", replayed" if execution.replayed else ""
            sent = styled(f"mails sent: {len(sandbox.outbox)}", "dim")
            _heading(title)
            say(f"   {execution.execution_id}  ", views.status(execution), f"{replayed}  ", sent)

        first = send(idempotency_key="booking-42")
        step("1. Send a mail under the key booking-42.", first)

        again = send(idempotency_key="booking-42")
        step("2. Send it again, as an agent that retries would.", again)

        queued = send(idempotency_key="booking-43", mode="async")
        cancelled = eyeball.executions.cancel(queued.execution_id)
        step("3. Queue another under booking-43, then cancel it.", cancelled)

        sandbox.lose_answer()
        lost = send(idempotency_key="booking-44")
        step("4. Send one under booking-44. Gmail takes it, but its answer is lost.", lost)

        clock.skipped += FIRST_LOOKUP
        found = _wait_until_resolved(eyeball, lost)
        step("5. Skip five seconds. Eyeball looks in the sent mail, and finds it there.", found)
        assert found.resolution
        say("   It did go out, as the message ", found.resolution.output["messageId"], ".")

        _heading("6. Read the history of booking-42.")
        _print_history(eyeball, first)
        _heading("7. Read the history of booking-44.")
        _print_history(eyeball, found)

    say("\nNext, try it over HTTP: ", styled("eyeball serve --sandbox", "cyan"))


def _wait_until_resolved(eyeball: Eyeball, execution: Execution) -> Execution:
    give_up_at = time.monotonic() + _LOOKUP_TIMEOUT_SECONDS
    while execution.outcome_unknown:
        if time.monotonic() > give_up_at:
            raise click.ClickException("The look-up did not find the mail.")
        time.sleep(0.02)
        execution = eyeball.executions.get(execution.execution_id)
    return execution


def _print_history(eyeball: Eyeball, execution: Execution) -> None:
    for event in eyeball.executions.history(execution.execution_id):
        at, name = f"{event.at:%H:%M:%S.%f}"[:-3], type(event).__name__
        say(styled(f"   {at}  ", "dim"), f"{name:<16}", views.meaning(event))


def _heading(title: str) -> None:
    say(styled(f"\n{title}", "bold"))

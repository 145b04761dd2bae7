from functools import partial

import click

from eyeball.cli import views
from eyeball.cli.display import say, styled
from eyeball.testing.sandbox import Sandbox
from eyeball_core.domain.execution import Execution

_MAIL = {
    "to": ["guest@example.com"],
    "subject": "Your table is booked",
    "body": "See you on Friday at seven.",
}


@click.command()
def demo() -> None:
    """Send, replay and cancel a mail in a sandbox. It needs no account and leaves no file."""
    say(styled("Eyeball makes each tool call happen at most once.", "bold"))
    say("This is a sandbox: Gmail is a stand-in on this machine, and nothing is kept.")
    # With no worker slots, a queued mail is certain to be still waiting when it is cancelled.
    with Sandbox() as sandbox, sandbox.eyeball(worker_concurrency=0) as eyeball:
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

        _heading("4. Read the history of the first.")
        for event in eyeball.executions.history(first.execution_id):
            at, name = f"{event.at:%H:%M:%S.%f}"[:-3], type(event).__name__
            say(styled(f"   {at}  ", "dim"), f"{name:<16}", views.meaning(event))

    say("\nNext, try it over HTTP: ", styled("eyeball serve --sandbox", "cyan"))


def _heading(title: str) -> None:
    say(styled(f"\n{title}", "bold"))

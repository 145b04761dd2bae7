from collections.abc import Sequence
from datetime import UTC, datetime

import click
from rich.text import Text

from eyeball.api.root import Eyeball
from eyeball.cli.common import (
    app_option,
    change_eyeball,
    project_option,
    read_eyeball,
    usual_options,
    yes_option,
)
from eyeball.cli.display import count, note, print_json, print_table, printable, say, styled
from eyeball.cli.values import time_option
from eyeball.cli.views import age
from eyeball_core.services.access.paging import MAX_LIMIT
from eyeball_core.services.codec.wire import to_wire
from eyeball_core.services.runtime.ids import timestamp
from eyeball_core.services.webhooks.endpoints import EVERY_OUTCOME, TOPICS
from eyeball_core.services.webhooks.records import Delivery, Webhook, WebhookHealth

_COLOURS = {"healthy": "green", "succeeded": "green", "failing": "red", "failed": "red"}

_id_argument = click.argument("endpoint_id", metavar="ID")
_events_option = click.option(
    "--event",
    "events",
    type=click.Choice([EVERY_OUTCOME, *TOPICS]),
    metavar="TYPE",
    multiple=True,
    help=f"May be repeated. One of {', '.join(TOPICS)}, or {EVERY_OUTCOME} for the first three.",
)


@click.group()
def webhooks() -> None:
    """Manage webhook endpoints, see how they are doing, and send events again."""


@webhooks.command("list")
@usual_options
def list_webhooks(app: str | None, project: str | None, as_json: bool) -> None:
    """List the endpoints, newest first, each with its health and its waiting events."""
    with read_eyeball(app, project) as eyeball:
        found = [(each, eyeball.webhooks.health(each.endpoint_id)) for each in _endpoints(eyeball)]
    if as_json:
        records = [to_wire(each) | {"health": to_wire(health)} for each, health in found]
        print_json({"webhooks": records})
    elif not found:
        note("No webhooks found.")
    else:
        rows = [
            (each.endpoint_id, _coloured(health.status), f"{health.backlog:,}", each.url)
            for each, health in found
        ]
        print_table(rows, ("ID", "HEALTH", "WAITING", "URL"))
        for _, health in found:
            _note_failure(health)


@webhooks.command()
@click.argument("url")
@_events_option
@click.option("--inactive", is_flag=True, help="Send it nothing until it is activated.")
@usual_options
def create(
    url: str,
    events: Sequence[str],
    inactive: bool,
    app: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Register an endpoint, and print its signing secret, which is never shown again.

    Without --event, it hears of every execution that ends.
    """
    with change_eyeball(app, project, create=True) as eyeball:
        made = eyeball.webhooks.create(url, events=events or [EVERY_OUTCOME], active=not inactive)
    if as_json:
        print_json(to_wire(made))
    else:
        note(f"Created {made.endpoint_id}. Its signing secret is not shown again.")
        click.echo(made.secret)


@webhooks.command()
@_id_argument
@click.option("--url", help="Waiting events go there at once.")
@_events_option
@click.option("--active/--inactive", default=None, help="Deactivating fails the waiting events.")
@usual_options
def update(
    endpoint_id: str,
    url: str | None,
    events: Sequence[str],
    active: bool | None,
    app: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Change an endpoint. The events that --event names replace those that it had."""
    if url is None and not events and active is None:
        raise click.UsageError("Give --url, --event, --active or --inactive.")
    with change_eyeball(app, project) as eyeball:
        new = eyeball.webhooks.update(endpoint_id, url=url, events=events or None, active=active)
    if as_json:
        print_json(to_wire(new))
    else:
        state = "active" if new.active else "inactive"
        say(f"{endpoint_id} is {state}, for {', '.join(new.events)} at {new.url}")


@webhooks.command()
@_id_argument
@yes_option
@app_option
@project_option
def delete(endpoint_id: str, yes: bool, app: str | None, project: str | None) -> None:
    """Delete an endpoint, with its waiting events and its history."""
    with change_eyeball(app, project) as eyeball:
        if not yes:
            health = eyeball.webhooks.health(endpoint_id)
            waiting = count(health.backlog, "waiting event")
            question = f"Delete the webhook to {health.url}, its history and {waiting}?"
            click.confirm(printable(question), abort=True, err=True)
        eyeball.webhooks.delete(endpoint_id)
    note(f"Deleted {endpoint_id}.")


@webhooks.command()
@_id_argument
@usual_options
def rotate_secret(endpoint_id: str, app: str | None, project: str | None, as_json: bool) -> None:
    """Print a new signing secret. The old one stops at once."""
    with change_eyeball(app, project) as eyeball:
        new = eyeball.webhooks.rotate_secret(endpoint_id)
    if as_json:
        print_json(to_wire(new))
    else:
        note(f"Events for {endpoint_id} are now signed with this secret. It is not shown again.")
        click.echo(new.secret)


@webhooks.command()
@_id_argument
@click.option("--limit", type=click.IntRange(1, MAX_LIMIT), default=20, show_default=True)
@click.option("--cursor", help="Go on where an earlier list ended.")
@usual_options
def deliveries(
    endpoint_id: str,
    limit: int,
    cursor: str | None,
    app: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """List an endpoint's deliveries, newest first."""
    with read_eyeball(app, project) as eyeball:
        page = eyeball.webhooks.deliveries(endpoint_id, limit=limit, cursor=cursor)
    if as_json:
        print_json(to_wire(page))
    elif not page.deliveries:
        note("No deliveries found.")
    else:
        rows = [
            (each.event_id, age(each.created_at), each.event_type, _progress(each))
            for each in page.deliveries
        ]
        print_table(rows, ("EVENT", "AGE", "TYPE", "STATUS"))
        if page.next_cursor:
            note(f"For more, add --cursor {page.next_cursor}")


@webhooks.command()
@_id_argument
@click.argument("event_id", metavar="[EVENT]", required=False)
@time_option("--since", "Every event from this time on, delivered or not.")
@usual_options
def redeliver(
    endpoint_id: str,
    event_id: str | None,
    since: datetime | None,
    app: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Have the waiting events tried at once. With EVENT or --since, send earlier ones again too."""
    if event_id is not None and since:
        raise click.UsageError("Give either EVENT or --since.")
    if event_id is None and since is None:
        since = datetime.now(UTC)
    with change_eyeball(app, project) as eyeball:
        result = eyeball.webhooks.redeliver(endpoint_id, event_id=event_id, since=since)
        backlog = eyeball.webhooks.health(endpoint_id).backlog
    if as_json:
        print_json(to_wire(result))
    else:
        say(f"Queued {count(result.queued, 'event')} again. A worker has {backlog:,} to send.")


def _endpoints(eyeball: Eyeball) -> list[Webhook]:
    page = eyeball.webhooks.list()
    found = list(page.webhooks)
    while page.next_cursor:
        page = eyeball.webhooks.list(cursor=page.next_cursor)
        found += page.webhooks
    return found


def _note_failure(health: WebhookHealth) -> None:
    if health.failing_since:
        failing_for = age(health.failing_since)
        note(f"{health.endpoint_id} has been failing for {failing_for}. {health.last_error}")


def _coloured(status: str) -> Text:
    return styled(status, _COLOURS.get(status, "cyan"))


def _progress(delivery: Delivery) -> Text:
    text = _coloured(delivery.status)
    if delivery.attempts and not (last := delivery.attempts[-1]).acknowledged:
        text += styled(f" after {count(last.attempt, 'attempt')}. {last.failure}", "")
    if delivery.next_retry_at:
        text += styled(f" Next at {timestamp(delivery.next_retry_at)}.", "")
    return text

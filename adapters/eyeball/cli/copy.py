from contextlib import AsyncExitStack

import click

from eyeball.cli.audit.checking import print_verification
from eyeball.cli.common import is_memory_url, run_on_new_loop
from eyeball.cli.display import progress_bar
from eyeball.storage import open_store
from eyeball.storage.copy import copying
from eyeball.storage.read_only import ReadOnlyStore
from eyeball_core.domain.errors import supported
from eyeball_core.services.audit.feed import checkpoint
from eyeball_core.services.audit.results import Verification
from eyeball_core.services.audit.verify import verify


@click.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
def copy(source: str, target: str) -> None:
    """Copy the whole database at the URL FROM into an empty one at TO, and verify the copy.

    Stop everything that uses FROM first: the copy fails if anything is written meanwhile.
    """
    for name, url in (("FROM", source), ("TO", target)):
        if "://" not in url:
            raise click.UsageError(
                f"{name} must be a URL: sqlite:///PATH or postgresql://HOST/NAME."
            )
    if is_memory_url(target):
        raise click.UsageError("TO must be a SQLite file or a Postgres database.")
    result = run_on_new_loop(_copy(source, target))
    click.echo("Copied." if result.ok else "Copied, with faults that the source has too.")
    print_verification(result)


async def _copy(source_url: str, target_url: str) -> Verification:
    async with AsyncExitStack() as stack:
        source, target = open_store(source_url, read_only=True), open_store(target_url)
        for store in (source, target):
            stack.push_async_callback(store.close)
        head = await checkpoint(source.audit)
        with progress_bar("Copying") as progress:
            await stack.enter_async_context(copying(source.database, target.database, progress))
        with progress_bar("Verifying") as progress:
            # Verifying a store that can be written would first seal its newest events.
            read_only = supported(ReadOnlyStore(target).audit, "audit")
            result = await verify(read_only, head, progress)
        if not result.ok and result.findings != (await verify(source.audit, head)).findings:
            raise click.ClickException(
                f"The copy is not true to the source ({result.findings[0]}). Stop everything that "
                "uses the source, delete the unfinished copy, and copy again."
            )
        return result

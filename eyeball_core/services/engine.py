"""Puts the services together over a set of ports, starts their background tasks, and closes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import Context
from datetime import timedelta
from functools import partial

from attrs import frozen

from eyeball_core.domain.consequences import RELEASE_FILES, RELEASE_USAGE, REPORT_USAGE
from eyeball_core.domain.errors import supported
from eyeball_core.domain.stream import Stream
from eyeball_core.services.access.api_keys import ApiKeys
from eyeball_core.services.audit.pruning import Pruner
from eyeball_core.services.audit.sealing import Sealer
from eyeball_core.services.calls.admission import Admission
from eyeball_core.services.calls.attempt import Attempts
from eyeball_core.services.calls.clearance import Clearance
from eyeball_core.services.calls.creation import Creation
from eyeball_core.services.calls.doubts import LOOKUP_CLAIM_MS, LOOKUPS_AT_ONCE, Doubts
from eyeball_core.services.calls.enqueue import Enqueue
from eyeball_core.services.calls.follow_ups import FollowUps
from eyeball_core.services.calls.holders import Holders
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.limits import Limits
from eyeball_core.services.calls.pauses import REFRESH_SECONDS, Pauses
from eyeball_core.services.calls.preparation import Preparation
from eyeball_core.services.calls.queries import Executions
from eyeball_core.services.calls.queue import Worker
from eyeball_core.services.calls.recovery import Recovery
from eyeball_core.services.calls.requeue import Requeue
from eyeball_core.services.calls.retry import Retries
from eyeball_core.services.calls.review import Review
from eyeball_core.services.calls.runs import Runs
from eyeball_core.services.calls.screening import Screening
from eyeball_core.services.calls.threads import Threads
from eyeball_core.services.calls.waiters import Waiters
from eyeball_core.services.calls.warnings import warn_of_note, warn_of_outcome
from eyeball_core.services.catalog import Catalog
from eyeball_core.services.connections.registry import Registry
from eyeball_core.services.connections.sign_in import SignIn
from eyeball_core.services.connections.vault import Vault
from eyeball_core.services.files import Files
from eyeball_core.services.runtime.deadlines import Deadlines
from eyeball_core.services.runtime.logs import log
from eyeball_core.services.runtime.memory import Memory
from eyeball_core.services.runtime.node import Node, Phase
from eyeball_core.services.runtime.settings import Settings
from eyeball_core.services.runtime.tasks import Chores, Tasks
from eyeball_core.services.stats.presence import ANNOUNCE_SECONDS, Presence
from eyeball_core.services.stats.report import Reporter
from eyeball_core.services.webhooks.courier import Courier
from eyeball_core.services.webhooks.endpoints import Endpoints
from eyeball_core.services.webhooks.posting import Poster
from eyeball_ports.clock import Clock
from eyeball_ports.connections import AuthorizationServers, Cipher, Intake, TokenSource
from eyeball_ports.credentials import Credentials
from eyeball_ports.files import FileStore
from eyeball_ports.store import Store, StoreMisconfigured, StoreUnavailable
from eyeball_ports.telemetry import Telemetry
from eyeball_ports.usage import Usage
from eyeball_ports.webhooks import WebhookSender

_WATCH_SECONDS = 0.1
_POLL_SECONDS = 0.25
_SLOW_POLL_SECONDS = 1
_TIDY_SECONDS = 15
_PRUNE_SECONDS = 300
LEAST_DRAIN_SECONDS = 30
_LAST_WRITES_SECONDS = 3


@frozen
class Ports:
    store: Store
    files: FileStore | None
    webhook_sender: WebhookSender
    tokens: TokenSource
    authorization: AuthorizationServers
    intake: Intake
    clock: Clock
    monotonic: Callable[[], float] = time.monotonic
    """Seconds, for tools' timeouts."""
    credentials: Credentials | None = None
    """None means the store's own connections, under `cipher`."""
    credentials_in_memory: bool = False
    cipher: Cipher | None = None
    usage: Usage | None = None
    telemetry: Telemetry | None = None


class Engine:
    """Belongs to one event loop. Any number of engines can share a store, with no leader."""

    def __init__(self, ports: Ports, catalog: Catalog, settings: Settings) -> None:
        store, clock, usage, telemetry = ports.store, ports.clock, ports.usage, ports.telemetry
        self.ports, self.catalog, self.settings = ports, catalog, settings
        self.node = node = Node(clock, settings.lease_ms)
        self.tasks = tasks = Tasks()
        self.journal = journal = Journal(store.executions, node)
        memory = Memory(settings.memory_bytes)
        runs = Runs(memory)
        self._threads = threads = Threads(settings.max_threads)
        self.waiters = waiters = Waiters(journal, store.jobs, runs, node)
        self.files = files = Files(ports.files, clock, settings)
        key_ttl = timedelta(milliseconds=settings.key_ttl_ms) if settings.key_ttl_ms else None
        holders = Holders(journal, files, clock, key_ttl)
        self.executions = executions = Executions(journal, waiters, store.executions, holders)
        self.recovery = Recovery(journal, store.jobs, runs, node)
        self.pauses = pauses = Pauses(store.pauses, node, ports.monotonic)
        self.api_keys = ApiKeys(store.api_keys, clock)

        stored = store.connections
        self._vault = Vault(stored, ports.cipher, ports.tokens, clock) if stored else None
        self.connections = Registry(
            stored, ports.cipher, ports.intake, catalog, clock, uses_vault=not ports.credentials
        )
        self.sign_in = SignIn(stored, self.connections, ports.authorization, clock)
        credentials = ports.credentials or self._vault
        preparation = Preparation(credentials, ports.credentials_in_memory, files, holders, clock)

        handlers = {RELEASE_FILES: files.release}
        if usage:
            handlers |= {REPORT_USAGE: usage.report, RELEASE_USAGE: usage.release}
        self.follow_ups = FollowUps(store.follow_ups, node, handlers, settings.lease_ms)
        doubts = Doubts(catalog, preparation, holders, journal, memory, tasks, node)
        self.lookups = FollowUps(
            store.follow_ups, node, doubts.lookups(), LOOKUP_CLAIM_MS, LOOKUPS_AT_ONCE
        )
        limits = Limits(usage, store, self.follow_ups, settings)
        requeue = Requeue(store.jobs, node)
        self._attempts = attempts = Attempts(
            clearance=Clearance(
                catalog, preparation, holders, limits, pauses, journal, requeue, threads, node
            ),
            pauses=pauses,
            journal=journal,
            waiters=waiters,
            deadlines=Deadlines(ports.monotonic),
            tasks=tasks,
            node=node,
            telemetry=telemetry,
        )
        self.worker = worker = Worker(
            catalog=catalog,
            attempts=attempts,
            pauses=pauses,
            journal=journal,
            waiters=waiters,
            jobs=store.jobs,
            runs=runs,
            memory=memory,
            tasks=tasks,
            node=node,
            settings=settings,
        )
        creation = Creation(catalog, limits, pauses, files, preparation, journal, tasks, node)
        self.admission = Admission(
            screening=Screening(catalog, files, memory, clock),
            holders=holders,
            limits=limits,
            pauses=pauses,
            preparation=preparation,
            creation=creation,
            journal=journal,
            attempts=attempts,
            worker=worker,
            runs=runs,
            memory=memory,
            threads=threads,
            waiters=waiters,
            tasks=tasks,
            node=node,
            telemetry=telemetry,
        )
        self.enqueue = Enqueue(catalog, holders, files, creation, journal, tasks, node, telemetry)
        self.review = Review(executions, journal, files, worker)
        self.retries = Retries(
            catalog, executions, holders, limits, creation, journal, worker, node
        )

        hooks, sender = store.webhooks, ports.webhook_sender
        self._endpoints = Endpoints(hooks, sender, ports.cipher, clock) if hooks else None
        poster = Poster(sender, ports.cipher, journal, clock)
        self.courier = Courier(hooks, poster, tasks, node) if hooks else None
        self.reporter = Reporter(store, pauses, clock)
        takes_jobs = settings.worker and settings.worker_concurrency and not settings.read_only
        self._presence = (
            Presence(store.stats, catalog, node) if store.stats and takes_jobs else None
        )
        self.sealer = Sealer(store.audit, journal, node) if store.audit else None
        self.pruner = Pruner(store.audit, holders, node) if store.audit else None
        self._chores = Chores(node, quiet=not settings.worker)
        self._closing: asyncio.Task[None] | None = None
        journal.on_outcome(self._observe)
        journal.on_note(partial(warn_of_note, node))
        journal.on_note(doubts.notice)

    @property
    def webhooks(self) -> Endpoints:
        return supported(self._endpoints, "webhooks")

    @property
    def healthy(self) -> bool:
        return self.node.running

    def start(self) -> None:
        every, lease_seconds = self._chores.start, self.settings.lease_ms / 1000
        every(_WATCH_SECONDS, self.waiters.poll)
        if self.settings.read_only:
            return
        every(lease_seconds / 5, self.recovery.renew)
        every(lease_seconds / 10, self.recovery.sweep_if_due)
        every(REFRESH_SECONDS, self.pauses.refresh)
        every(_POLL_SECONDS if self.ports.usage else _SLOW_POLL_SECONDS, self.follow_ups.run_due)
        if self.sealer:
            every(_POLL_SECONDS, self.sealer.seal_own_events)
        if self.settings.worker:
            every(_POLL_SECONDS, self.worker.poll)
            every(_SLOW_POLL_SECONDS, self.lookups.run_due)
            every(_TIDY_SECONDS, self.files.drop_expired)
            every(_TIDY_SECONDS, self.pauses.drop_ended)
            if self.sealer:
                every(_TIDY_SECONDS, self.sealer.tidy)
            if self.pruner and self.settings.retention_ms:
                retention = timedelta(milliseconds=self.settings.retention_ms)
                every(_PRUNE_SECONDS, partial(self.pruner.keep_only, retention))
            if self._presence:
                every(ANNOUNCE_SECONDS, self._presence.announce)
            if self.courier:
                every(_POLL_SECONDS, self.courier.poll)
        else:
            every(_POLL_SECONDS, self.worker.retry_awaited)

    def close(self) -> Awaitable[None]:
        """Let running calls end, interrupt those that will not, and leave the rest queued."""
        self.node.advance(Phase.DRAINING)
        self._threads.turn_away_waiting()
        self._closing = self._closing or asyncio.create_task(self._close(), context=Context())
        return self._closing

    async def _close(self) -> None:
        try:
            if self.settings.drain_ms is not None:
                await self.tasks.idle(self.settings.drain_ms / 1000)
            elif not await self.tasks.idle(LEAST_DRAIN_SECONDS):
                while self._attempts.busy:  # Each ends at its own timeout.
                    await self.tasks.idle(_WATCH_SECONDS)
            self.node.advance(Phase.INTERRUPTING)
            self._attempts.interrupt()
            await self.tasks.idle(_LAST_WRITES_SECONDS)
            if self._vault:
                await self._vault.close()
            with suppress(StoreUnavailable, StoreMisconfigured):
                await self._finish_writing()
        finally:
            self.node.advance(Phase.CLOSED)
            # A task that is cancelled before its first step would answer nobody.
            await asyncio.sleep(0)
            self.tasks.cancel()
            self.waiters.close()
            await self._chores.stop()
            if not self.settings.read_only:
                with suppress(StoreUnavailable):
                    await self.ports.store.jobs.retire(self.node.owner)

    async def _finish_writing(self) -> None:
        """Or a short script's usage and webhooks would have to wait for its next run."""
        if not self.settings.read_only:
            if self._presence:
                await self._presence.withdraw()
            await self.follow_ups.run_due()
            if self.sealer:
                await self.sealer.seal_own_events()
            if self.courier and self.settings.worker:
                await self.courier.flush(_LAST_WRITES_SECONDS)

    def _observe(self, stream: Stream) -> None:
        done = stream.state
        if done.error:
            warn_of_outcome(self.node, stream)
        if self.courier and self.settings.worker:
            self.courier.notice()
        if telemetry := self.ports.telemetry:
            code = done.error.code if done.error else None
            telemetry.finished(done.tool, done.status, code, done.latency_ms or 0)
        if log.isEnabledFor(logging.DEBUG):
            extra = {"execution_id": done.execution_id}
            log.debug("%s %s %s", done.execution_id, done.tool, done.status, extra=extra)

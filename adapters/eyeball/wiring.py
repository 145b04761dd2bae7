"""The composition root: chooses an adapter for each port, and builds an engine on first use."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from inspect import isawaitable
from types import TracebackType
from typing import NamedTuple, Unpack

from eyeball import config
from eyeball.clock import HostClock, SystemClock
from eyeball.credentials import credentials_from
from eyeball.credentials.cipher import AesCipher
from eyeball.credentials.environment import EnvironmentCredentials
from eyeball.credentials.intake import checked_secrets
from eyeball.credentials.oauth import OAuthTokens
from eyeball.credentials.sign_in import OAuthServers
from eyeball.hosting.collector import collector
from eyeball.hosting.forks import abandon
from eyeball.net.webhook_sender import GuardedSender
from eyeball.storage import open_store
from eyeball.storage.read_only import ReadOnlyStore
from eyeball.telemetry import Guarded, OpenTelemetry
from eyeball_core.domain.errors import ConfigurationError, ErrorCode, EyeballError
from eyeball_core.domain.events import CallerKind
from eyeball_core.domain.execution import Execution
from eyeball_core.domain.stream import Stream
from eyeball_core.services.access.callers import Caller, Role
from eyeball_core.services.access.grants import Grants
from eyeball_core.services.catalog import Catalog
from eyeball_core.services.engine import Engine, Ports
from eyeball_core.services.runtime.logs import log_exception
from eyeball_ports.clock import Clock
from eyeball_ports.store import Store, StoreMisconfigured, StoreUnavailable


class _Assembly(NamedTuple):
    """All that belongs to one event loop."""

    engine: Engine
    closers: tuple[Callable[[], Awaitable[None]], ...]


class Wiring:
    """`with wiring as engine:` gives this loop's engine, and translates the store's errors."""

    def __init__(self, database: str | None = None, **options: Unpack[config.Options]) -> None:
        config.check_options(options)
        self.environ = environ = config.checked_environ(options.get("environ", os.environ))
        self.settings = config.settings_from(options, environ)
        project = options.get("project")
        if project is None:
            project = config.text(environ, "EYEBALL_PROJECT_ID") or "default"
        kind = options.get("caller_kind", CallerKind.LIBRARY)
        self.caller = Caller(
            config.checked_project(project, "The project"), kind, role=Role.OPERATOR
        )
        self._require_approval = config.approval_patterns(options, environ)
        clock = options.get("clock")
        self.clock: Clock = HostClock(clock) if clock else SystemClock()
        secret = config.text(environ, "EYEBALL_VOICE_SESSION_GRANT_SECRET")
        self.grants = Grants(secret, self.clock) if secret else None
        self.cipher = _cipher(options, environ)
        self._credentials = options.get("credentials") or credentials_from(environ, project)
        if database is None:
            database = config.text(environ, "EYEBALL_DATABASE_URL") or config.DEFAULT_DATABASE
        self.database = database
        self.options: config.Options = options | {"tools": list(options.get("tools", ()))}
        self.store = self._open_store()
        self.closed = False
        self.opened = False
        """Whether the host started it. An engine also starts by itself, on first use."""
        self._subscribers: list[Callable[[Execution], object]] = []
        self._assemblies: dict[asyncio.AbstractEventLoop, _Assembly] = {}
        self._pid = os.getpid()
        # An engine that is never started. Building it now makes a bad setting fail here.
        self._unstarted = self._assemble().engine
        self.catalog = self._unstarted.catalog
        self.catalog.check_policy()

    def __enter__(self) -> Engine:
        loop = asyncio.get_running_loop()
        if assembly := self._assemblies.get(loop):
            return assembly.engine
        if self.closed:
            raise RuntimeError("This Eyeball has been closed.")
        self._forget_other_processes()
        for other in [other for other in list(self._assemblies) if other.is_closed()]:
            self._assemblies.pop(other, None)
        assembly = self._assemblies[loop] = self._assemble()
        assembly.engine.start()
        collector.watch(assembly.engine.tasks)
        return assembly.engine

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if isinstance(error, StoreUnavailable):
            advice = " Repeat the request with the same idempotency key." if error.uncertain else ""
            message = f"{error}{advice}"
            raise EyeballError(ErrorCode.PROVIDER_UNAVAILABLE, message, retry_after=1) from None
        if isinstance(error, StoreMisconfigured):
            raise ConfigurationError(str(error)) from None

    @property
    def loops(self) -> list[asyncio.AbstractEventLoop]:
        """The running loops that have an engine."""
        self._forget_other_processes()
        return [loop for loop in list(self._assemblies) if loop.is_running()]

    @property
    def has_engines(self) -> bool:
        """Those of loops that have ended count too, since they leave the store open."""
        self._forget_other_processes()
        return bool(self._assemblies)

    def with_options(self, **options: Unpack[config.Options]) -> "Wiring":
        """A new one that differs only in these options. The two share their subscribers."""
        other = Wiring(self.database, **self.options | options)
        other._subscribers = self._subscribers
        return other

    def subscribe(self, callback: Callable[[Execution], object]) -> Callable[[], None]:
        def unsubscribe() -> None:
            with suppress(ValueError):
                self._subscribers.remove(callback)

        self._subscribers.append(callback)
        return unsubscribe

    async def check(self) -> None:
        """Try the database and the vault key. It starts no work, and leaves the store closed."""
        try:
            await self.store.check()
            await self._unstarted.connections.check_key()
        finally:
            await self.store.close()

    async def open(self) -> None:
        """Connect, and start this loop's engine. A database that is down is tried again later."""
        self.closed, self.opened = False, True
        try:
            with self, suppress(StoreUnavailable):
                await self.store.check()
        except BaseException:
            await self.close()
            raise

    def start_no_more_engines(self) -> None:
        self.closed = True

    def begin_closing(self) -> None:
        """Start to drain this loop's engine. `close` then waits for that."""
        if assembly := self._assemblies.get(asyncio.get_running_loop()):
            assembly.engine.close()

    async def close(self) -> None:
        self.start_no_more_engines()
        self._forget_other_processes()
        here = asyncio.get_running_loop()
        for loop in list(self._assemblies):
            if loop is here:
                await self._close(loop)
            elif loop.is_running():
                await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._close(loop), loop))
        self._assemblies.clear()
        if "store" not in self.options:
            await self.store.close()

    async def _close(self, loop: asyncio.AbstractEventLoop) -> None:
        if assembly := self._assemblies.get(loop):
            try:
                await assembly.engine.close()
            finally:
                self._assemblies.pop(loop, None)
                collector.look_again()
                for close in assembly.closers:
                    await close()

    def _open_store(self) -> Store:
        read_only = self.settings.read_only
        if own := self.options.get("store"):
            return ReadOnlyStore(own) if read_only else own
        try:
            create = self.options.get("create", True)
            return open_store(self.database, create=create, read_only=read_only)
        except StoreMisconfigured as error:
            raise ConfigurationError(str(error)) from None

    def _assemble(self) -> _Assembly:
        from eyeball.providers import Toolkits  # compiles every built-in schema
        from eyeball.providers.binding import bind
        from eyeball.providers.http import Connections

        options, environ = self.options, self.environ
        sign = self.grants.sign if self.grants else None
        toolkits = Toolkits(environ, options.get("voice_worker"), sign)
        allowed = environ.get("EYEBALL_WEBHOOK_ALLOW", "").replace(",", " ").split()
        sender = GuardedSender(options.get("webhook_allow", allowed))
        telemetry = options.get("telemetry")
        ports = Ports(
            store=self.store,
            files=options.get("files") or self.store.files,
            webhook_sender=options.get("webhook_sender") or sender,
            tokens=OAuthTokens(environ, self.clock),
            authorization=OAuthServers(environ, self.clock),
            intake=checked_secrets,
            clock=self.clock,
            credentials=self._credentials,
            credentials_in_memory=isinstance(self._credentials, EnvironmentCredentials),
            cipher=self.cipher,
            usage=options.get("usage"),
            telemetry=Guarded(OpenTelemetry() if telemetry is None else telemetry),
        )
        pool = Connections()
        own_tools = bind(options["tools"], environ, pool)
        catalog = Catalog(own_tools, toolkits.tools, toolkits.unavailable, self._require_approval)
        engine = self._new_engine(ports, catalog)
        engine.journal.on_outcome(partial(self._tell_subscribers, engine))
        return _Assembly(engine, (toolkits.close, pool.close, sender.close))

    def _new_engine(self, ports: Ports, catalog: Catalog) -> Engine:
        """`check_workflow` overrides this, to put its faults between the engine and the ports."""
        return Engine(ports, catalog, self.settings)

    def _tell_subscribers(self, engine: Engine, stream: Stream) -> None:
        if self._subscribers and stream.created.project == self.caller.project:
            for subscriber in tuple(self._subscribers):
                engine.tasks.spawn(_tell(subscriber, stream.state))

    def _forget_other_processes(self) -> None:
        if self._pid != os.getpid():
            abandon(self._assemblies)
            self._assemblies, self._pid = {}, os.getpid()


def _cipher(options: config.Options, environ: Mapping[str, str]) -> AesCipher | None:
    key = options.get("vault_key") or config.text(environ, "EYEBALL_VAULT_KEY")
    previous = options.get("vault_key_previous") or config.text(
        environ, "EYEBALL_VAULT_KEY_PREVIOUS"
    )
    if previous and not key:
        raise ConfigurationError("EYEBALL_VAULT_KEY_PREVIOUS is set, but not EYEBALL_VAULT_KEY.")
    return AesCipher(key, previous) if key else None


async def _tell(subscriber: Callable[[Execution], object], execution: Execution) -> None:
    try:
        if isawaitable(result := subscriber(execution)):
            await result
    except (Exception, SystemExit) as error:
        # In any other thread an exit would end only the loop, and leave the program without it.
        if isinstance(error, SystemExit) and threading.current_thread() is threading.main_thread():
            raise
        log_exception("A subscriber", error, execution.execution_id)

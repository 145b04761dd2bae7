"""The provider port: anything that can be called at most once."""

import asyncio
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import Future
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol, Self

from attrs import field, frozen

from eyeball_ports.credentials import Credential


@frozen
class Retry:
    """How a call is tried again, when that cannot repeat its effect. Delays are in seconds."""

    attempts: int | None = None
    """The most in all. By default there are at least ten, and they go on for an hour."""
    first_delay: float = 1
    max_delay: float = 900


@frozen
class ToolSpec:
    """A tool's entry in the catalog."""

    name: str
    description: str
    version: str
    input_schema: Mapping[str, Any]
    read_only: bool
    background: bool
    """Runs in async mode only."""
    timeout: float
    """Seconds from dispatch to the `timeout` failure."""
    output_schema: Mapping[str, Any] | None = None
    credential: Literal["none", "optional", "required"] = "none"
    scopes: tuple[str, ...] = ()
    idempotent: bool = False
    """The provider deduplicates on the execution's id, so sending a call again is safe."""
    retry: Retry | None = None
    has_key: bool = False
    has_approval: bool = False
    has_lookup: bool = False
    """These three say which of the optional methods of `Tool` it has."""
    blocking: bool = False
    """Each call takes a thread."""


@frozen
class Attachment:
    """A staged file, as a running tool sees it."""

    file_id: str
    name: str = field(repr=False)
    mime_type: str = field(repr=False)
    content: bytes = field(repr=False)


class FileReference(dict[str, str]):
    """`{fileId, name, mimeType}`, which is how a tool's input or output names a staged file."""

    def __init__(
        self,
        members: Mapping[str, str] | Iterable[tuple[str, str]],
        stored: Future[None] | None = None,
    ) -> None:
        super().__init__(members)
        self._stored = stored

    def __await__(self) -> Generator[Any, None, Self]:
        """Wait until the file is stored."""
        if self._stored:
            yield from asyncio.shield(asyncio.wrap_future(self._stored)).__await__()
        return self

    def __hash__(self) -> int:  # type: ignore[override]
        """`asyncio.gather` hashes what it awaits."""
        return hash(self["fileId"])

    @classmethod
    def __get_pydantic_core_schema__(cls, _: object, handler: Any) -> Any:
        return handler.generate_schema(dict[str, str])

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Staging(Protocol):
    """Makes the staged files of one call."""

    @property
    def max_bytes(self) -> int: ...

    def stage(self, name: str, content: bytes | str, mime_type: str | None) -> FileReference: ...

    async def finish(self) -> None:
        """Wait until all are stored. Raises ToolError if one was not."""


@frozen(slots=False)
class ToolContext:
    execution_id: str
    project: str
    user_id: str
    credential: Credential | None
    files: Mapping[str, Attachment] = field(repr=False)
    """The staged files that the input names, by id."""
    started_at: datetime | None = None
    """For a look-up: when the call was first dispatched."""
    attempt: int = 1
    """Which dispatch of the execution this is."""
    queued: bool = False
    """No caller waits, so by default a retryable error runs the tool again."""
    staging: Staging | None = field(default=None, repr=False, eq=False)

    def stage(
        self, *, name: str, content: bytes | str, mime_type: str | None = None
    ) -> FileReference:
        """Make a staged file that belongs to this call's user. Raises ToolError if it cannot.

        A blocking tool gets the reference once the file is stored. An async tool may await the
        reference for that. Either way, the call's outcome is recorded after its files.
        """
        return self._staging.stage(name, content, mime_type)

    @property
    def max_file_bytes(self) -> int:
        return self._staging.max_bytes

    @property
    def _staging(self) -> Staging:
        if self.staging is None:
            raise TypeError("This context was not made by Eyeball, so it cannot stage files.")
        return self.staging


@frozen(slots=False)
class RequestContext:
    """What is known of a call before it is accepted."""

    project: str
    user_id: str
    connection_id: str | None


class Accepted(NamedTuple):
    input: dict[str, Any]
    """Valid, with defaults filled in."""
    file_ids: tuple[str, ...]
    """The distinct staged files that it names, in order of first mention."""


class Abandoned(asyncio.CancelledError):
    """Raised by an aborted `invoke` whose call cannot be stopped, as in a thread."""

    def __init__(self, late: asyncio.Future[Any]) -> None:
        self.late = late
        """It gets the output or a ToolError, and is cancelled if the call raises anything else."""


class Tool(Protocol):
    spec: ToolSpec

    def accept(self, input: dict[str, Any]) -> Accepted:
        """Validate an input, which may be edited in place. Raises EyeballError to refuse it.

        The accepted input goes to `invoke` unedited, so a tool may keep work with it.
        """

    async def invoke(self, input: dict[str, Any], context: ToolContext) -> Any:
        """Make the call and return its JSON output. Raises ToolError to choose a failure.

        It may return the output already checked and encoded, as the core's `Output`.
        """

    def key(self, input: dict[str, Any], context: RequestContext) -> str:
        """Names the action, whoever asks for it. It must not edit the input."""
        raise TypeError(f"{self.spec.name} has no key")

    def needs_approval(self, input: dict[str, Any], context: RequestContext) -> bool:
        """It must not edit the input."""
        return False

    async def look_up(self, input: dict[str, Any], context: ToolContext) -> Any:
        """The output if the provider shows that the call took effect, or else None."""
        return None

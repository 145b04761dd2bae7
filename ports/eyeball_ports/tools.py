"""The provider port: anything that can be called at most once."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol

from attrs import field, frozen

from eyeball_ports.credentials import Credential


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


@frozen
class Attachment:
    """A staged file, as a running tool sees it."""

    file_id: str
    name: str = field(repr=False)
    mime_type: str = field(repr=False)
    content: bytes = field(repr=False)


@frozen
class ToolContext:
    execution_id: str
    project: str
    user_id: str
    credential: Credential | None
    files: Mapping[str, Attachment] = field(repr=False)
    """The staged files that the input names, by id."""


class Accepted(NamedTuple):
    input: dict[str, Any]
    """Valid, with defaults filled in."""
    file_ids: tuple[str, ...]
    """The distinct staged files that it names, in order of first mention."""


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    def accept(self, input: dict[str, Any]) -> Accepted:
        """Validate an input, which may be edited in place. Raises EyeballError to refuse it."""

    async def invoke(self, input: dict[str, Any], context: ToolContext) -> Any:
        """Make the call and return its JSON output. Raises ToolError to choose a failure."""

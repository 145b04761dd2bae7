"""The host's own voice worker, which dials and holds the conversation."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from attrs import field, frozen


@frozen
class AgentCall:
    session_id: str
    execution_id: str
    project: str
    user_id: str
    input: Mapping[str, Any] = field(repr=False)
    grant: str | None = field(repr=False)
    """A bearer token for the session's own tool calls; None without a grant secret."""


class VoiceWorker(Protocol):
    def allowed_tools(self, project: str, user_id: str, agent_id: str) -> Sequence[str]:
        """The tools that this agent's sessions may execute."""

    async def start_call(self, call: AgentCall) -> Mapping[str, Any]:
        """Dial, once per session id, and return the tool's output. Raises ToolError to fail."""

    async def stop(self, session_id: str, reason: str) -> None:
        """Hang up, as far as possible, because the execution was cancelled or timed out."""

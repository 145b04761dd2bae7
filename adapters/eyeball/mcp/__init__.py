"""The Model Context Protocol, both ways: serving our tools, and mounting a server's."""

from importlib.util import find_spec

from eyeball_core.domain.errors import ConfigurationError

if not (find_spec("mcp") and find_spec("mcp_types")):  # Version 1 has only the first.
    raise ConfigurationError("MCP needs its SDK: install Eyeball with the extra [mcp].")

from eyeball.mcp.toolkit import Mount, mount

__all__ = ["Mount", "mount"]

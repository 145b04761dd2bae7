"""The tools that an engine has."""

from collections.abc import Iterable
from difflib import get_close_matches

from eyeball_core.domain.errors import ConfigurationError, ErrorCode, EyeballError
from eyeball_core.domain.names import dotted
from eyeball_ports.tools import Tool, ToolSpec


class Catalog:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self.tools: dict[str, Tool] = {}
        for tool in tools:
            if not isinstance(getattr(tool, "spec", None), ToolSpec):
                name = getattr(tool, "__name__", type(tool).__name__)
                raise ConfigurationError(f'{name} is not a tool: decorate it with @tool("kit.op").')
            if self.tools.setdefault(tool.spec.name, tool) is not tool:
                raise ConfigurationError(f"Two tools are named {tool.spec.name}: rename one.")
        self.names = sorted(self.tools)

    def get(self, name: object) -> Tool:
        """By either spelling."""
        tool = (isinstance(name, str) and self.tools.get(name)) or self.tools.get(dotted(name))
        if tool is None:
            raise no_such_tool(dotted(name), self.names)
        return tool

    def specs(self) -> list[ToolSpec]:
        return [self.tools[name].spec for name in self.names]


def no_such_tool(name: str, known: Iterable[str]) -> EyeballError:
    hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, known, 1, 0.8))
    return EyeballError(ErrorCode.NOT_SUPPORTED, f"There is no tool named {name}.{hint}")

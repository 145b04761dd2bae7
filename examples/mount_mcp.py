"""Mounts an MCP server, so that its tools gain keys and a history. This file is the server too."""

import sys

from mcp.server import MCPServer

from eyeball import Eyeball
from eyeball.mcp import mount


def serve() -> None:
    server = MCPServer("notes")
    notes: list[str] = []

    @server.tool(name="addNote")
    def add_note(text: str) -> dict[str, int]:
        notes.append(text)
        return {"number": len(notes)}

    @server.tool(name="listNotes")
    def list_notes() -> dict[str, list[str]]:
        return {"notes": notes}

    server.run()


def main() -> None:
    command = [sys.executable, __file__, "serve"]
    with (
        mount("notes", command=command, read_only=["listNotes"]) as notes,
        Eyeball("memory://", tools=notes) as eyeball,
    ):
        for _ in range(2):
            added = eyeball.tools.execute(
                "notes.add_note", {"text": "Buy milk"}, user_id="ana", idempotency_key="milk"
            )
        print(eyeball.tools.run("notes.list_notes", {}, user_id="ana"))
        print(*(type(event).__name__ for event in eyeball.executions.history(added.execution_id)))


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["serve"] else main()

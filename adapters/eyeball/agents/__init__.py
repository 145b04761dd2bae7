"""Offers tools to a language model, and runs the calls that it makes."""

from eyeball.agents.formats import Format
from eyeball.agents.toolbox import AsyncToolbox, Toolbox, call_key

__all__ = ["AsyncToolbox", "Format", "Toolbox", "call_key"]

"""Imports the module that --tools or --app names."""

import os
import sys
import traceback
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from types import ModuleType

from eyeball_core.domain.errors import ConfigurationError


def import_given(given: str) -> ModuleType:
    """`given` is a name such as `shop.tools`, or a path such as `shop/tools.py`."""
    folder, name = _folder_and_name(given)
    for each in (os.getcwd(), str(folder)):
        if each not in sys.path:
            sys.path.insert(0, each)
    module = _import(name)
    if given.endswith(".py") and os.path.isfile(given) and not _comes_from(module, given):
        raise ConfigurationError(f"Cannot import {given}: another module is named {name}.")
    return module


def _folder_and_name(given: str) -> tuple[Path, str]:
    """A path that is absolute or goes up is imported from the folder above its top package."""
    path = Path(given.removesuffix(".py"))
    if not (path.is_absolute() or ".." in path.parts):
        return Path.cwd(), ".".join(path.parts)
    path = Path(os.path.abspath(path))
    above_packages = (each for each in path.parents if not os.path.exists(each / "__init__.py"))
    folder = next(above_packages, path.parent)
    return folder, ".".join(path.relative_to(folder).parts)


def _import(name: str) -> ModuleType:
    try:
        with redirect_stdout(sys.stderr):  # Standard output may be JSON, or a protocol.
            return import_module(name)
    except ConfigurationError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        in_importlib = frame.filename.startswith("<") or "importlib" in frame.filename
        where = "" if in_importlib else f" ({frame.filename}, line {frame.lineno})"
        message = f"Cannot import {name}: {type(error).__name__}: {error}{where}"
        raise ConfigurationError(message) from None


def _comes_from(module: ModuleType, path: str) -> bool:
    return os.path.realpath(getattr(module, "__file__", None) or "") == os.path.realpath(path)

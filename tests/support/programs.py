"""Installed programs that tests start. A test skips when its program is missing."""

import os
import shutil
from pathlib import Path

import pytest


def binary(name, package):
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(
        f"needs {name}: install the package {package}"
    )

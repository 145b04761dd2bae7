import os
import sqlite3
import stat
from contextlib import closing

import pytest

from eyeball import ConfigurationError, Eyeball
from support.auditing import call, shop


def test_a_file_made_through_a_symbolic_link_is_private(tmp_path):
    (tmp_path / "link.db").symlink_to(tmp_path / "real.db")
    with Eyeball(f"sqlite:///{tmp_path}/link.db"):
        assert stat.S_IMODE((tmp_path / "real.db").stat().st_mode) == 0o600


def test_a_sqlite_that_is_too_old_is_named(sqlite, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(ConfigurationError, match=r"SQLite 3\.35 or later.* 3\.34\.1"):
        Eyeball(sqlite)


@pytest.mark.parametrize("writer_has_closed", [False, True])
def test_a_reader_that_cannot_write_does_not_answer_from_an_outdated_file(
    sqlite, monkeypatch, writer_has_closed
):
    with shop(sqlite) as writer:
        call(writer)
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write anywhere.
    with shop(sqlite, read_only=True) as reader, closing(writer):
        assert len(reader.executions.list().executions) == 1
        writer.start()
        call(writer)
        if writer_has_closed:
            writer.close()
        with pytest.raises(ConfigurationError, match="changed while it was being read"):
            reader.executions.list()
        reader.close()
        reader.start()
        assert len(reader.executions.list().executions) == 2

"""A throwaway PostgreSQL on loopback, from the installed binaries."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from support.programs import binary
from support.waiting import free_port

# Neither server agrees to run as root.
SERVER_USER = "postgres" if os.geteuid() == 0 else None


def server_folder():
    folder = Path(tempfile.mkdtemp(prefix="eyeball-server-"))
    if SERVER_USER:
        shutil.chown(folder, SERVER_USER)
    return folder


class Postgres:
    def __init__(self, durable=True):
        """A server that no test crashes need not be durable, and then never waits for the disk."""
        self._settings = "-c max_connections=200"
        if not durable:
            self._settings += " -c fsync=off -c full_page_writes=off"
        self._bin = Path(binary("initdb", "postgresql")).parent
        self.folder = server_folder()
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -h 127.0.0.1 {self._settings}"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log")

    def stop(self, mode="immediate"):
        """`immediate` is a crash: the next start replays the write-ahead log."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def _run(self, program, *arguments):
        command = [self._bin / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, capture_output=True, user=SERVER_USER, cwd=self.folder)


@contextmanager
def new_database(server_url):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")

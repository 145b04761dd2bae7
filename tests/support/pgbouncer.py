"""A throwaway PgBouncer in transaction mode, on loopback."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psycopg

from support.postgres import SERVER_USER, server_folder
from support.programs import binary
from support.waiting import eventually, free_port


@contextmanager
def pgbouncer(url, reset=True):
    """The URL of the same database through a pool so small that clients must share sessions."""
    program, target, port = binary("pgbouncer", "pgbouncer"), urlsplit(url), free_port()
    folder = server_folder()
    password = f"password={target.password}" if target.password else ""
    (folder / "pgbouncer.ini").write_text(
        f"""[databases]
* = host={target.hostname} port={target.port or 5432} user={target.username} {password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
; Any session state that a client relied on is gone after each transaction.
server_reset_query_always = {int(reset)}
"""
    )
    pooled = f"postgresql://{target.username}@127.0.0.1:{port}{target.path}"

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(pooled):
            return True

    with subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=folder, user=SERVER_USER) as server:
        try:
            eventually(answers)
            yield pooled
        finally:
            server.kill()
            shutil.rmtree(folder)

"""A real PostgreSQL on loopback, with a password."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tests.support.simulator import free_port, listening, wait_until

USER, PASSWORD = "pagemill", "test-only-password"
TOOLS = Path(__file__).parents[2] / ".tools/bin"


def _programs():
    folders = [*os.get_exec_path(), TOOLS, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    initdb = shutil.which("initdb", path=os.pathsep.join(map(str, folders)))
    assert initdb, "PostgreSQL is not installed; `make test-scale-out` installs it."
    return Path(initdb).resolve().parent


def _unprivileged(home):
    """Arguments for subprocess. PostgreSQL refuses to run as root."""
    if os.geteuid():
        return {"cwd": home}
    nobody = pwd.getpwnam("nobody")
    os.chown(home, nobody.pw_uid, nobody.pw_gid)
    return {"cwd": home, "user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextmanager
def running_postgres():
    """Yields the URL of its `postgres` database."""
    programs, port = _programs(), str(free_port())
    # Not under pytest's folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="pagemill-postgres-") as home:
        owner = _unprivileged(home)
        secret = Path(home, "password")
        secret.write_text(PASSWORD)
        secret.chmod(0o644)
        setup = ["-U", USER, "--pwfile", secret, "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs / "initdb", "-D", "data", *setup], check=True, stdout=subprocess.DEVNULL, **owner)
        listen = ["-h", "127.0.0.1", "-p", port, "-k", ""]
        server = subprocess.Popen([programs / "postgres", "-D", "data", "-F", *listen], **owner)

        def ready():
            assert server.poll() is None, "PostgreSQL stopped as it started"
            return subprocess.run([programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]).returncode == 0

        try:
            wait_until(ready)
            yield f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            server.send_signal(signal.SIGINT)  # the shutdown that does not wait for clients
            server.wait()


@contextmanager
def running_pgbouncer(url, pool_size):
    """In transaction mode, in front of that database. Yields its URL."""
    program = shutil.which("pgbouncer", path=os.pathsep.join([*os.get_exec_path(), str(TOOLS), "/usr/sbin"]))
    assert program, "PgBouncer is not installed; `make test-scale-out` installs it."
    behind, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory(prefix="pagemill-pgbouncer-") as home:
        owner = _unprivileged(home)
        Path(home, "users").write_text(f'"{USER}" "{unquote(behind.password)}"\n')
        Path(home, "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={behind.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = {pool_size}\n"
        )
        with subprocess.Popen([program, "-q", "pgbouncer.ini"], **owner) as server:
            try:
                wait_until(lambda: listening(port))
                yield url.replace(f":{behind.port}/", f":{port}/")
            finally:
                server.kill()

"""Real Redis and S3 servers on loopback, with passwords. `scripts/install-services.sh` installs them."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import botocore.session
import psutil
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.postgres import TOOLS
from tests.support.simulator import free_port, listening, wait_until

REDIS_PASSWORD = "test-only-redis-password"
S3_KEY, S3_SECRET, BUCKET = "test-only-key", "test-only-s3-secret", "bucket"


def _program(name):
    found = shutil.which(name, path=os.pathsep.join([str(TOOLS), *os.get_exec_path()]))
    assert found, f"{name} is not installed; `make test-scale-out` installs it."
    return found


def kill_tree(process):
    """As a power cut would: a process that the test started, and all that it started."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        for member in [root, *root.children(recursive=True)] if process.returncode is None else []:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def running_redis():
    """Yields its URL."""
    port = free_port()
    settings = f'bind 127.0.0.1\nport {port}\nrequirepass {REDIS_PASSWORD}\nsave ""\n'
    with subprocess.Popen([_program("redis-server"), "-"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as server:
        try:
            server.stdin.write(settings.encode())
            server.stdin.close()
            wait_until(lambda: listening(port))
            yield f"redis://:{REDIS_PASSWORD}@127.0.0.1:{port}/0"
        finally:
            server.kill()


def s3_environment(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": S3_KEY,
        "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextmanager
def _reserved_port():
    """On Linux a server can listen on it, and no client is given it while that server is down."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class S3Server:
    """SeaweedFS with one bucket. It can be killed, and started again on the same data and port."""

    def __init__(self, home: Path, stack: ExitStack):
        flags = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        self._home, self._ports = home, {flag: stack.enter_context(_reserved_port()) for flag in flags}
        self.port = self._ports["-s3.port"]
        self.environment = s3_environment(self.port)
        self.client = botocore.session.Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            aws_access_key_id=S3_KEY,
            aws_secret_access_key=S3_SECRET,
            config=Config(proxies={}),
        )
        home.mkdir(parents=True, exist_ok=True)
        keys = [{"accessKey": S3_KEY, "secretKey": S3_SECRET}]
        identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
        (home / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def start(self):
        flags = [
            *("-dir=.", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.peers=none"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=10MiB"),
            *(f"{flag}={port}" for flag, port in self._ports.items()),
        ]
        with (self._home / "weed.log").open("a") as log:
            self.process = subprocess.Popen(
                [_program("weed"), "server", *flags], cwd=self._home, stdout=log, stderr=log
            )
        wait_until(self._takes_writes, 90, 0.3)

    def _takes_writes(self):
        assert self.process.poll() is None, (self._home / "weed.log").read_text()[-2000:]
        if not listening(self.port):
            return False
        with suppress(BotoCoreError, ClientError):
            with suppress(ClientError):
                self.client.create_bucket(Bucket=BUCKET)
            return self.put("ready", b"ready")

    def put(self, key, body):
        return self.client.put_object(Bucket=BUCKET, Key=key, Body=body)

    @contextmanager
    def down(self):
        kill_tree(self.process)
        try:
            yield
        finally:
            self.start()


@contextmanager
def running_s3(home):
    with ExitStack() as stack:
        server = S3Server(home, stack)
        stack.callback(lambda: kill_tree(server.process))
        server.start()
        yield server

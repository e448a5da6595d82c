"""The installed command and a real SMTP server, for tests that use Wormcast from outside."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from email import message_from_bytes, policy
from pathlib import Path

import httpx2 as httpx
from aiosmtpd.controller import Controller

from tests.conftest import WORMCAST


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


class Mailbox:
    def __init__(self):
        self.messages = []
        self.refuses = set()
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"

    def start(self):
        self.controller = Controller(self, "127.0.0.1", self.port)
        self.controller.start()

    def stop(self):
        self.controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuses:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


class Server:
    """`wormcast serve` on a port of its own."""

    def __init__(self, data_dir, *options, command=WORMCAST, **settings):
        self.data_dir, self.command = data_dir, command
        self.environment = os.environ | {
            f"WORMCAST_{name.upper()}": str(value) for name, value in settings.items()
        }
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = data_dir.with_suffix(".log")
        self.log.write_text("")
        self.arguments = "serve", "--port", str(self.port), *options
        self.process = self._start(command, *self.arguments)

    def _start(self, *command):
        with self.log.open("a") as log:
            return subprocess.Popen(
                [*command, "--data-dir", self.data_dir],
                env=self.environment,
                cwd=self.log.parent,
                stdout=log,
                stderr=log,
            )

    def kill_and_restart(self):
        self.process.kill()
        self.process.wait()
        self.process = self._start(self.command, *self.arguments)
        wait_until(self._is_up, "the server to start again")

    @contextmanager
    def beside(self, *arguments, program=None):
        """Another command of the same lab, such as a worker, for as long as the block lasts."""
        process = self._start(*(program or [self.command]), *arguments)
        try:
            yield process
        finally:
            process.terminate()
            process.wait(30)

    def __enter__(self):
        wait_until(self._is_up, "the server to start")
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(30)

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return httpx.get(f"{self.url}/healthz", trust_env=False).status_code == 200
        except httpx.TransportError:
            return False

    def memory_mb(self, measure):
        """Of the web process, by a name in /proc/PID/status. VmHWM is its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{measure}:")[2].split()[0]) / 1024

    @property
    def first_link(self):
        return re.search(r"http\S+/join/\S+", self.log.read_text())[0]

    def api(self, email="ada@example.org"):
        command = [self.command, "token", email, "--data-dir", self.data_dir]
        token = subprocess.check_output(command, text=True, env=self.environment).strip()
        return self.client(token)

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

"""`wormcast serve` and `wormcast worker`."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from app.errors import InputError
from cli.lab import data_dir_option, open_data_dir

RESTART_PAUSE_SECONDS = 2
SHUTDOWN_SECONDS = 5


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@data_dir_option
@click.option("--no-worker", is_flag=True, help="Leave the jobs to `wormcast worker`.")
def serve(host: str, port: int, data_dir: Path | None, no_worker: bool) -> None:
    """Start the web server and a worker. Ctrl-C stops both."""
    import uvicorn

    from app.accounts import service as accounts
    from app.jobs import service as jobs
    from app.lab.service import remember_address
    from app.main import create_app

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    listener = _listen(host, port)
    lab = open_data_dir(data_dir)
    app = create_app(lab)
    app.state.broker.prepare()
    with lab.sessions.begin() as db:
        remember_address(db, _address(host, listener.getsockname()[1]))
        jobs.mark_unsent(db)  # the broker may have lost them while nothing ran
        address = lab.address(db)
        lines = [f"Wormcast is at {address}, with its data in {lab.settings.data_dir}"]
        if not accounts.anyone_can_sign_in(db):
            lines.append(f"Create the first account: {accounts.invitation_link(db, address)}")
    click.echo("\n".join(lines))
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=SHUTDOWN_SECONDS)
    # Uvicorn raises the signal again once it has stopped, and the worker must still be ended.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    with nullcontext() if no_worker else _supervised_worker(lab.settings.data_dir):
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, port: int) -> str:
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


@contextmanager
def _supervised_worker(data_dir: Path) -> Iterator[None]:
    """The worker holds one end of a pipe, so that it ends with us even if we are killed."""
    # -P keeps a folder called `app` or `cli` in the working folder from being imported.
    command = [
        sys.executable,
        "-P",
        "-m",
        "cli",
        "worker",
        "--data-dir",
        str(data_dir),
        "--attached",
    ]
    theirs, ours = os.pipe()
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            status = subprocess.call(command, stdin=theirs, start_new_session=True)
            if not stopping.wait(RESTART_PAUSE_SECONDS):
                click.echo(f"The worker ended with status {status}; starting it again", err=True)

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        os.close(ours)
        supervisor.join(SHUTDOWN_SECONDS)


@click.command()
@data_dir_option
@click.option("--attached", is_flag=True, hidden=True)
def worker(data_dir: Path | None, attached: bool) -> None:
    """Run a worker alone."""
    if attached:
        threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
    lab = open_data_dir(data_dir)

    from workers.worker import work

    work(lab)


def _exit_when_stdin_closes() -> None:
    """No need to finish the job in hand: it is one transaction, and will be run again."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)

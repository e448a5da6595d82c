"""The commands that keep running: `wormcast serve`, `worker` and `scheduler`."""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.errors import InputError
from app.jobs.queues import Queue
from cli.lab import data_dir_option, open_data_dir

if TYPE_CHECKING:
    from app.lab.service import Lab

RESTART_PAUSE_SECONDS = 2
SHUTDOWN_SECONDS = 5
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

check_option = click.option(
    "--check", is_flag=True, help="Start nothing, and fail unless one is running on this machine."
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@data_dir_option
@click.option("--no-worker", is_flag=True, help="Leave the jobs to `wormcast worker`.")
def serve(host: str, port: int, data_dir: Path | None, no_worker: bool) -> None:
    """Start the web server and a worker. Ctrl-C stops both."""
    import uvicorn

    from app.accounts import service as accounts
    from app.jobs.housekeeping import housekeeping
    from app.lab.service import remember_address
    from app.main import create_app

    listener = _listen(host, port)
    lab = _start(data_dir)
    app = create_app(lab)
    app.state.broker.prepare()
    with lab.sessions.begin() as db:
        remember_address(db, _address(host, listener.getsockname()[1]))
        address = lab.address(db)
        lines = [f"Wormcast is at {address}, with its data in {lab.settings.data_dir}"]
        if not accounts.anyone_can_sign_in(db):
            lines.append(f"Create the first account: {accounts.invitation_link(db, address)}")
    click.echo("\n".join(lines))
    # With the defaults, about one page in ten waits 0.2 s for a full collection.
    gc.freeze()
    gc.set_threshold(50_000)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=SHUTDOWN_SECONDS)
    # Uvicorn raises the signal again once it has stopped, and the worker must still be ended.
    for stop in STOP_SIGNALS:
        signal.signal(stop, lambda *_: sys.exit(0))
    workers = nullcontext() if no_worker else _supervised_worker(lab.settings.data_dir)
    with housekeeping(lab).running(), workers:
        uvicorn.Server(config).run([listener])


def _start(data_dir: Path | None) -> "Lab":
    from app.lab.service import log_to_stderr

    log_to_stderr()
    return open_data_dir(data_dir)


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
@click.option(
    "--queue",
    "names",
    multiple=True,
    type=click.Choice([queue.value for queue in Queue]),
    help="Serve this queue only. Give it again for another.  [default: all]",
)
@check_option
@click.option("--attached", is_flag=True, hidden=True)
def worker(data_dir: Path | None, names: tuple[str, ...], check: bool, attached: bool) -> None:
    """Run a worker alone: a process for each queue."""
    queues = [Queue(name) for name in names] or list(Queue)
    if check:
        _check_running(data_dir, queues)
        return
    stop = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    if attached:
        threading.Thread(target=_stop_when_stdin_closes, args=[stop], daemon=True).start()
    lab = _start(data_dir)
    if not attached and not all(queue.is_urgent for queue in queues):
        _require_the_photos(lab)

    from workers.worker import work

    work(lab, queues, stop)


def _require_the_photos(lab: "Lab") -> None:
    """A worker with the wrong folder would fail every photo that it took from the others."""
    from sqlalchemy import select

    from app.captures.models import Photo

    with lab.sessions.begin() as db:
        has_photos = db.scalar(select(Photo.id).limit(1)) is not None
    lab.engine.dispose()  # the worker forks
    if has_photos and lab.store.is_empty():
        raise InputError(
            f"{lab.store.root} holds none of this lab's photos. Pass the shared folder"
        )


def _stop_when_stdin_closes(stop: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    stop.set()


@click.command()
@data_dir_option
@check_option
def scheduler(data_dir: Path | None, check: bool) -> None:
    """Send due jobs and digests, even while no web server is running."""
    from app.jobs import roster
    from app.jobs.broker import Broker
    from app.jobs.housekeeping import housekeeping

    if check:
        _check_running(data_dir, [None])
        return
    lab, key = _start(data_dir), roster.new_key()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    roster.keep_reporting(lab, key, None)
    broker = Broker(lab)
    broker.prepare()
    try:
        with broker.sweeping():
            housekeeping(lab).run()
    finally:
        with lab.sessions.begin() as db:
            roster.leave(db, key)


def _check_running(data_dir: Path | None, queues: Sequence[Queue | None]) -> None:
    from app.jobs import roster
    from app.lab.service import naming_database_faults, open_as_it_is
    from app.settings import load_settings

    with naming_database_faults(), open_as_it_is(load_settings(data_dir)).sessions.begin() as db:
        served = {one.queue for one in roster.alive_here(db)}
    for queue in queues:
        if queue not in served:
            what = f"worker for {queue}" if queue else "scheduler"
            raise InputError(f"No {what} is running on this machine")

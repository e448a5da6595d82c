"""`wormcast upload`: send a rig's photos to a running server."""

import hashlib
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app import limits, names
from app.errors import InputError
from app.wording import plural
from cli.output import json_option, print_result

if TYPE_CHECKING:
    import httpx2

LOOK_EVERY_SECONDS = 2
TIMEOUT_SECONDS = 120

Stamp = tuple[int, int]  # a file's size and the time of its last change


class _Unreachable(InputError):
    """A fault that may pass."""


class _Refused(InputError):
    """One file, which costs the others nothing."""


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--assay", "assay_id", type=click.IntRange(1), required=True, help="Its number.")
@click.option(
    "--server",
    envvar="WORMCAST_BASE_URL",
    default="http://127.0.0.1:8000",
    show_default=True,
    show_envvar=True,
)
@click.option("--token", envvar="WORMCAST_TOKEN", required=True, show_envvar=True)
@click.option("--watch", is_flag=True, help="Keep sending new photos until Ctrl-C.")
@json_option
def upload(
    folder: Path, assay_id: int, server: str, token: str, watch: bool, as_json: bool
) -> None:
    """Send the photos in FOLDER that the assay does not have yet."""
    import httpx2

    if not server.startswith(("http://", "https://")):
        raise InputError("--server must start with http:// or https://")
    with httpx2.Client(
        base_url=f"{server.rstrip('/')}/api/assays/{assay_id}",
        headers={b"Authorization": f"Bearer {token.strip()}".encode()},
        timeout=TIMEOUT_SECONDS,
    ) as client:
        sender = _Sender(client, folder)
        if watch:
            sender.watch()
        sender.send(dict(_photos(folder)))
    totals = sender.totals
    sentence = (
        f"Sent {plural(totals['filed'] + totals['waiting'], 'photo')}, of which "
        f"{totals['waiting']} wait for a label or a person to give the plate and day. "
        f"{totals['known']} were there already."
    )
    print_result(as_json, sentence, **totals)
    if totals["refused"]:
        raise InputError(f"The server refused {plural(totals['refused'], 'file')}")


def _photos(folder: Path) -> Iterator[tuple[Path, Stamp]]:
    from app.images.frames import SUFFIXES

    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in SUFFIXES and not is_hidden:
            with suppress(FileNotFoundError):  # the rig may be renaming it
                if stat.S_ISREG((facts := path.stat()).st_mode):
                    yield path, (facts.st_size, facts.st_mtime_ns)


class _Sender:
    def __init__(self, client: "httpx2.Client", folder: Path) -> None:
        self.client, self.folder = client, folder
        self.checksums: set[str] | None = None
        self.done: dict[Path, Stamp] = {}
        self.totals = dict.fromkeys(["filed", "waiting", "known", "refused"], 0)

    def watch(self) -> None:
        """A file goes once it has stopped changing, since the rig may still be writing it."""
        before: dict[Path, Stamp] = {}
        was_reachable = True
        while True:
            now = dict(_photos(self.folder))
            try:
                self.send({path: stamp for path, stamp in now.items() if before.get(path) == stamp})
                was_reachable = True
            except _Unreachable as error:
                if was_reachable:
                    click.echo(f"{error}. Waiting for it", err=True)
                was_reachable = False
            before = now
            time.sleep(LOOK_EVERY_SECONDS)

    def send(self, photos: dict[Path, Stamp]) -> None:
        if self.checksums is None:
            self.checksums = set(self._call("GET", "photo-checksums"))
        for path, stamp in photos.items():
            if self.done.get(path) != stamp:
                try:
                    outcome = self._send_one(path, self.checksums)
                except (_Refused, OSError) as error:
                    outcome = "refused"
                    click.echo(f"Not sent: {names.tidy(str(error))}", err=True)
                self.totals[outcome] += 1
                self.done[path] = stamp

    def _send_one(self, path: Path, checksums: set[str]) -> str:
        # With the folder's own name, which is often the condition's or the day's.
        name = names.tidy((self.folder.resolve().name / path.relative_to(self.folder)).as_posix())
        with path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
            if checksum in checksums:
                return "known"
            if file.tell() > limits.MAX_PHOTO_BYTES:
                raise _Refused(f"{name}: it is larger than {limits.MAX_PHOTO_BYTES // 2**20} MB")
            file.seek(0)
            photo = self._call("POST", "photos", data={"count": True}, files={"file": (name, file)})
        checksums.add(checksum)
        outcome = "filed" if photo["filed"] else "waiting"
        click.echo(f"{name}: {outcome}", err=True)
        return outcome

    def _call(self, method: str, path: str, **body: Any) -> Any:
        import httpx2

        try:
            response = self.client.request(method, path, **body)
        except httpx2.TransportError as error:
            raise _Unreachable(f"The server cannot be reached: {error}") from error
        is_json = response.headers.get("content-type") == "application/json"
        if response.is_success and is_json:
            return response.json()
        cause = response.json()["detail"] if is_json else f"It answered {response.status_code}"
        if response.is_server_error:
            raise _Unreachable(f"The server is not taking photos. {cause}")
        is_about_the_file = method == "POST" and response.status_code in (409, 413, 422)
        raise _Refused(cause) if is_about_the_file else InputError(cause)

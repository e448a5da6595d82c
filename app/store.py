"""Uploaded files, kept untouched under their SHA-256."""

import errno
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

MOST_RESERVED_BYTES = 100 * 2**20
LEFTOVER_AFTER_SECONDS = 86_400


@dataclass(frozen=True)
class Incoming:
    path: Path
    sha256: str


@dataclass(frozen=True)
class FileStore:
    root: Path

    def original(self, sha256: str) -> Path:
        return self.root / "originals" / sha256[:2] / sha256

    def preview(self, sha256: str, size: str) -> Path:
        return self.root / "previews" / sha256[:2] / f"{sha256}-{size}.jpg"

    @contextmanager
    def receive(self, source: IO[bytes]) -> Iterator[Incoming]:
        """Hold a file for checking. It is gone afterwards unless it was kept."""
        with self.scratch() as path:
            incoming = write_with_checksum(source, path)
            if self.is_nearly_full():
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.root))
            yield incoming

    def is_nearly_full(self) -> bool:
        """Files leave the last of the disk to the database, so that counts can still be saved."""
        disk = shutil.disk_usage(self.root)
        return disk.free < min(MOST_RESERVED_BYTES, disk.total // 20)

    def keep(self, incoming: Incoming) -> None:
        """On disk for good before the database names it."""
        move_for_good(incoming.path, self.original(incoming.sha256))

    def is_empty(self) -> bool:
        return not any(self.root.glob("originals/*"))

    def originals(self) -> list[str]:
        return sorted(path.name for path in self.root.glob(f"originals/??/{'[0-9a-f]' * 64}"))

    def save_preview(self, sha256: str, size: str, jpeg: bytes) -> None:
        with self.scratch() as path:
            path.write_bytes(jpeg)
            move_for_good(path, self.preview(sha256, size))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A path on the store's own disk, so that moving it into place is all or nothing."""
        incoming = self.root / "incoming"
        incoming.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=incoming) as folder:
            yield Path(folder) / "file"

    def clear_leftovers(self) -> None:
        """What a killed process had in hand."""
        for folder in self.root.glob("incoming/*"):
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - LEFTOVER_AFTER_SECONDS:
                    shutil.rmtree(folder)


def write_with_checksum(source: IO[bytes], path: Path) -> Incoming:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        while chunk := source.read(1 << 20):
            digest.update(chunk)
            file.write(chunk)
    return Incoming(path, digest.hexdigest())


def move_for_good(source: Path, target: Path) -> None:
    """After a power cut the target is either whole or absent, and whole once this has returned."""
    with source.open("rb+") as file:
        os.fsync(file.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
    with suppress(OSError):  # Windows, and some network drives, cannot sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

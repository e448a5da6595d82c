"""Uploaded files, kept untouched under their SHA-256."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO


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
    def receive(self, source: BinaryIO) -> Iterator[Incoming]:
        """Hold a file for checking. It is gone afterwards unless it was kept."""
        digest = hashlib.sha256()
        with self.scratch() as path:
            with path.open("wb") as file:
                while chunk := source.read(1 << 20):
                    digest.update(chunk)
                    file.write(chunk)
            yield Incoming(path, digest.hexdigest())

    def keep(self, incoming: Incoming) -> None:
        """On disk for good before the database names it."""
        with incoming.path.open("rb+") as file:
            os.fsync(file.fileno())
        _move(incoming.path, self.original(incoming.sha256))

    def save_preview(self, sha256: str, size: str, jpeg: bytes) -> None:
        with self.scratch() as path:
            path.write_bytes(jpeg)
            _move(path, self.preview(sha256, size))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A path on the store's own disk, so that moving it into place is all or nothing."""
        incoming = self.root / "incoming"
        incoming.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=incoming) as folder:
            yield Path(folder) / "file"


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)

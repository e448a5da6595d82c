"""Previews for the web process, which must neither grow nor crash with what it is sent.

A small PNG or JPEG is decoded here. Anything else gets a process of its own, which takes about
0.2 s to start, and gives all its memory back.
"""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath

from PIL import Image

from app.errors import InputError
from app.images import previews, sivis
from app.images.frames import VIDEO_SUFFIXES
from app.images.previews import Preview

MOST_LIGHT_BYTES = 12 * 2**20
MOST_LIGHT_PIXELS = 4_200_000
PATIENCE_SECONDS = 120

# The same two threads every time, since the allocator keeps freed memory for each thread.
_decoders = ThreadPoolExecutor(2, "decoder")


def render(path: Path, name: str, longest_px: int | None) -> Preview:
    return _decoders.submit(_render, path, name, longest_px).result()


def _render(path: Path, name: str, longest_px: int | None) -> Preview:
    if _is_light(path, name, longest_px):
        return previews.make(path, name, longest_px)
    # -P keeps a folder called `app` in the working folder from being imported.
    command, task = [sys.executable, "-P", "-m", __name__], pickle.dumps((path, name, longest_px))
    try:
        done = subprocess.run(
            command, input=task, stdout=subprocess.PIPE, timeout=PATIENCE_SECONDS, check=True
        )
    except subprocess.SubprocessError as error:
        raise InputError(
            f"{name}: decoding it crashed, ran out of memory or never ended"
        ) from error
    result: Preview | InputError = pickle.loads(done.stdout)
    if isinstance(result, InputError):
        raise result
    return result


def _is_light(path: Path, name: str, longest_px: int | None) -> bool:
    suffix = PurePath(name).suffix.lower()
    if path.stat().st_size > MOST_LIGHT_BYTES or suffix in VIDEO_SUFFIXES:
        return False
    if suffix == sivis.SUFFIX:
        return True
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as picture:
            # A progressive JPEG is held whole, however small it is drawn.
            if longest_px and not picture.info.get("progressive"):
                picture.draft(None, (longest_px, longest_px))
            return picture.width * picture.height <= MOST_LIGHT_PIXELS
    except (OSError, ValueError):
        return False


def _answer() -> Preview | InputError:
    try:
        return previews.make(*pickle.load(sys.stdin.buffer))
    except InputError as error:
        return error


if __name__ == "__main__":
    pickle.dump(_answer(), sys.stdout.buffer)

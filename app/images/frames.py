"""The frames of a capture file: one for a photo, a few spread through a short video."""

from pathlib import Path, PurePath

import numpy as np
from PIL import Image

from app import limits
from app.errors import InputError, TooLargeError
from app.images import decode
from app.images.decode import DecodedPhoto, Grey

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi")
SUFFIXES = decode.SUFFIXES + VIDEO_SUFFIXES
FRAMES_PER_VIDEO = 4


def read_frames(path: Path) -> list[Grey]:
    return [frame.grey() for frame in open_capture(path, path.name)]


def open_capture(path: Path, name: str, enough_px: int | None = None) -> list[DecodedPhoto]:
    """`name` gives the kind of file and opens any error message; stored files have no suffix."""
    with path.open("rb") as file:
        data = file.read(limits.MAX_PHOTO_BYTES + 1)
    is_video = PurePath(name).suffix.lower() in VIDEO_SUFFIXES
    try:
        if not data:
            raise InputError("the file is empty")
        if len(data) > limits.MAX_PHOTO_BYTES:
            raise TooLargeError(f"it is larger than {limits.MAX_PHOTO_BYTES // 2**20} MB")
        return _video_frames(path, data) if is_video else [decode.decode(data, name, enough_px)]
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error


def _video_frames(path: Path, data: bytes) -> list[DecodedPhoto]:
    import cv2

    # FFmpeg would also follow a playlist under a video's name to other files and hosts.
    if data[4:8] not in (b"ftyp", b"moov", b"wide", b"mdat") and data[8:12] != b"AVI ":
        raise InputError("it is not an MP4, MOV or AVI video")
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        length = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
        if not video.isOpened() or length < 1:
            raise InputError("the video is corrupt or cut short")
        decode.check_size(
            int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        )
        frames = []
        # The stated length is an estimate, so stay clear of the very end.
        for position in np.unique(np.linspace(0, 0.95 * length, FRAMES_PER_VIDEO, dtype=int)):
            video.set(cv2.CAP_PROP_POS_FRAMES, position)
            found, frame = video.read()
            if not found:
                raise InputError("the video is corrupt or cut short")
            picture = Image.fromarray(frame[..., ::-1])
            frames.append(DecodedPhoto(picture, picture.size))
        return frames
    finally:
        video.release()

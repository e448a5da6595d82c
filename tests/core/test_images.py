import struct
import zlib
from contextlib import suppress
from datetime import date

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from app.errors import InputError, TooLargeError
from app.images.decode import decode
from app.images.frames import read_frames
from tests.samples import encode

# Wider than tall, and bright in its top left corner only.
PICTURE = np.full((64, 96), 40, np.uint8)
PICTURE[:16, :16] = 255


def close_to(grey, expected):
    return grey.shape == expected.shape and np.abs(grey.astype(int) - expected).mean() < 3


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "HEIF"])
def test_exif_rotation_is_applied_exactly_once(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    data = encode(PICTURE, kind, exif=exif.tobytes())
    assert close_to(decode(data, "photo").grey(), np.rot90(PICTURE, -1))
    assert decode(data, "photo").size == decode(data, "photo", enough_px=16).size == (64, 96)


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_deep_images_keep_their_contrast(kind, bits):
    deep = PICTURE.astype(np.uint16) << (bits - 8)
    assert close_to(decode(encode(deep, kind), "photo").grey(), PICTURE)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_twelve_bit_colour_in_a_sixteen_bit_file_keeps_its_contrast(suffix):
    _, data = cv2.imencode(suffix, cv2.merge([PICTURE.astype(np.uint16) << 4] * 3))
    assert close_to(decode(data.tobytes(), "photo").grey(), PICTURE)


def test_the_date_is_the_one_on_which_the_photo_was_taken():
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2027:03:01 09:00:00"
    assert decode(encode(PICTURE, "JPEG", exif=exif), "photo").taken_on is None
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2027:01:05 23:59:00"
    assert decode(encode(PICTURE, "JPEG", exif=exif), "photo").taken_on == date(2027, 1, 5)


def test_a_sivis_frame_is_the_same_as_its_published_png(shared_data):
    series = shared_data / "plate_series"
    (native,) = read_frames(series / "native/dia_22/RASP01_000030.cmpr")
    assert np.array_equal(native, read_frames(series / "photos/day_22.png")[0])


def test_a_video_gives_frames_from_start_to_end(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (96, 64))
    for level in range(0, 200, 5):
        video.write(np.full((64, 96, 3), level, np.uint8))
    video.release()
    levels = [frame.mean() for frame in read_frames(tmp_path / "a.avi")]
    assert levels == sorted(levels) and levels[0] < 10 and levels[-1] > 170


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.png", b"", "the file is empty"),
        ("a.png", b"hello", "not a PNG, JPEG"),
        ("a.gif", encode(PICTURE, "GIF"), "not a PNG, JPEG"),
        ("a.jpg", encode(PICTURE, "JPEG")[:-40], "corrupt or cut short"),
        ("a.png", encode(PICTURE[:8]), "too small"),
        ("a.cmpr", bytes(1000), "a whole SiViS frame has 2,966,149"),
        ("a.mp4", b"#EXTM3U\nother.ts", "not an MP4"),
        ("a.mp4", b"\0\0\0\x18ftypmp42" + bytes(50), "corrupt or cut short"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        read_frames(tmp_path / name)


def test_a_quick_look_at_a_jpeg_still_finds_damage_at_its_end():
    with pytest.raises(InputError, match="cut short"):
        decode(encode(PICTURE, "JPEG")[:-40], "a.jpg", enough_px=8)


def test_huge_stated_dimensions_are_refused_before_decoding():
    png = encode(PICTURE)
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    with pytest.raises(TooLargeError, match="60000 × 60000"):
        decode(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:], "a.png")


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["PNG", "JPEG", "TIFF", "HEIF"]),
    st.integers(0, 400),
    st.binary(min_size=1, max_size=4),
)
def test_damage_anywhere_is_refused_or_harmless(kind, at, junk):
    data = encode(PICTURE, kind)
    with suppress(InputError):
        assert decode(data[:at] + junk + data[at + len(junk) :], "a").grey().ndim == 2

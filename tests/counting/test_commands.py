"""`wormcast count` and `wormcast detect`, and the counter on real photos."""

import csv
import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from app.images.frames import read_frames
from workers.counting import scoring
from workers.counting.plate import Capture, count_plate
from workers.counting.sighting import look


def test_count_reads_days_from_folders_and_skips_other_files(wormcast, photos, tmp_path):
    for day in (1, 2, 3):
        (tmp_path / f"dia_{day}").mkdir()
        Image.fromarray(photos[day]).save(tmp_path / f"dia_{day}" / "frame.tif")
    for name in ("notes.txt", "._day_4.png"):
        (tmp_path / name).write_text("no photo")
    days = json.loads(wormcast("count", tmp_path, "--json").stdout)["days"]
    assert [(d["day"], d["alive"], d["held"]) for d in days] == [
        (1, 8, None),
        (2, 8, None),
        (3, 7, None),
    ]
    assert [worm["state"] for worm in days[2]["worms"]].count("dead") == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("plate.png", "plate.png: there is no day"),
        ("day_1.png", "day_1.png"),
        ("a.txt", "no photos"),
    ],
)
def test_count_refuses_bad_input_in_one_line(wormcast, tmp_path, name, cause):
    (tmp_path / name).write_text("no photo")
    result = wormcast("count", tmp_path)
    assert result.returncode == 1
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_detect_marks_a_rotated_jpeg_as_it_is_shown(wormcast, photos, captures, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(photos[1])).save(tmp_path / "a.jpg", exif=exif, quality=92)
    (image,) = json.loads(wormcast("detect", tmp_path / "a.jpg", "--json").stdout)["images"]
    found = np.array([(worm["x"], worm["y"]) for worm in image["worms"]])
    assert scoring.hits(found, captures[0].frames[0].worms, 5) == len(found) == 8


def test_the_real_plate_is_counted_as_its_authors_did(wormcast, shared_data):
    result = wormcast("count", shared_data / "plate_series" / "photos", "--json")
    days = json.loads(result.stdout)["days"]
    with (shared_data / "plate_series" / "truth.csv").open() as table:
        living = [int(row["day"]) for row in csv.DictReader(table) if row["state"] == "alive"]
    published = [max(living.count(later) for later in range(day["day"], 29)) for day in days]
    assert np.abs(np.subtract([day["alive"] for day in days], published)).mean() <= 0.224
    assert days[-1]["alive"] == 0
    assert not any(day["held"] for day in days)


def test_real_wells_match_themselves_and_no_other(shared_data):
    folder = shared_data / "rigs" / "quantworm_pairs" / "images"
    names = ("well01_t0", "well01_t1", "well02_t0")
    first, again, other = (look(read_frames(folder / f"{name}.jpeg")[0], 55) for name in names)
    same = count_plate([Capture(1, [first]), Capture(2, [again], accepted=True)])
    assert same[1].to_previous is not None
    assert "different plate" in count_plate([Capture(1, [first]), Capture(2, [other])])[1].held

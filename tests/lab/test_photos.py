"""Photos through the API, on a simulated plate of six worms."""

import cv2
import numpy as np
import pytest

from app.assays import service as assays
from app.observations import service as observations
from app.survival.ledger import Count, Method
from tests.samples import encode
from workers.counting.simulate import draw_plate_series

DAYS = [1, 2, 3, 4, 5, 6]
DEATH_DAYS = [2.5, 3.5, 30, 30, 30, 30]


@pytest.fixture(scope="module")
def pictures():
    return dict(draw_plate_series(DEATH_DAYS, DAYS, seed=3))


@pytest.fixture(scope="module")
def files(pictures):
    return {day: encode(grey, compress_level=1) for day, grey in pictures.items()}


@pytest.fixture
def counted(ada, files):
    ada.assay(worms=6)
    for day in DAYS:
        ada.photo(1, day, files[day])
    return alive(ada)


def alive(member, plate_id=1):
    member.work()
    return {one["day"]: one["alive"] for one in member.call("GET", f"/plates/{plate_id}")["visits"]}


def capture(member, day):
    (found,) = (one for one in member.call("GET", "/plates/1/captures") if one["day"] == day)
    return member.call("GET", f"/captures/{found['id']}")


def test_days_may_arrive_in_any_order_and_the_same_photo_counts_once(counted, ada, files):
    assert (counted[1], counted[6]) == (6, 4)
    ada.assay(worms=6)
    for day in (5, 1, 6, 3, 3, 2, 4):
        ada.photo(2, day, files[day])
        ada.work()
    assert alive(ada, 2) == counted
    assert ada.photo(2, 3, files[3])["duplicate"]


def test_one_photo_cannot_count_as_two_days(ada, files):
    ada.assay()
    ada.photo(1, 1, files[1])
    refusal = ada.refused("POST", "/plates/1/photos", data={"day": 2}, files={"file": files[1]})
    assert refusal.startswith("409") and "already counts as N2, plate 1, day 1" in refusal


def test_the_original_is_kept_untouched_whatever_its_name(lab, ada, files):
    ada.assay()
    photo = ada.photo(1, 1, files[1], name='a/b/"evil";.png')
    download = ada.http.get(f"/api/photos/{photo['id']}/original")
    assert download.content == files[1]
    assert "/" not in download.headers["content-disposition"]
    assert not list(lab.settings.data_dir.parent.rglob("*evil*"))


def test_a_refused_file_leaves_nothing_behind(lab, ada):
    ada.assay()
    refusal = ada.refused("POST", "/assays/1/photos", files={"file": ("a.png", b"text")})
    assert "a.png: it is not a PNG" in refusal
    assert not list(lab.settings.data_dir.glob("*/*"))


def test_a_staged_photo_counts_only_once_filed_and_until_set_aside(ada, files):
    ada.assay(worms=6, plates=2)
    unnamed = ada.call("POST", "/assays/1/photos", files={"file": ("IMG_7.png", files[1])})
    renamed = ada.call("POST", "/assays/1/photos", files={"file": ("plate2/day1.png", files[1])})
    assert (unnamed["day"], renamed["id"], renamed["plate_id"], renamed["day"]) == (None, 1, 2, 1)
    assert alive(ada, 2) == {}
    for plate_id, expected in ((2, [{}, {1: 6}]), (1, [{1: 6}, {}])):
        filing = {"photo_id": 1, "plate_id": plate_id, "day": 1}
        ada.call("POST", "/assays/1/filings", {"photos": [filing]})
        assert [alive(ada, 1), alive(ada, 2)] == expected
    ada.call("POST", "/assays/1/filings", {"discard": [1]})
    assert (alive(ada), ada.call("GET", "/assays/1/photos")) == ({}, [])


@pytest.mark.parametrize("fault", ["blank", "blurred"])
def test_a_bad_photo_stays_out_of_the_curve_and_the_advice_until_someone_looks(
    ada, files, pictures, fault
):
    ada.assay(worms=6)
    for day in DAYS[:-1]:
        ada.photo(1, day, files[day])
    bad = np.full_like(pictures[6], 120) if fault == "blank" else cv2.blur(pictures[6], (25, 25))
    ada.photo(1, 6, encode(bad))
    assert 6 not in alive(ada)
    assert ada.call("GET", "/review")[0]["held"] == capture(ada, 6)["held"] is not None
    assert ada.condition()["forecast"]["halt"]["verdict"] == "undecided"
    assert "Needs a look" in ada.page("/assays/1")
    assert "Held, and not in the curve" in ada.page(f"/captures/{capture(ada, 6)['id']}")
    ada.count(1, 6, alive=4)
    assert (alive(ada)[6], ada.condition()["awaiting_review"]) == (4, 0)


def test_a_correction_survives_reprocessing_and_can_be_undone(counted, ada):
    last = capture(ada, 6)
    worm = next(worm for worm in last["call"]["worms"] if worm["state"] == "alive")
    path = f"/captures/{last['id']}/corrections"
    ada.call("POST", path, {"x": worm["x"], "y": worm["y"], "state": "dead"})
    assert alive(ada)[6] == 3
    length_px = round(last["call"]["worm_length_px"])
    ada.call("PUT", "/assays/1/rig", {"name": "Bench", "worm_length_px": length_px})
    assert ada.work().count("look") == len(DAYS)
    assert alive(ada)[6] == 3
    ada.call("DELETE", f"{path}/last")
    assert alive(ada) == counted


def test_a_new_photo_does_not_redo_the_old_ones(counted, ada, pictures):
    ada.photo(1, 6, encode(pictures[6], "JPEG", quality=95))
    assert ada.work().count("look") == 1
    assert "2 of 2" in ada.page(f"/captures/{capture(ada, 6)['id']}")


def test_after_a_transfer_the_app_asks_what_became_of_the_missing(counted, ada):
    for day, grey in draw_plate_series([30, 30], [7, 8], seed=8):
        ada.photo(1, day, encode(grey))
    ada.call("PATCH", f"/captures/{capture(ada, 7)['id']}", {"after_transfer": True})
    assert alive(ada) == counted
    assert "2 worms missing after the transfer" in ada.page("/conditions/1")
    ada.count(1, 7, dead=2)
    assert alive(ada) == counted | {7: 2, 8: 2}
    assert ada.condition()["summary"]["dead"] == 4


def test_a_photo_that_cannot_be_processed_is_a_visible_failure_that_can_be_retried(lab, ada, files):
    ada.assay(worms=6)
    ada.photo(1, 1, files[1])
    (original,) = lab.settings.data_dir.glob("originals/*/*")
    original.write_bytes(b"damaged on disk")
    ada.photo(1, 2, files[2])
    assert 1 not in alive(ada) and 2 in alive(ada)
    assert "1 job failed" in ada.page("/assays/1")
    assert "could not be processed" in capture(ada, 1)["held"]
    original.write_bytes(files[1])
    ada.call("POST", "/assays/1/retries")
    assert alive(ada) == {1: 6, 2: 6}


def test_a_video_is_one_capture_with_marks(ada, pictures, tmp_path):
    height, width = pictures[1].shape
    path = tmp_path / "plate.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 5, (width, height))
    for _ in range(8):
        video.write(cv2.cvtColor(pictures[1], cv2.COLOR_GRAY2BGR))
    video.release()
    ada.assay(worms=6)
    photo = ada.photo(1, 1, path.read_bytes(), name=path.name)
    assert alive(ada) == {1: 6}
    assert ada.http.get(f"/api/photos/{photo['id']}/full").headers["content-type"] == "image/jpeg"


def test_losses_from_view_are_shown_both_ways_and_flagged_where_one_arm_has_them(lab, ada):
    ada.assay("steady", "restless", worms=40)
    with lab.sessions.begin() as db:
        for plate_id, lost in ((1, 0), (2, 12)):
            counts = [(2, 40, 0), (4, 40 - lost, 0), (10, 0, 40 - lost)]
            observations.replace_photo_counts(
                db,
                assays.load_plate(db, plate_id, for_writing=True),
                [Count(*count, method=Method.PHOTO) for count in counts],
            )
    page = ada.page("/assays/1")
    assert "restless has lost more worms from view" in page and "steady has lost" not in page
    assert "10.0 days with such worms censored, and 8.2 with them dead" in page
    details = {"name": "Trial", "start_date": "2026-11-02", "day_zero": "adult"}
    assert ada.condition(2)["summary"]["dead"] == 28
    ada.call("PUT", "/assays/1", details | {"lost_as_dead": True})
    assert ada.condition(2)["summary"]["dead"] == 40

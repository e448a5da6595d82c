"""Printed labels, seen again in photos of a simulated plate."""

import base64
import re

import cv2
import numpy as np
import pytest
import zxingcpp

from tests.samples import encode
from workers.counting.simulate import draw_plate_series


@pytest.fixture(scope="module")
def pictures():
    return dict(draw_plate_series([30] * 6, [1, 2], seed=3))


@pytest.fixture
def codes(ada):
    return [plate["code"] for plate in ada.assay(plates=2, worms=6)["conditions"][0]["plates"]]


def with_labels(grey, *codes):
    """Each lies askew in a corner, clear of the dish."""
    photo = cv2.copyMakeBorder(grey, 0, 0, 0, 260, cv2.BORDER_REPLICATE)
    for at, code in enumerate(codes):
        symbol = zxingcpp.create_barcode(f"https://lab.example.org/p/{code}", zxingcpp.QRCode)
        qr = np.array(symbol.to_image(scale=4))
        turn = cv2.getRotationMatrix2D((len(qr) / 2, len(qr) / 2), 8, 1)
        qr = cv2.GaussianBlur(cv2.warpAffine(qr, turn, qr.shape, borderValue=255), (3, 3), 0.8)
        photo[200 * at : 200 * at + len(qr), -len(qr) :] = qr // 2 + 30
    return encode(photo, compress_level=1)


def stage(member, name, data):
    member.call("POST", "/assays/1/photos", files={"file": (name, data)})
    member.work()
    return member.call("GET", "/assays/1/photos")


def test_a_sheet_has_a_code_for_each_plate_and_its_link_opens_that_plate(ada, codes):
    drawn = re.findall(r"data:image/svg\+xml;base64,([^\"]+)", ada.page("/assays/1/labels"))
    assert len({base64.b64decode(one) for one in drawn}) == 2
    opened = ada.http.get(f"/p/{codes[1]}", follow_redirects=False)
    assert opened.headers["location"] == f"/assays/1/score?page=1#{codes[1]}"


def test_a_label_files_its_photo_even_against_the_files_name(ada, codes, pictures):
    assert stage(ada, "plate1_day1.png", with_labels(pictures[1], codes[1])) == []
    assert ada.call("GET", "/plates/1")["visits"] == []
    assert [(one["day"], one["alive"]) for one in ada.call("GET", "/plates/2")["visits"]] == [
        (1, 6)
    ]


def test_a_photo_waits_without_a_day_or_with_two_labels_or_a_foreign_one(ada, codes, pictures):
    foreign = ada.assay()["conditions"][0]["plates"][0]["code"]
    stage(ada, "a.png", with_labels(pictures[1], codes[0]))
    stage(ada, "b_day1.png", with_labels(pictures[1], *codes))
    waiting = stage(ada, "plate1_day1.png", with_labels(pictures[1], foreign))
    assert [(one["plate_id"], one["day"]) for one in waiting] == [(1, None), (None, 1), (None, 1)]


def test_a_photo_sent_as_another_plate_than_its_label_is_held(ada, codes, pictures):
    ada.photo(1, 1, with_labels(pictures[1], codes[1]))
    ada.work()
    (capture,) = ada.call("GET", "/plates/1/captures")
    assert "label of another plate" in capture["held"]
    assert "Count it anyway" in ada.page("/captures/1")
    ada.call("PATCH", "/captures/1", {"accepted": True})
    ada.work()
    assert ada.call("GET", "/plates/1")["visits"][0]["alive"] == 6


def test_a_label_on_the_dish_is_no_worm_and_holds_the_photo(ada, codes, pictures):
    grey = pictures[1].copy()
    symbol = zxingcpp.create_barcode(f"https://lab.example.org/p/{codes[0]}", zxingcpp.QRCode)
    qr, middle = np.array(symbol.to_image(scale=3)), len(grey) // 2
    grey[middle : middle + len(qr), middle : middle + len(qr)] = qr
    stage(ada, "day1.png", encode(grey, compress_level=1))
    capture = ada.call("GET", "/captures/1")
    assert "label covers part of the plate" in capture["held"]
    assert 4 <= len(capture["call"]["worms"]) <= 6


def test_a_transfer_noted_at_the_bench_stops_the_next_photo_being_compared(ada, codes, pictures):
    for day, grey in pictures.items():
        ada.photo(1, day, encode(grey, compress_level=1))
    for transferred in (False, True):
        ada.call("PUT", f"/codes/{codes[0]}/transfers/1", {"on": transferred})
        ada.work()
        assert (ada.call("GET", "/captures/2")["call"]["to_previous"] is None) == transferred

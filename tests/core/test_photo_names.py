from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.captures.naming import ConditionNames, day_in, read_filing

START = date(2027, 1, 1)
CONDITIONS = [
    ConditionNames(1, "N2", {11: "1", 12: "2"}),
    ConditionNames(2, "N2 metformin", {21: "1", 22: "2"}),
    ConditionNames(3, "daf-2", {31: "1", 32: "12", 33: "Blue"}),
    ConditionNames(4, "5 mM", {41: "1"}),
    ConditionNames(5, "vitamin D3", {51: "1"}),
]


def filed(path, taken_on=None, conditions=CONDITIONS):
    filing = read_filing(path, taken_on, START, conditions)
    return filing.plate_id, filing.day


@pytest.mark.parametrize(
    ("path", "plate_and_day"),
    [
        ("N2/plate2_day04.png", (12, 4)),
        ("Day 7\\N2_Metformin\\Plate 01.JPG", (21, 7)),
        ("daf2_p12_d3.tif", (32, 3)),
        ("daf-2_1_day10.png", (31, 10)),
        ("N2Plate1Day5.heic", (11, 5)),
        ("plate photos/blue/day-2.png", (33, 2)),
        ("dia_22/cond_B/placa_2/RASP01_000030.cmpr", (22, 22)),
        ("2027-01-01 trial/N2/plate1/20270109_101500.jpg", (11, 8)),
        ("dia_22/cond_F/placa_2/RASP01_000030.cmpr", (None, 22)),
        ("N2/plate3_day4.png", (None, 4)),
        ("plate1_day4.png", (None, 4)),
        ("N2 and daf-2/plate1_day4.png", (None, 4)),
        ("day4/N2_plate1_day5.png", (11, None)),
        ("media_5/N2_plate1_03.02.2027.png", (11, None)),
        ("N2/day4/2.jpg", (12, 4)),
        ("N2/day4/IMG_0002.jpg", (None, 4)),
        ("N2/Trial 2/day4/scan.jpg", (None, 4)),
        ("daf-2; daf-16/p1_d4.jpg", (None, 4)),
        ("2.5 mM/p1_d4.jpg", (None, 4)),
        ("5mM/p1_d4.jpg", (41, 4)),
        ("vitamin D3/p1_2027-01-10.jpg", (51, 9)),
        ("IMG_0042.jpg", (None, None)),
    ],
)
def test_names_and_folders_give_the_plate_and_day_or_leave_them_open(path, plate_and_day):
    assert filed(path) == plate_and_day


def test_the_camera_date_gives_the_day_only_where_the_name_does_not():
    assert filed("IMG_1.jpg", date(2027, 1, 6))[1] == 5
    assert filed("day2.jpg", date(2027, 1, 6))[1] == 2
    assert filed("IMG_1.jpg", date(2000, 1, 1))[1] is None


def test_an_assay_of_one_plate_takes_any_photo_that_names_no_other():
    only = [ConditionNames(1, "N2", {11: "1"})]
    assert filed("photos/day_04.png", conditions=only) == (11, 4)
    assert filed("plate2/day_04.png", conditions=only) == (None, 4)


@given(
    st.integers(0, 999),
    st.sampled_from(["day", "Day ", "DAY_0", "dia_", "d"]),
    st.sampled_from(["x/", "N2_", ""]),
)
def test_every_spelling_of_a_day_is_read(day, word, before):
    assert day_in(f"{before}{word}{day}.png") == day


@given(st.text(max_size=40))
def test_any_name_gives_a_plate_of_the_assay_or_none(path):
    plate_id, day = filed(path)
    assert plate_id in (None, 11, 12, 21, 22, 31, 32, 33, 41, 51)
    assert day is None or 0 <= day <= 1000

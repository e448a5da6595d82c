import csv
from contextlib import suppress
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app import names
from app.errors import InputError
from app.imports.plain import read_plain_table
from app.imports.positions import read_positions
from cli.tables import settled

CLEAN = "condition,plate,day,alive\n50 µM,1,0,10\n50 µM,1,2.5,8\n50 µM,2,0,9\n"


def read(text):
    return read_plain_table(text if isinstance(text, bytes) else text.encode(), "counts.csv")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r").encode("utf-8-sig"),
        "Lifespan, trial 2\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
        CLEAN.replace("condition,plate,day,alive", ' Condition , "PLATE",Day (days),Alive'),
        CLEAN.replace("50 µM,1,2.5,8", " 50  µm ,01,2.5,8.0") + "50 µM,2,3,NA\n50 µM,2,4,\n",
        CLEAN.replace("1,2.5,8", "\uff11,2.5,\uff18") + "50 µM,Total,0,19\nTotal:,,,27\n",
        CLEAN.replace("50 µM,2", "condition,plate,day,alive\n50 µM,2"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(saved):
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\xff\xfe\x81", "not a text table"),
        ("condition,day,alive\n", "a header but no counts"),
        ("strain,alive\nN2,5", "a column for the day"),
        ("condition,day,eggs\nN2,0,5", "no column for alive or dead"),
        ("condition,day,alive,Live\nN2,0,5,5", "two columns mean alive"),
        ("condition,day,alive\nN2,0,ten", 'line 2: alive is "ten"'),
        ("condition,day,alive\nN2,-1,5", 'line 2: day is "-1"'),
        ("condition,day,alive\nN2,2027-01-02,5", "need the date of day 0"),
        ("condition,day,alive\nN2,0,2.5", "write a whole number"),
        ("condition;day;alive\nN2;0;1.000", "write a whole number"),
        ("condition,day,alive\nN2,1,5,10", "4 cells under a header of 3"),
        ("condition,day,alive\nN2,0,5\n,1,4", "line 3: condition is empty"),
        ("condition,plate,day,alive\nN2,1,0,5\nN2,,1,4", "line 3: plate is empty"),
        ("condition,plate,day,alive\nN2,1,0,5\nN2,n/a,1,4", "line 3: plate is empty"),
        ("condition,day,alive\n#REF!,0,5", "spreadsheet error"),
        ("condition,day,alive\nN2,0,5\nN2,0,6", "already on line 2"),
        ('condition,day,alive\n"N2,0,5\nN2,1,4', "quotation mark"),
        ("condition,day,alive,dead\nN2,0,10,0\nN2,1,6,1", "leaves 9, but alive is 6"),
    ],
)
def test_a_table_that_cannot_be_read_for_sure_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_table_of_losses_keeps_its_survivors_when_cut_at_a_day():
    (condition,) = read("condition,plate,day,dead\nN2,1,3,1\nN2,1,9,4\nN2,2,5,2\nN2,2,9,3")
    assert [(one.alive, one.last_day) for one in settled(condition, as_of=6)] == [(4, 5), (3, 5)]


def test_positions_in_pixels_are_refused():
    with pytest.raises(InputError, match='x is "640", not a number from 0 to 1'):
        read_positions(b"condition,day,x,y\nN2,1,640,480", "positions.csv")


@given(
    st.lists(
        st.text(min_size=1, max_size=12).map(names.tidy).filter(bool),
        min_size=1,
        max_size=4,
        unique_by=names.key,
    ),
    st.lists(st.integers(0, 500), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_any_names_and_counts_survive_the_round_trip(conditions, deaths, separator):
    text = StringIO()
    rows = [(name, day, dead) for name in conditions for day, dead in enumerate(deaths)]
    csv.writer(text, delimiter=separator).writerows([("condition", "day", "dead"), *rows])
    found = [
        (one.name, c.day, c.dead) for one in read(text.getvalue()) for c in one.plates[0].counts
    ]
    assert found == rows


@given(st.text('0123456789,;."\n\r -eN\x00', max_size=60))
def test_nonsense_is_read_or_refused_but_never_crashes(body):
    with suppress(InputError):
        assert all(
            plate.start >= 0 for one in read("condition,day,alive\n" + body) for plate in one.plates
        )

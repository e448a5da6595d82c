from hypothesis import given
from hypothesis import strategies as st

from app.assays.schedule import read_days, write_days


def test_days_are_read_as_people_type_them():
    assert read_days(" 1;3 , 8 – 12 / 2,20-22 ") == {1, 3, 8, 10, 12, 20, 21, 22}
    assert write_days([1, 2, 4, 6, 8, 10, 11, 12, 13, 14]) == "1, 2-10/2, 11-14"


@given(st.sets(st.integers(0, 30)) | st.sets(st.integers(0, 1000)))
def test_any_days_come_back_from_their_text(days):
    assert read_days(write_days(days)) == days


@given(st.text("0123456789-/, x", max_size=12))
def test_any_text_gives_days_within_the_limit_or_names_its_fault(text):
    try:
        assert all(0 <= day <= 1000 for day in read_days(text))
    except ValueError as error:
        assert "is not a day" in str(error)

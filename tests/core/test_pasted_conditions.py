import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.assays.pasted import read_conditions
from app.errors import InputError

ROWS = [
    ["Strain", "Compound", "Dose (µM)", "No. of plates", "Worms/plate", "Control?", "Who"],
    ["N2", "DMSO", "", "2", "30", "yes", "A"],
    ["daf-2", "rapamycin", "10", "1", "25", "", "B"],
]


def brief(text):
    return [
        (one.name, one.is_control, [(plate.label, plate.worms) for plate in one.plates])
        for one in read_conditions(text).conditions
    ]


@pytest.mark.parametrize("separator", "\t;,|")
def test_a_row_per_condition_under_a_title(separator):
    text = "Plan for March\r\n\r\n" + "\r\n".join(map(separator.join, ROWS))
    assert brief(text) == [
        ("N2 DMSO", True, [("1", 30), ("2", 30)]),
        ("daf-2 rapamycin 10 µM", False, [("1", 25)]),
    ]
    assert read_conditions(text).ignored == ["Who"]


def test_a_row_per_plate_and_a_bare_list():
    text = "condition,plate,n\nN2,A,30\nn2 ,B,28"
    assert brief(text) == [("N2", False, [("A", 30), ("B", 28)])]
    assert [name for name, _, _ in brief("N2, 25 °C\ndaf-2; daf-16")] == [
        "N2, 25 °C",
        "daf-2; daf-16",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("N2\t3\t30", "needs a header"),
        ("strain\tworms\nN2\tmany", 'line 2: worms is "many"'),
        ("strain\ttemperature\nN2\t15\nN2\t25", '"N2" is given twice'),
        ("strain,plates\nN2,9999", "at most 500 plates"),
        ("strain,plates\nN2, fed,3", "more cells than the header"),
        ("strain\tplates", "no conditions"),
        (" ", "is empty"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read_conditions(text)


@given(st.lists(st.sampled_from([*ROWS[0], *ROWS[2], "plate", "\t", ",", "\n", '"', "\0"])))
def test_any_text_gives_named_conditions_or_a_cause(pieces):
    try:
        assert all(one.name for one in read_conditions("".join(pieces)).conditions)
    except InputError as error:
        assert "The pasted table" in str(error)


def test_names_under_merged_cells_are_filled_down():
    assert brief("condition,plate\nN2,A\n,B") == [("N2", False, [("A", None), ("B", None)])]
    text = "strain,drug,dose,unit,replicates\nN2,DMSO,,,1\n,rapa,100,µM,1"
    assert [name for name, _, _ in brief(text)] == ["N2 DMSO", "N2 rapa 100 µM"]

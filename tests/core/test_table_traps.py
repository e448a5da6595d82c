"""Tables as labs keep them, each of which invites a wrong reading that looks right."""

from io import BytesIO
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter import Workbook

from app.errors import InputError, TooLargeError
from app.imports.grid import Bounds
from app.imports.reader import read_table
from app.imports.reading import Layout, Question, Reading
from tests.core.test_table_layouts import read, remarks


def totals(findings):
    """Each condition's worms: at the start, dead and censored."""
    found = {}
    for condition in findings.conditions:
        visits = [visit for plate in condition.plates for visit in plate.ledger().visits]
        start = sum(plate.start for plate in condition.plates)
        found[condition.name] = start, sum(v.dead for v in visits), sum(v.censored for v in visits)
    return found


NEW_DEAD = "|N2,10,2,3|N2,12,8,5|N2,14,20,5|N2,16,25,6|N2,18,12,6|N2,20,4,6"
LIVING = "|N2,1,30,0|N2,10,28,2|N2,12,20,2|N2,14,10,3|N2,16,3,3|N2,18,0,3"
TWO_PLATES = "|N2,1,10,2|N2,1,12,8|N2,1,14,5|N2,2,10,1|N2,2,12,9|N2,2,14,4"
FALLING = "|0,30,30|10,29,20|14,25,5|18,0,0"

UNAIDED = {
    "censored so far": (f"Strain,Day,Dead,Cumulative censored{NEW_DEAD}", {"N2": (77, 71, 6)}),
    "total censored": (f"Strain,Day,Dead,Total censored{NEW_DEAD}", {"N2": (77, 71, 6)}),
    "the day's total": ("Strain,Day,Dead,Total censored|N2,3,4,2|N2,5,1,0", {"N2": (7, 5, 2)}),
    "a total of the day's reasons": (
        "Strain,Day,Dead,Lost,Bagged,Total censored"
        "|a,1,2,1,0,1|a,2,8,0,1,1|a,3,9,1,1,2|a,4,3,0,2,2",
        {"a": (28, 22, 6)},
    ),
    "titles of plates": (
        "Plate 1|Day,Dead|10,3|12,1|Plate 2|Day,Dead|10,5|12,1",
        {"table": (10, 10, 0)},
    ),
    "alive and a total": (f"Strain,Day,Alive,Total censored{LIVING}", {"N2": (30, 27, 3)}),
    "more censored than gone": (
        "Strain,Day,Alive,Censored|N2,0,40,0|N2,4,37,3|N2,6,34,6|N2,8,32,6|N2,9,31,6|N2,12,0,7",
        {"N2": (40, 33, 7)},
    ),
    "only the dead run": (
        "Strain,Day,Cumulative dead,Censored|N2,3,2,2|N2,5,7,0|N2,7,9,1|N2,9,10,0",
        {"N2": (13, 10, 3)},
    ),
    "the living show which runs": (
        "Strain,Day,Alive,Dead,Censored|N2,3,7,2,1|N2,5,3,4,1|N2,7,0,2,2",
        {"N2": (10, 8, 2)},
    ),
    "running beside new, by name": (
        "Day,N2 cumulative dead,N2 censored|10,2,1|12,10,0|14,25,2|16,27,0",
        {"N2": (30, 27, 3)},
    ),
    "a plate called All": (
        f"Strain,Plate,Day,Dead{TWO_PLATES}|N2,All,10,3|N2,All,12,17|N2,All,14,9",
        {"N2": (29, 29, 0)},
    ),
    "a pooled column": (
        "Day,N2 1,N2 2,N2 pooled|0,30,30,60|10,25,27,52|14,0,0,0",
        {"N2": (60, 60, 0)},
    ),
    "censored beside each": (
        "Day,N2,censored,daf-2,censored|0,30,0,30,|10,27,1,30,|14,7,2,20,|20,0,0,0,",
        {"N2": (30, 27, 3), "daf-2": (30, 30, 0)},
    ),
    "censored beside one": ("Day,N2,censored|0,30,0|10,27,1|12,10,0|14,0,0", {"N2": (30, 29, 1)}),
    "dead and censored beside each": (
        "Day,a,dead,censored,b,dead,censored|0,30,0,0,30,0,0|10,27,2,1,30,0,0|12,0,27,0,0,28,2",
        {"a": (30, 29, 1), "b": (30, 28, 2)},
    ),
    "n in a title": (
        "N2 (n=30)|Day,Dead|10,3|12,9|14,2||daf-2 (n=25)|Day,Dead|10,1|12,3|14,1",
        {"N2": (30, 14, 0), "daf-2": (25, 5, 0)},
    ),
    "days over measures": (
        ",,Day 10,,Day 12,,Day 14,|Strain,Plate,dead,cens,dead,cens,dead,cens|N2,1,2,1,8,0,5,0",
        {"N2": (16, 15, 1)},
    ),
    "measures in days": (
        "Strain,D10 dead,D10 lost,D12 dead,D12 lost,D14 dead|N2,2,1,8,0,5",
        {"N2": (16, 15, 1)},
    ),
    "titles under one header": (
        "Day,Dead,Censored|N2,,|10,3,0|14,9,1|18,2,0|daf-2,,|14,3,0|24,9,0|28,2,0",
        {"N2": (15, 14, 1), "daf-2": (14, 14, 0)},
    ),
    "rows of statistics": (
        "Worm,Strain,Lifespan|1,N2,12|2,N2,14|3,N2,16|Median lifespan,N2,14|SD,N2,1.6|n,N2,3",
        {"N2": (3, 3, 0)},
    ),
    "a dose by its unit": (
        "Metformin (mM),Lifespan|0,10|0,10|50,12|50,14",
        {"0": (2, 2, 0), "50": (2, 2, 0)},
    ),
    "the day under censored": ("Strain,Lifespan,Censored|a,12,|a,,6|a,8,8|a,14,", {"a": (4, 2, 2)}),
    "a temperature": ("Day,Temp,N2|0,20,30|10,20,27|12,20,10|14,20,0", {"N2": (30, 30, 0)}),
}


@pytest.mark.parametrize("case", UNAIDED)
def test_what_the_table_shows_is_read_unaided(case):
    text, truth = UNAIDED[case]
    assert totals(read(text)) == truth


ASKED = {
    "censored never falls": (f"Strain,Day,Dead,Censored{NEW_DEAD}", "so far", {"N2": (77, 71, 6)}),
    "beside the living": (f"Strain,Day,Alive,Censored{LIVING}", "so far", {"N2": (30, 27, 3)}),
    "written when it changes": (
        "Strain,Day,Dead,Censored|a,1,1,1|a,2,2,|a,3,8,2|a,4,3,|a,5,3,3|a,6,2,|a,7,1,4",
        "so far",
        {"a": (24, 20, 4)},
    ),
    "comments between days": (
        "Day,Dead|on FUdR,|10,3|transferred,|12,9|14,1",
        "Comments",
        {"table": (13, 13, 0)},
    ),
    "dead for a reason": ("Strain,Age,Fate|a,10,died on wall|a,12,dead", "Dead", {"a": (2, 2, 0)}),
    "an unnamed sum": (
        f"Strain,Plate,Day,Dead{TWO_PLATES}|N2,3,10,3|N2,3,12,17|N2,3,14,9",
        "leave it out",
        {"N2": (29, 29, 0)},
    ),
    "a sum with a slip": (
        f"Strain,Plate,Day,Dead{TWO_PLATES}|N2,All,10,3|N2,All,12,16|N2,All,14,9",
        "leave it out",
        {"N2": (29, 29, 0)},
    ),
    "a sum of conditions": (
        "Day,both,a,b|0,60,30,30|10,49,29,20|14,30,25,5|18,0,0,0",
        "leave it out",
        {"a": (30, 30, 0), "b": (30, 30, 0)},
    ),
    "numbered groups": (
        f"Day,Group 1,Group 2{FALLING}",
        "Different",
        {"Group 1": (30, 30, 0), "Group 2": (30, 30, 0)},
    ),
    "numbered plates": (f"Day,Rapa 1,Rapa 2{FALLING}", "Plates", {"Rapa": (60, 60, 0)}),
    "notes": (
        "Strain,Day of death,Notes|a,12,male|a,6,crawled off|a,7,bagged - censor|a,18,",
        "Censored",
        {"a": (4, 2, 2)},
    ),
    "only a reason": ("Strain,Lifespan,Reason|a,12,|a,6,sick|a,14,", "Censored", {"a": (3, 2, 1)}),
    "a note against the status": (
        "Strain,Day,Status,Notes|a,10,1,|a,12,1,censor this one|a,12,1,",
        "Censor",
        {"a": (3, 2, 1)},
    ),
    "n in headings": (
        "Day,N2 (n=30),daf-2 (n=30)|10,2,0|12,8,1|14,19,2|16,1,1",
        "new deaths",
        {"N2": (30, 30, 0), "daf-2": (30, 4, 0)},
    ),
    "worms scored": (
        "Strain,Day,Total,Dead|a,10,30,2|a,12,27,8|a,14,19,12|a,16,5,5",
        "unexplained",
        {"a": (30, 27, 3)},
    ),
    "losses left unsaid": (
        "Strain,Day,Live,Dead|a,0,30,0|a,10,25,4|a,12,10,13|a,14,0,9",
        "unexplained",
        {"a": (30, 26, 4)},
    ),
    "removed": (
        "Strain,Day,Alive,Removed|a,0,30,0|a,10,25,2|a,14,0,1",
        "as censored",
        {"a": (30, 27, 3)},
    ),
    "a plate marked": (
        "Strain,Plate,Day,Dead,Exclude|a,1,10,9,0|a,1,12,3,0|a,2,5,8,1|a,2,6,2,1",
        "leave out",
        {"a": (12, 12, 0)},
    ),
    "an unlabelled mean": (
        "Strain,Lifespan|a,12|a,14|a,16|a,14|a,14|a,1.63",
        "leave it out",
        {"a": (4, 4, 0)},
    ),
    "a total for each age": ("Strain,Lifespan,Total|a,10,3|a,12,9", "Yes", {"a": (12, 12, 0)}),
    "deaths by the title": (
        "Number dead|Day,a|10,12|12,8|14,3|16,1",
        "new deaths",
        {"a": (24, 24, 0)},
    ),
}


@pytest.mark.parametrize("case", ASKED)
def test_what_it_leaves_open_is_asked_and_one_answer_is_right(case):
    text, label, truth = ASKED[case]
    with pytest.raises(Question) as asked:
        read(text)
    (answer,) = [one for one in asked.value.remark.choices if label in one.label]
    assert totals(read(text, **answer.changes)) == truth


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Day,a,b|8,95,100|10,80,90|12,40,70|14,0,20", "Percentages"),
        ("Strain,D10,D12,D14,Censored|a,2,8,10,3", "on which days"),
        ("Strain,Day,Alive,Notes|a,0,30,|a,10,26,2 crawled off", "no column counts the censored"),
        ("a|Plate,0,10,12|1,30,20,0||b|Plate,0,20,24|2,30,29,0", "line 6: a second header"),
        ("Day,a,b,c|0,9,9,9|5,4,4,4|Day,a,b,d|1,9,9,9|6,3,3,3", "line 4: a second header"),
        ("Strain,Lifespan,Strain,Lifespan|a,10,b,20|a,12,b,22", "two columns mean"),
        ("Strain,Day died,Day censored|a,12,|a,14,6", "censored on day 6, but died later"),
        ("Strain,Plate,n,Day,Dead|a,1,60,10,28|a,2,60,10,27", "for all of them together"),
        (",a (n=60),,b (n=60),|Day,P1 dead,P2 dead,P1 dead,P2 dead|9,3,4,1,1", "them together"),
        ("% a|10\t2|12\t10|14\t20|16\t26|18\t28", "not running totals"),
        ("Week,Day,Strain,Dead|1,3,a,1|1,5,a,4|2,1,a,9", "start again"),
        ("Time in hours|t,a|0,30|4,20|8,5|12,0", "What is the unit"),
    ],
)
def test_what_has_no_sure_reading_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_what_the_margins_contradict_is_flagged():
    noted = "Strain,Day,Alive,Censored,Notes|a,0,30,0,|a,9,26,1,bagged|a,14,0,0,contaminated"
    assert "no worm is censored (line 4)" in remarks(read(noted))
    assert "speaks of 30 worms" in remarks(read("Worms per plate:,30|Strain,Day,Dead|a,9,3"))


def test_running_is_meant_for_the_columns_that_can_be():
    assert totals(read(f"Strain,Day,Dead,Lost{NEW_DEAD}", losses="running")) == {"N2": (77, 71, 6)}
    assert totals(read(f"Strain,Day,Alive,Lost{LIVING}", losses="running")) == {"N2": (30, 27, 3)}


def test_worms_that_are_numbered_are_no_condition():
    text = "Worm,a,b|1,12,20|2,14,22|Mean,13,21|SEM,1,1|n,2,2"
    assert totals(read(text, layout=Layout.LIFESPANS)) == {"a": (2, 2, 0), "b": (2, 2, 0)}


def test_a_heading_says_what_day_zero_means():
    assert read("Strain,Days since L4,Dead|a,9,3").day_zeros == {"": "l4"}


def test_a_workbook_of_merged_headings_and_totals():
    file = BytesIO()
    with Workbook(file) as book:
        sheet = book.add_worksheet()
        for first, name in ((1, "N2"), (7, "daf-2")):
            sheet.merge_range(0, first, 0, first + 5, name)
            for at, plate in enumerate(("Plate 1", "Plate 2", "Total")):
                sheet.merge_range(1, first + 2 * at, 1, first + 2 * at + 1, plate)
        sheet.write_row(2, 0, ["Day", *["dead", "cens"] * 6])
        sheet.write_row(3, 0, [10, 2, 1, 3, 0, 5, 1, 0, 0, 1, 0, 1, 0])
        sheet.write_row(4, 0, [12, 9, 0, 8, 1, 17, 1, 5, 1, 6, 0, 11, 1])
        sheet.write_row(5, 0, [14, 3, 0, 2, 0, 5, 0, 4, 0, 3, 0, 7, 0])
        sheet.write_row(6, 0, ["Total", 14, 1, 13, 1, 27, 2, 9, 1, 10, 0, 19, 1])
    assert totals(read(file.getvalue())) == {"N2": (29, 27, 2), "daf-2": (20, 19, 1)}


@given(
    st.lists(st.tuples(st.integers(2, 9), st.integers(0, 3)), min_size=1, max_size=8),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_columns_headed_as_running_are_never_misread(losses, dead_run, censored_run, has_alive):
    dead, censored = map(list, zip(*losses, strict=True))
    start = sum(dead) + sum(censored)
    columns = {"day": range(1, len(dead) + 1)}
    for name, new, is_running in (("dead", dead, dead_run), ("censored", censored, censored_run)):
        columns["cumulative " * is_running + name] = accumulate(new) if is_running else new
    if has_alive:
        columns["alive"] = [start - gone for gone in accumulate(map(sum, losses))]
    rows = [columns, *zip(*columns.values(), strict=True)]
    try:
        found = read("|".join(",".join(map(str, row)) for row in rows))
    except Question as question:
        assert "hardly ever falls" in str(question)
    else:
        assert totals(found) == {"table": (start, sum(dead), sum(censored))}


@pytest.mark.parametrize("text", ["day,dead|1,2|2,1|3,1|4,1", "day,a,b,c|0,9,9,9|5,0,0,0"])
def test_rows_are_bounded_however_they_are_laid_out(text):
    data = text.replace("|", "\n").encode()
    with pytest.raises(TooLargeError, match="more than 4 rows or counts"):
        read_table(data, "t.csv", Reading(), bounds=Bounds(1000, 1000, 4, 1000))
    with pytest.raises(TooLargeError, match="more than 4 different values"):
        read_table(data, "t.csv", Reading(), bounds=Bounds(1000, 1000, 1000, 4))

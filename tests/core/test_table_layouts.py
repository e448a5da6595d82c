"""One small experiment, written in every layout, and the tables that must not be guessed at."""

from contextlib import suppress
from datetime import date
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from app import limits
from app.errors import InputError, TooLargeError
from app.imports.reader import read_table
from app.imports.reading import Layout, Question, Reading, Role
from app.survival.estimates import life_table
from app.survival.ledger import CensorReason

# Day, dead and censored.
TRUTH = {
    "wild type": [(4, 1, 1), (9, 2, 0), (15, 1, 0)],
    "daf-2": [(9, 1, 0), (15, 3, 1)],
}
WORMS = [
    (name, day, is_dead)
    for name, rows in TRUTH.items()
    for day, dead, censored in rows
    for is_dead in [1] * dead + [0] * censored
]


def read(text, **choices):
    data = text if isinstance(text, bytes) else text.replace("|", "\n").encode()
    return read_table(data, "table.csv", Reading(**choices))


def events(findings):
    found = {}
    for condition in findings.conditions:
        table = life_table(plate.ledger() for plate in condition.plates)
        rows = zip(table.days, table.dead, table.censored, strict=True)
        found[condition.name] = [tuple(row) for row in rows if row[1] or row[2]]
    return found


def per_worm(header, row):
    return "|".join([header, *(row(*worm) for worm in WORMS)])


def remarks(findings):
    return " ".join(remark.text for remark in findings.remarks)


def workbook(**sheets):
    file = BytesIO()
    with Workbook(file, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 2, 1, row)
    return file.getvalue()


LAYOUTS = {
    "new counts": "Strain;Age (days);No. dead;Bagged;Crawled off|wild type;4;1;1;|wild type;9;2;;"
    "|wild type;15;1;0;0|daf-2;9;1;;|daf-2;15;3;;1",
    "running totals": "genotype,day,alive,dead,censored|wild type,4,3,1,1|wild type,9,1,3,1"
    "|wild type,15,0,4,1|daf-2,9,4,1,0|daf-2,15,0,4,1",
    "running by name": "group,day,cumulative dead,cumulative censored|wild type,4,1,1"
    "|wild type,9,3,|wild type,15,4,1|daf-2,9,1,0|daf-2,15,4,1",
    "counts by date": "strain,start date,date,dead,censored|wild type,2026-01-01,2026-01-05,1,1"
    "|wild type,2026-01-01,10 Jan 2026,2,0|wild type,2026-01-01,16/01/2026,1,0"
    "|daf-2,2026-01-01,10/01/2026,1,0|daf-2,2026-01-01,46038,3,1",
    "blocks under titles": "wild type|Day,Dead,Censored|4,1,1|9,2,0|15,1,0|Total,4,1|"
    "|daf-2|Day,Dead,Censored|9,1,0|15,3,1|Scored by hand",
    "blocks side by side": "wild type,,,,daf-2,,|Day,Dead,Censored,,Day,Dead,Censored"
    "|4,1,1,,9,1,0|9,2,0,,15,3,1|15,1,0,,,,",
    "names over measures": ",wild type,,daf-2,|Day,dead,censored,dead,censored|4,1,1,0,0|9,2,,1,"
    "|15,1,0,3,1",
    "measures under names": "Day,wild type,,daf-2,|,dead,lost,dead,lost|4,1,1,0,0|9,2,,1,"
    "|15,1,0,3,1",
    "measures in names": "day\twild type dead\twild type censored\tdaf-2_dead\tdaf-2_censored"
    "|4\t1\t1\t\t|9\t2\t\t1\t|15\t1\t\t3\t1",
    "rows for a day": "Day,,wild type,daf-2|4,Dead,1,0|,Censored,1,0|9,Dead,2,1|,Censored,,"
    "|15,Dead,1,3|,Censored,0,1",
    "a column per day": "Strain,What,Day 4,Day 9,Day 15|wild type,dead,1,2,1"
    "|wild type,censored,1,0,0|daf-2,dead,0,1,3|daf-2,censored,0,0,1",
    "status and count": "strain,day,status,count|wild type,4,dead,1|wild type,4,lost,1"
    "|wild type,9,dead,2|wild type,15,dead,1|daf-2,9,dead,1|daf-2,15,dead,3|daf-2,15,censored,1",
    "units and totals": per_worm("id,type,age,event|,,days,", lambda n, d, e: f"7,{n},{d},{e}")
    + "|Total,,110,8",
    "excluded": per_worm("strain,age,event,excluded|daf-2,3,1,1", lambda n, d, e: f"{n},{d},{e},0"),
    "oasis": "# a comment|% wild type [5]|#days\tdead\tcensored|4\t1\t1|9\t2|15\t1\t0|"
    "|%daf-2|9\t1\t0|15\t1\t1|15\t2\t0",
    "oasis in spaces": "% wild type|4 1 1|9  2 0|15 1 0|% daf-2 [5]|9 1 0|15 3 1",
    "prism": per_worm("Days,wild type,daf-2", lambda n, d, e: f"{d},{',' * (n == 'daf-2')}{e}"),
    "status": per_worm("Genotype,Time,Status", lambda n, d, e: f"{n},{d},{e}"),
    "dead flag": per_worm("condition,day,dead", lambda n, d, e: f"{n},{d},{e}"),
    "censored flag": per_worm("line,lifespan,censored", lambda n, d, e: f"{n},{d},{not e}"),
    "a legend": per_worm("line,age,Censor (1 = dead)", lambda n, d, e: f"{n},{d},{e}"),
    "alive flag": per_worm("line,lifespan,alive", lambda n, d, e: f"{n},{d},{1 - e}"),
    "letters": per_worm("line,days,how it ended", lambda n, d, e: f"{n},{d},{'CD'[e]}"),
    "both flags": per_worm(
        "line,day,dead,lost", lambda n, d, e: f"{n},{d},{e},{'no' if e else 'yes'}"
    ),
    "marks": per_worm("line,lifespan,censored", lambda n, d, e: f"{n},{d},{'' if e else 'x'}"),
    "words": per_worm("type,age,what", lambda n, d, e: f"{n},{d},{'Died' if e else 'bagged'}"),
    "hours": per_worm("strain,Age at death (h),event", lambda n, d, e: f"{n},{24 * d},{e}"),
    "two dates": per_worm(
        "strain,born,death date,censor date",
        lambda n, d, e: f"{n},31-Dec,{',' * (not e)}{d}-Jan",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_worms_unaided(layout):
    assert events(read(LAYOUTS[layout])) == TRUTH


@pytest.mark.parametrize(
    "text",
    [
        "Day,N2 plate 1,N2 plate 2,Total|0,10,8,18|5,7,8,15|9,2,3,5|12,0,0,0",
        "Day,N2_1,N2_2|0,10,8|5,7,8|9,2,3|12,0,0",
        "N2_1,N2_2,Day|10,8,0|7,8,5|2,3,9|0,0,12",
        "Day,N2,N2|0,10,8|5,7,8|9,2,3|12,0,0",
        "Day,N2,|,1,2|0,10,8|5,7,8|9,2,3|12,0,0",
        "strain,day,P1,P2|N2,0,10,8|N2,5,7,8|N2,9,2,3|N2,12,0,0",
        "Trial of March||strain,plate,0,5,9,12|N2,1,10,7,2,0|N2,2,8,8,3,0",
        "strain plate D0 D5 D9 D12|N2  1 10 7 2 0|N2  2 8 8 3 0",
    ],
)
def test_live_counts_side_by_side_keep_their_plates(text):
    (condition,) = read(text).conditions
    found = {plate.label: [count.alive for count in plate.counts] for plate in condition.plates}
    assert (condition.name, found) == ("N2", {"1": [10, 7, 2, 0], "2": [8, 8, 3, 0]})


def test_plates_numbered_through_take_their_condition_from_the_row_above():
    found = read(",a,,b,|Day,P1,P2,P3,P4|0,9,9,9,9|4,5,6,7,8").conditions
    assert [(c.name, p.label) for c in found for p in c.plates] == list(
        zip("aabb", "1234", strict=True)
    )


QUESTIONS = {
    "inverted flag": (
        per_worm("strain,age,censored", lambda n, d, e: f"{n},{d},{e}"),
        "is a death",
    ),
    "R's 1 and 2": (per_worm("strain,time,status", lambda n, d, e: f"{n},{d},{e + 1}"), "Dead"),
    "unknown flag": (per_worm("strain,lifespan,ok", lambda n, d, e: f"{n},{d},{e}"), "for a death"),
    "no unit": (per_worm("strain,time,event", lambda n, d, e: f"{n},{24 * d},{e}"), "Hours"),
    "day or month": (
        per_worm(
            "strain,start date,date,event", lambda n, d, e: f"{n},1/1/26,{d + 1}/1/26,{e}"
        ).replace("16/1/26", "2026-01-16"),
        "The day",
    ),
    "merged names": (
        "strain,day,dead,censored|wild type,4,1,1|,9,2,0|,15,1,0|daf-2,9,1,0|,15,3,1",
        "repeats the one above",
    ),
    "unknown factor": (
        per_worm("strain,mate,age,event", lambda n, d, e: f"{n},{'ab'[d % 2]},{d},{e}"),
        "Pool",
    ),
}


@pytest.mark.parametrize("case", QUESTIONS)
def test_an_ambiguous_table_is_asked_about_and_a_choice_settles_it(case):
    text, label = QUESTIONS[case]
    with pytest.raises(Question) as asked:
        read(text)
    (answer,) = [one for one in asked.value.remark.choices if label in one.label]
    assert events(read(text, **answer.changes)) == TRUTH


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("strain,day,dead|a,1,1|a,2,3|a,3,6|a,4,8|a,5,9", "hardly ever falls"),
        ("Day,a,b|3,1,0|5,4,2|7,2,6|9,1,1", "does not say what its numbers count"),
        ("Day,a,b|0,100,100|5,80,90|7,20,50|9,0,0", "starts at 100"),
        ("Day,a,b|0,100,100|5,83.3,90|7,20,50|9,0,0", "fractions or percentages"),
        (",,a,,b|Day,dead,lost,dead,lost|4,1,1,0,1", "which condition"),
        ("strain,day,total|a,0,9|a,0,8|a,3,5", "no column for alive or dead"),
        ("strain,day,event,worms|a,3,1,4|a,3,0,1|a,5,1,7", "how many worms each row"),
        ("strain,day,dead,sick|a,3,1,4|a,5,3,0", "worms that left the plate"),
        ("strain,day,% alive|a,0,100|a,0,100|a,5,80", "fractions or percentages"),
        ("a,b|12,20|14,22|11,", "no column is headed as a day"),
        ("strain,age,dead|a,3,1|a,4,0|a,6,1", "holds only 1 and 0"),
        ("strain,born,death date|a,20-Feb,5-Mar", "no year"),
        ("strain,born,death date|a,20-Mar,5-Mar", "15 days before day 0"),
        ("strain,born,death date|a,13/1/26,1/14/26", 'line 2: death date is "1/14/26", not a date'),
        ("strain,age,status|a,3,dead|a,3,sick", 'line 3: status is "sick"'),
        ("strain,age,status|a,3,dead|a,4,", 'line 3: status is ""'),
        ("strain,lifespan,dead,censored|a,3,1,0|a,3,1,1", "line 3: this worm is both"),
        ("worm,day,status|1,1,alive|1,2,alive|1,3,alive|1,4,dead", "alive on several days"),
        ("strain,lifespan,n|a,3,4|a,5,2", "how many worms each row"),
        ("% a [3]|4\t5\t0", "began with 3 worms, but the table accounts for 5"),
        ("% a|4\t5\t0|% A|4\t1\t0", "already began on line 1"),
        ('strain,day,dead,notes|a,3,2,"5 in|a,5,4,|a,7,1,', "quotation mark"),
        (
            "strain,day,alive,dead|"
            + "|".join(f"a,{n // 2},{20 - n // 2 + n * 5 % 11},{n // 2}" for n in range(30)),
            "replica set",
        ),
    ],
)
def test_what_cannot_be_read_for_sure_is_never_guessed(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_choices_do_what_they_say():
    assert events(read("a,b|12,20|12,", layout=Layout.LIFESPANS)) == {
        "a": [(12, 2, 0)],
        "b": [(20, 1, 0)],
    }
    dated = "strain,born,death date|a,20-Feb,5-Mar"
    assert [events(read(dated, year=year))["a"][0][0] for year in (2023, 2024)] == [13, 14]
    assert events(read("date,dead|2026-01-09,2", day_zero=date(2026, 1, 2))) == {
        "table": [(7, 2, 0)]
    }
    columns = {"column A": Role.DAY, "column B": Role.DEAD}
    assert events(read("3,2|5,4", column=columns)) == {"table": [(3, 2, 0), (5, 4, 0)]}


def test_worms_never_lost_are_alive_if_the_start_is_known():
    def alive(text, **choices):
        return [p.ledger().alive for p in read(text, **choices).conditions[0].plates]

    losses = "condition,plate,day,dead|a,1,3,2|a,2,3,4"
    assert (alive(losses), alive(losses, worms_per_plate=10)) == ([0, 0], [8, 6])
    assert "taken as finished" in remarks(read(losses))
    assert alive("% a [9]|3\t2\t1") == [6]
    assert alive("day,at risk,dead,censored|3,30,2,1|5,27,10,0") == [17]
    assert alive("% a [9]|3\t2\t1", survivors="censored") == [0]
    assert alive("strain,plate,n,day,dead|a,1,10,3,2|a,2,9,3,4") == [8, 5]
    assert alive("strain,plate,n,day,dead|a,1,6,3,2|a,2,6,3,4") == [0, 0]  # the condition's total


def test_reasons_strain_and_treatment_are_kept():
    found = read("strain,drug,dose,day,dead,censored,bagged|N2,met,0,3,2,3,1|N2,met,50,3,2,1,0")
    count = found.conditions[0].plates[0].counts[0]
    assert (count.censored, count.reasons) == (3, ((CensorReason.BAGGED, 1),))
    assert found.details["", found.conditions[1].name] == ("N2", "met 50")


def test_repeats_are_pooled_with_their_own_plates_until_made_trials():
    text = "trial,strain,plate,day,alive|A,N2,1,0,9|A,N2,1,4,5|B,N2,1,0,7|B,N2,1,4,1"
    pooled = read(text)
    assert [plate.label for plate in pooled.conditions[0].plates] == ["A/1", "B/1"]
    apart = read(text, **pooled.remarks[0].choices[0].changes)
    assert [(one.assay, one.plates[0].start) for one in apart.conditions] == [("A", 9), ("B", 7)]


@pytest.mark.parametrize(
    ("rows", "flag"),
    [
        ("a,10,9|a,12,8|a,15,3|a,45,1", "1 worm on day 45 or later, the rest by day 15"),
        ("a,3,30|b,3,30|c,3,1", "may be mistyped: c"),
        ("a,0,3|a,12,2", "Dead on day 0"),
        ("daf-2,3,2|daf2,3,4", "daf-2 = daf2"),
        (
            "|".join(f"{name},{day},{day % 3 + 1}" for name in "ab" for day in range(1, 7)),
            "very same",
        ),
    ],
)
def test_the_implausible_is_flagged(rows, flag):
    assert flag in remarks(read(f"condition,day,dead|{rows}"))


def test_a_workbook_is_read_from_the_sheet_that_has_lifespans():
    start = date(2026, 1, 1)
    rows = [(name, start, date(2026, 1, 1 + day), bool(dead)) for name, day, dead in WORMS]
    worms = [("strain", "set up date", "date", "died"), *rows]
    found = read(workbook(eggs=[("strain", "day", "eggs"), ("a", 1, 30)], worms=worms))
    assert (events(found), found.sheet, found.header_line) == (TRUTH, "worms", 3)
    assert found.start_dates == {"": start}
    with pytest.raises(Question, match="2 sheets"):
        read(workbook(one=worms, two=worms))
    both = read(workbook(one=worms, two=worms), sheet="*")
    assert [one.assay for one in both.conditions] == ["one", "one", "two", "two"]
    with pytest.raises(InputError, match='line 4: strain is "#N/A", a spreadsheet error'):
        read(workbook(one=[worms[0], ("#N/A", *rows[0][1:]), *rows]))


def test_an_overblown_workbook_is_refused(monkeypatch):
    far = BytesIO()
    with Workbook(far) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "day")
        sheet.write("XFD1048576", 1)
    with pytest.raises(TooLargeError, match="stray cells"):
        read(far.getvalue())
    bomb = BytesIO(workbook(one=[("day", "dead"), (3, 2)]))
    with ZipFile(bomb, "a", ZIP_DEFLATED) as zipped:
        zipped.writestr("xl/padding.xml", bytes(2_000_000))
    monkeypatch.setattr(limits, "MAX_WORKBOOK_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(TooLargeError):
        read(bomb.getvalue())


CELLS = (
    "day,date,dead,alive,censored,strain,plate,status,n,total,N2,% a,#,0,1,1,2,7,2.5,,,3-Mar,1/2"
)


@settings(max_examples=600)
@given(
    st.sampled_from(list(LAYOUTS.values())),
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 6), st.sampled_from(CELLS.split(",")))),
    st.sampled_from([None] * 7 + list(Layout)),
)
def test_a_mangled_table_is_read_or_refused_but_never_crashes(text, edits, layout):
    rows = [line.replace("\t", ",").replace(";", ",").split(",") for line in text.split("|")]
    for row, column, cell in edits:
        line = rows[row % len(rows)]
        line[column % len(line)] = cell
    with suppress(InputError):
        for condition in read("|".join(map(",".join, rows)), layout=layout).conditions:
            assert all(plate.ledger().alive >= 0 for plate in condition.plates)

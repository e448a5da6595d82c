"""Any assay, in any export, adds up and imports again to the same numbers."""

import csv
from collections import Counter
from datetime import date
from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app import names
from app.exports.formats import FORMATS
from app.exports.raw import Cohort, RawData
from app.imports.reader import read_table
from app.imports.reading import Reading
from app.survival.estimates import life_table
from app.survival.ledger import CensorReason, Count, Method, PlateCounts

AWKWARD = ["=1+1", "Total", "none", "day", "N2 dead", "a, b; c", "'x", '"q"', "50", "% x [3]", "#1"]
AWKWARD += ["wild type", "treatment", "mean", "bagged", "3-Mar", "+FUdR", "N2_1", "N2_2", "#REF!"]
AWKWARD += ["All", "N2 (n=3)", "worm", "SD", "median"]
NAMES = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=8).map(names.tidy).filter(bool)
FEW = st.integers(0, 4)


@st.composite
def counts(draw, day):
    censored = draw(FEW)
    reasons = ((draw(st.sampled_from(CensorReason)), draw(st.integers(0, censored))),)
    return draw(
        st.sampled_from(
            [
                Count(day, None, draw(FEW), censored, reasons=reasons if reasons[0][1] else ()),
                Count(day, alive=draw(st.integers(0, 14))),
                Count(day, draw(st.integers(0, 14)), draw(FEW), 0, Method.PHOTO),
            ]
        )
    )


@st.composite
def ledgers(draw, label):
    days = draw(st.sets(st.sampled_from([0, 1, 2, 3.25, 5, 8, 1 / 3, 21, 150]), max_size=6))
    plate = PlateCounts(
        label,
        draw(st.integers(1, 14)),
        [draw(counts(day)) for day in sorted(days)],
        dead_reasons=draw(st.sampled_from([(), (CensorReason.BAGGED,)])),
        censored_from_day=draw(st.sampled_from([None, None, 4])),
    )
    return plate.ledger().halted() if draw(st.booleans()) else plate.ledger()


@st.composite
def assays(draw):
    some_names = st.lists(NAMES, min_size=1, max_size=3, unique_by=names.key)
    cohorts = [
        Cohort(name, [draw(ledgers(label)) for label in draw(some_names)], draw(NAMES), "", not at)
        for at, name in enumerate(draw(some_names))
    ]
    cohorts[0].plates[0] = PlateCounts(cohorts[0].plates[0].label, 3, [Count(2, dead=1)]).ledger()
    return RawData(draw(NAMES), date(2026, 3, 2), cohorts, ["Interim, with a comma."], "L4")


def exported(data, name):
    file = BytesIO()
    FORMATS[name].write(data, file)
    return file.getvalue()


def events(plates):
    table = life_table(plates)
    rows = zip(table.days.round(12), table.dead, table.censored, strict=True)
    return [row for row in rows if row[1] or row[2]]


def visits(plate):
    return [
        (
            round(v.day, 12),
            v.dead,
            v.censored,
            v.alive,
            v.method,
            v.lost,
            round(v.died_after_day, 12),
            sum((Counter({why: n}) for why, n in v.reasons), Counter()),
        )
        for v in plate.visits
    ]


def check_round_trip(data, name):
    findings = read_table(exported(data, name), name, Reading())
    found = findings.conditions
    assert name in ("oasis.txt", "prism.csv") or set(findings.day_zeros.values()) == {"l4"}
    again = {one.name: [plate.ledger() for plate in one.plates] for one in found}
    for cohort in data.cohorts:
        plates, start = again.pop(cohort.name, []), sum(plate.start for plate in cohort.plates)
        assert events(plates) == events(cohort.plates)
        gone = sum(visit.dead + visit.censored for plate in plates for visit in plate.visits)
        assert start == gone + sum(plate.alive for plate in plates)
        if name in ("counts.csv", "raw-data.xlsx"):
            for before, after in zip(cohort.plates, plates, strict=True):
                assert (after.label, after.start) == (before.label, before.start)
                assert not before.visits or visits(after) == visits(before)
        if name == "worms.csv":
            assert {p.label: p.alive for p in plates if p.start} == {
                p.label: p.alive for p in cohort.plates if p.start
            }
    assert not again


@pytest.mark.parametrize("name", [name for name in FORMATS if not name.endswith("xlsx")])
@given(data=assays())
def test_a_text_export_imports_again_to_the_same_numbers(name, data):
    check_round_trip(data, name)


@settings(max_examples=15)
@given(assays())
def test_a_workbook_imports_again_to_the_same_numbers_and_holds_no_formula(data):
    check_round_trip(data, "raw-data.xlsx")
    with ZipFile(BytesIO(exported(data, "raw-data.xlsx"))) as book:
        assert not any(b"<f>" in book.read(part) for part in book.namelist())


@given(assays())
def test_every_row_of_counts_adds_up_and_no_cell_is_a_formula(data):
    gone = {}
    for row in csv.DictReader(StringIO(exported(data, "counts.csv").decode())):
        plate = row["condition"], row["plate"]
        gone[plate] = gone.get(plate, 0) + int(row["dead"]) + int(row["censored"])
        assert int(row["start"]) == gone[plate] + int(row["alive"])
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row.values())

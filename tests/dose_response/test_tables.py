"""Tables in the layouts that labs keep, through the command."""

import re
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from app.dose_response.analysis import analyse
from app.dose_response.methods import methods
from app.dose_response.reading import read_table
from app.dose_response.records import Protocol
from app.dose_response.sheet import Choices, Seen
from app.errors import InputError

DOSES = [(0, 0, 0), (0.5, 1, 2), (1, 3, 7), (2, 9, 8), (4, 16, 4), (8, 20, 0)]
MEASURES = ("lc50", "ec50", "teratogenic_index")


def table(header, row):
    return "\n".join([header, *(row(*dose) for dose in DOSES)]) + "\n"


def per_embryo(header, row):
    def rows(dose, dead, malformed):
        states = ["dead"] * dead + ["edema"] * malformed + ["normal"] * (20 - dead - malformed)
        return "\n".join(row(dose, at, state) for at, state in enumerate(states))

    return table(header, rows)


PLAIN = table("compound,concentration,n,dead,malformed", lambda c, d, m: f"X,{c},20,{d},{m}")
LAYOUTS = {
    "semicolons": "Run 4\n\n" + PLAIN.replace(",", ";").replace(".", ",") + "Total;;120;49;21\n",
    "alive": table(
        "Chemical,Dose (µM),Alive,Dead,Abnormal",
        lambda c, d, m: f"X,{c or 'Control'},{20 - d},{d},{m}",
    ),
    "mixed units": table(
        "compound,conc,total,dead,malformed",
        lambda c, d, m: f"X,{f'{c} uM' if c < 2 else f'{c / 1000} mM'},20,{d},{m}",
    ),
    "shared controls": PLAIN.replace("X,0,", "DMSO,0,"),
    "times in headings": table(
        "compound,conc,n,Dead 24 h,Dead (96 hpf),malformed",
        lambda c, d, m: f"X,{c},20,{d // 2},{d},{m}",
    ),
    "times in rows": table(
        "compound,conc,dpf,n,dead,malformed",
        lambda c, d, m: f"X,{c},4,20,{d},{m}\nx,{c},1,20,{d // 2},0",
    ),
    "flags": per_embryo(
        "compound,conc,well,dead,yolk edema",
        lambda c, at, state: f"X,{c},A{at},{int(state == 'dead')},{int(state != 'normal')}",
    ),
    "words": per_embryo("compound,conc,phenotype", lambda c, at, state: f"X,{c},{state.title()}"),
    "embryos sharing wells": per_embryo(
        "compound,conc,well,embryo,status", lambda c, at, state: f"X,{c},A1,{at},{state}"
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_numbers_of_the_plain_table(compounds, layout):
    plain, found = compounds(PLAIN)["X"], compounds(LAYOUTS[layout])
    assert list(found) == ["X"] and plain["teratogenic_index"]["estimate"] > 1
    for measure in MEASURES:
        assert found["X"][measure] == pytest.approx(plain[measure])
    assert [row["dead"] for row in found["X"]["doses"]] == [row["dead"] for row in plain["doses"]]


def test_a_workbook_is_read_from_the_sheet_that_has_the_counts(compounds, tmp_path):
    with Workbook(path := tmp_path / "run.xlsx") as book:
        book.add_worksheet("Notes").write_row(0, 0, ["Done by", "Ada"])
        sheet = book.add_worksheet("Counts")
        sheet.write_row(1, 0, ["Compound", "Concentration (mg/L)", "N", "Dead", "Malformed"])
        for at, (dose, dead, malformed) in enumerate(DOSES, 2):
            sheet.write_row(at, 0, ["X", dose, 20, dead, malformed])
    found = compounds(path)["X"]
    assert (found["unit"], found["lc50"]) == ("mg/L", compounds(PLAIN)["X"]["lc50"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("20,3,7", "20,23,7"), "line 4: 23 dead is more than the 20"),
        (PLAIN.replace("20,16,4", "20,16,19"), "line 6: 19 malformed is more than the 4 that"),
        (PLAIN.replace("X,1,", "X,-1,"), "not their logarithms"),
        (PLAIN.replace("concentration", "dose (log M)"), "not their logarithms"),
        (PLAIN.replace("X,1,", "X,,"), "line 4: there is no concentration"),
        (PLAIN.replace("X,1,", ",1,"), "line 4: there is no compound"),
        (PLAIN.replace("X,8,", 'X,"8,000",'), "could be in thousands"),
        (PLAIN.replace("X,1,", "X,1 uM,").replace("X,2,", "X,2 mg/L,"), "both uM and mg/L"),
        (PLAIN.replace("20,3,7", "20,15%,7"), "not a percentage"),
        (PLAIN.replace("20,3,7", "20,2.5,7"), "whole number"),
        (PLAIN.replace("dead", "dead (%)"), "no column for dead"),
        (PLAIN.replace(",n,", ",size,"), "need a column n"),
        (PLAIN.replace("20,0,0", "20,,0"), "line 2: dead is empty here, and is never 0"),
        (PLAIN.splitlines()[0], "no rows"),
        (LAYOUTS["semicolons"].replace("X;8;", "X;8.000;"), "could be in thousands"),
        (LAYOUTS["words"].replace("Dead", "Daed", 1), "line 22: not known as a phenotype: daed"),
        (LAYOUTS["words"].replace("Normal", ""), "phenotype is empty here, and is never normal"),
        (LAYOUTS["flags"].replace("A1,", "A0,"), "well A0 is also on line 2"),
        (LAYOUTS["times in rows"].replace("dpf", "site"), '"site" may tell different tests apart'),
        (LAYOUTS["times in rows"].replace("4,20,9,8", "4,20,3,8"), "4 dead at 24 h but 3 at 96 h"),
        (LAYOUTS["times in rows"].replace("4,20,9,8", "4,16,5,8"), "Keep the dead in n"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(run, text, cause):
    with pytest.raises(InputError) as refusal:
        run(text)
    assert cause in str(refusal.value)


def test_a_blank_is_not_a_zero_unless_it_is_said_to_be(compounds):
    blank = PLAIN.replace("20,3,7", "20,,").replace("20,9,8", "20,9,")
    found, without = compounds(blank)["X"], compounds(PLAIN.replace("X,1,20,3,7\n", ""))["X"]
    assert found["lc50"] == without["lc50"]
    assert found["doses"][3]["malformed"] == {"count": 0, "of": 0}
    assert found["warnings"] == [
        "Incomplete: 20 of 120 embryos have no score, and are not counted.",
        "The EC50 leaves out 11 survivors not examined for defects.",
    ]
    assert compounds(blank, "--blanks", "zero")["X"]["doses"][2]["dead"] == {"count": 0, "of": 20}


def test_a_lab_can_name_its_own_defects_and_leave_the_normal_blank(compounds):
    own = LAYOUTS["words"].replace("Edema", "Small eyes").replace("Normal", "")
    found = compounds(own, "--other-words", "defects", "--blanks", "zero")["X"]
    assert found["ec50"] == compounds(PLAIN)["X"]["ec50"]
    assert found["doses"][2]["defects"] == {"small eyes": {"count": 7, "of": 17}}


def test_a_column_and_a_time_can_be_chosen(compounds):
    by_site = LAYOUTS["times in rows"].replace("dpf", "site")
    assert list(compounds(by_site, "--column", "site=compound")) == ["X, 4", "x, 1"]
    early = compounds(LAYOUTS["times in rows"], "--hours", 24)["X"]
    assert (early["hours"], early["doses"][-1]["dead"]["count"]) == (24, 10)


def test_earlier_deaths_count_once_the_living_beside_them_are_scored(compounds):
    early = "".join(f"{dose},A1,24,1\n{dose},A2,24,{int(dose == 3)}\n" for dose in (1, 2, 3))
    found = compounds(f"conc,well,hpf,dead\n{early}1,A2,48,0\n", "--hours", 48)["table"]
    assert [tuple(row["dead"].values()) for row in found["doses"]] == [(1, 2), (0, 0), (2, 2)]
    assert "not finished" in found["lc50"]["reason"]


def singles(hours, state_of):
    rows = ((dose, at, state_of(dead, at)) for dose, dead, _ in DOSES for at in range(20))
    return "".join(f"{dose},A{at},{hours},{state}\n" for dose, at, state in rows if state)


def test_marking_only_the_dead_gives_no_value_at_that_time(compounds):
    header = "conc,well,hpf,phenotype\n"
    early = header + singles(24, lambda dead, at: "dead" if at < dead else "normal")
    found = compounds(early + "1,A9,96,dead\n")["table"]
    assert (found["hours"], found["lc50"]) == (24, compounds(early)["table"]["lc50"])
    assert "96 hpf is not finished" in found["warnings"][0]
    only_dead = header + singles(96, lambda dead, at: "dead" if at < dead else "unscored")
    for text in (early + "1,A9,96,dead\n", only_dead):
        late = compounds(text, "--hours", 96)["table"]
        assert late["lc50"] == dict.fromkeys(["estimate", "lower", "upper"]) | {
            "reason": "The scoring at this time is not finished"
        }
    one_lost = singles(96, lambda dead, at: "normal" * (dead <= at < 19))
    found = compounds(early + one_lost)["table"]
    assert found["hours"] == 96 and found["lc50"]["estimate"]


@pytest.mark.parametrize(
    "control", ["DMSO,0.1 %", "Vehicle,0.1 %", "DMSO 0.1%,0", "0.5% v/v DMSO control,"]
)
def test_a_solvent_with_its_strength_is_a_control(compounds, control):
    text = PLAIN.replace("X,0,20,0", "X,solvent,20,2")
    assert compounds(text.replace("X,solvent", control)) == compounds(text)


def test_a_series_of_solvent_is_a_test_and_a_lack_of_controls_is_said(run, compounds, tmp_path):
    text = PLAIN.replace("X,0,20,0,0", "DMSO,1,20,0,0\nDMSO,2,20,9,0")
    assert list(compounds(text)) == ["DMSO", "X"]
    assert "X: No controls" in run(text, "--figures", tmp_path)
    assert "no controls" in (tmp_path / "2-X.svg").read_text()


def test_a_missing_ec50_is_explained_by_what_was_scored(compounds):
    few = table("conc,n,dead,malformed", lambda c, d, m: f"{c},20,{d},{4 if c == 4 else ''}")
    reason = compounds(few, "--blanks", "unscored")["table"]["ec50"]["reason"]
    assert "the 4 of 51 treated survivors" in reason
    assert "no EC50" in compounds(PLAIN.replace("malformed", "edema"))["X"]["warnings"][0]


@pytest.mark.parametrize(
    ("headings", "chosen", "cause"),
    [
        ("coagulated,no heartbeat", [], "Add a column dead"),
        ("coagulated,no heartbeat", ["coagulated=dead", "no heartbeat=ignore"], "Add a column"),
        ("early,late", ["early=dead", "late=dead"], "Add a column dead"),
        ("mortality (%),malformed", ["mortality (%)=dead"], "is a share"),
    ],
)
def test_no_choice_of_columns_passes_a_part_or_a_share_as_the_dead(run, headings, chosen, cause):
    with pytest.raises(InputError, match=cause):
        run(PLAIN.replace("dead,malformed", headings), *(f"--column={one}" for one in chosen))


def test_the_figure_keeps_its_control_tick_and_names_the_unit(run, tmp_path):
    text = PLAIN.replace("X,0,20,0,0", "X,0,20,0,").replace("concentration", "conc (mM)")
    run(text, "--figures", tmp_path)
    drawn = (tmp_path / "1-X.svg").read_text()
    assert drawn.count(">Control<") == 2 and re.search(r"LC50 [\d.]+ mM", drawn)


def test_a_harmful_solvent_alone_sets_the_background(compounds):
    found = compounds(PLAIN.replace("X,0.5,20,1,2", "X,solvent,20,6,0\nX,0.5,20,6,2"))["X"]
    assert found["mortality"]["background"] > 0.2
    assert "solvent control has more mortality" in found["notes"][0]


def oecd(negative="2,20", positive=6, internal=1):
    rows = [f"P{c},{c},20,{d},\nP{c},internal,4,{internal * (c == 2)},4" for c, d, _ in DOSES[1:]]
    rows += [f"N,negative,24,{negative}", f"P,positive,20,{positive},"]
    return "\n".join(["plate,concentration,n,dead,hatched", *rows])


WATER = ["--oecd-236", "--fertilised-percent", 70, "--oxygen-percent", 80, "--blanks", "unscored"]
WATER += ["--lowest-temperature-c", 25, "--highest-temperature-c", 27]


@pytest.mark.parametrize(
    ("changes", "options", "verdict"),
    [
        ({}, WATER, "valid"),
        ({"negative": "3,20"}, WATER, "invalid"),
        ({"negative": "2,19"}, WATER, "invalid"),
        ({"negative": "2,"}, WATER, "incomplete"),
        ({"positive": 5}, WATER, "invalid"),
        ({}, [*WATER, "--highest-temperature-c", 27.1], "invalid"),
        ({}, [*WATER, "--oxygen-percent", 79], "invalid"),
        ({}, [*WATER, "--fertilised-percent", 69], "invalid"),
        ({}, WATER[:-2], "incomplete"),
    ],
)
def test_the_guideline_is_met_at_its_limits_and_not_past_them(compounds, changes, options, verdict):
    assert compounds(oecd(**changes), *options)["table"]["validity"]["verdict"] == verdict


def test_a_plate_with_two_dead_internal_controls_is_left_out(compounds):
    found = compounds(oecd(internal=2), *WATER)["table"]
    assert found["validity"]["rejected_plates"] == ["P2"]
    assert [row["concentration"] for row in found["doses"]] == [0, 0, 0.5, 1, 4, 8, 0]


def test_the_methods_and_the_verdict_say_what_was_left_out(run):
    assert "OECD 236: valid, with plate P2 rejected" in (shown := run(oecd(internal=2), *WATER))
    assert "No embryo is left at 2:" in shown
    text = oecd(internal=2, positive=5).replace("P4,4,20,16", "P4,4,20,").encode()
    (read,) = read_table(text, "t.csv", Choices(blanks="unscored"), Seen())
    said = methods(analyse(replace(read, protocol=Protocol(oecd_236=True))))
    for part in (
        "at 0.5, 1, 2, 4 and 8 (20 embryos per",
        "negative (24 embryos), internal (20 embryos) and positive (20 embryos)",
        "Plate P2 was rejected",
        "no embryos at 2.",
        "Only 120 of 140 embryos",
        "guideline 236, the test was invalid",
        "Not met: Positive control",
        "negative and internal controls were pooled",
    ):
        assert part in said


def test_the_readable_output_and_a_figure(run, tmp_path):
    text = run(LAYOUTS["words"].replace("X,", "$a^b$,"), "--figures", tmp_path / "figures")
    assert "LC50" in text and "Defects by dose" in text and "7/17 (41%)" in text
    (figure,) = (tmp_path / "figures").iterdir()
    assert "$a^b$" in figure.read_text()


@settings(max_examples=150)
@given(st.sampled_from(sorted(LAYOUTS)), st.data())
def test_a_damaged_table_is_read_or_refused_and_never_crashes(layout, data):
    rows = [line.split(",") for line in LAYOUTS[layout].splitlines()[:30]]
    junk = [
        "",
        "0",
        "-",
        "1e99",
        "1e-99",
        "x",
        "n",
        "dead",
        "control",
        "hours",
        "link",
        "Total",
        "#",
    ]
    for _ in range(3):
        row = data.draw(st.sampled_from(rows))
        row[data.draw(st.integers(0, len(row) - 1))] = data.draw(st.sampled_from(junk))
    with suppress(InputError):
        text = "\n".join(map(",".join, rows)).encode()
        for experiment in read_table(text, "t.csv", Choices(), Seen()):
            assert "NaN" not in analyse(experiment).result.model_dump_json()

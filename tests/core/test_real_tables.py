"""Files as other labs saved them, through the command."""

import csv
import json
import re
import shlex

import pytest
from click.testing import CliRunner

from app.errors import InputError
from cli.main import wormcast

NEEDS_AN_ANSWER = {
    "inverted_censor_statzer.csv": "1 is a death",
    "dates_only_uea.xlsx": "All of them",
}
UNAIDED = [
    "citp_glipizide.xlsx",
    "counts_per_plate_samuelson.csv",
    "cumulative_per_plate_sengupta.csv",
    "dates_no_year_uea.csv",
    "lifespan_machine_RL_031719RAW.csv",
    "lifespan_machine_RL_110918.csv",
    "oasis_wormscope.txt",
    "two_columns_evason.csv",
    "wide_blocks_auwerx.xlsx",
]


def run(*arguments):
    return CliRunner().invoke(wormcast, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("name", [*UNAIDED, *NEEDS_AN_ANSWER])
def test_a_real_table_gives_its_known_reading(shared_data, name):
    path, options = shared_data / "tables" / name, []
    if label := NEEDS_AN_ANSWER.get(name):
        with pytest.raises(InputError) as refusal:
            run("stats", path)
        options = shlex.split(re.search(rf"(--\S+ \S+) \({label}\)", str(refusal.value))[1])
    found = {
        ": ".join(filter(None, [one["assay"], one["name"]])): one
        for one in json.loads(run("stats", path, "--json", *options).stdout)["conditions"]
    }
    with (shared_data / "tables" / "expected.tsv").open() as file:
        expected = [row for row in csv.DictReader(file, delimiter="\t") if row["file"] == name]
    assert sorted(found) == sorted(row["condition"] for row in expected)
    for row in expected:
        one = found[row["condition"]]
        assert (one["dead"], one["censored"]) == (int(row["dead"]), int(row["censored"]))
        assert one["mean"] == pytest.approx(float(row["km_mean"]), abs=0.0051)
        if row["median_tie"] == "0":
            assert one["median"] == pytest.approx(float(row["km_median"]), abs=0.00051)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("replica_set_samuelson.csv", "does not follow a cohort"),
        ("citp_header_only.csv", "no rows"),
    ],
)
def test_a_real_table_that_holds_no_cohort_is_refused(shared_data, name, cause):
    with pytest.raises(InputError, match=cause):
        run("stats", shared_data / "tables" / name)


def test_the_commands_report_what_was_left_out_and_how_columns_were_read(shared_data):
    path = shared_data / "tables" / "dates_no_year_uea.csv"
    assert '"death_date": 12 worms' in run("stats", path).stderr
    shown = run("preview", path, "--column", "treatment=ignore").stdout
    assert re.search(r"set_up_date +start-date", shown)
    assert re.search(r"\nraga +10 +193 +193 ", shown)

import json

import numpy as np
import pytest
from click.testing import CliRunner

from app.errors import InputError
from cli.backtest import backtest
from cli.forecast import forecast
from tests.forecasting.cohorts import condition, lifespans, write_table


def run(command, *arguments):
    """In this process, which saves loading torch for each case."""
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def conditions(*arguments):
    return json.loads(run(forecast, *arguments, "--json").stdout)["conditions"]


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "counts.csv", condition("WT"), condition("daf-2", lifespans(28)))


def write_positions(path, name="WT", plate="P1", days=range(10, 26)):
    random = np.random.default_rng(0)
    rows = [f"{name},{plate},{day},{x},{y}" for day in days for x, y in random.random((30, 2))]
    path.write_text("\n".join(["condition,plate,day,x,y", *rows]))
    return path


def test_the_installed_command_prints_the_documented_json(wormcast, table):
    result = wormcast("forecast", table, "--as-of", 22, "--control", "wt", "--json")
    control, treated = json.loads(result.stdout)["conditions"]
    assert (control["assay"], control["name"], control["as_of"]) == ("", "WT", 22)
    assert set(control["curve"][0]) == {"day", "survival", "lower", "upper"}
    assert set(control["mean_lifespan"]) == {"estimate", "lower", "upper"}
    assert [arm["halt"]["recommended"] for arm in (control, treated)] == [True, False]
    assert treated["against_control"]["control"] == "WT"


def test_the_readable_tables_give_the_advice_and_the_record(table):
    assert "You can stop" in run(forecast, table, "--as-of", 22, "--control", "WT").stdout
    text = run(backtest, table, "--control", "WT").stdout
    assert "2 of 2 halts kept" in text
    assert "1 of 1 verdict" in text


def test_each_assay_is_forecast_on_its_own(tmp_path):
    first, second = condition(assay="a"), condition(lives=lifespans(15), assay="b")
    together = conditions(write_table(tmp_path / "both.csv", second, first), "--as-of", 16)
    assert together[1:] == conditions(write_table(tmp_path / "one.csv", first), "--as-of", 16)


def test_later_counts_and_positions_are_dropped_first(table, tmp_path):
    known = write_positions(tmp_path / "known.csv", days=range(10, 18))
    expected = conditions(table, "--as-of", 17, "--positions", known)
    assert expected != conditions(table, "--as-of", 17)
    table.write_text(table.read_text() + "\n,WT,P1,60,25,0,0")
    everything = write_positions(tmp_path / "all.csv")
    assert conditions(table, "--as-of", 17, "--positions", everything) == expected


@pytest.mark.parametrize(
    ("place", "cause"), [({"name": "N2"}, "condition N2"), ({"plate": "P9"}, "plate P9 of WT")]
)
def test_positions_that_match_no_plate_are_refused(table, tmp_path, place, cause):
    with pytest.raises(InputError, match=f"{cause}, which is not in the table"):
        run(forecast, table, "--positions", write_positions(tmp_path / "positions.csv", **place))


def test_positions_must_name_their_assay_where_there_are_several(tmp_path):
    table = write_table(tmp_path / "counts.csv", condition(assay="a"), condition(assay="b"))
    with pytest.raises(InputError, match="needs an assay column"):
        run(forecast, table, "--positions", write_positions(tmp_path / "positions.csv"))


@pytest.mark.parametrize("option", [("--as-of", "nan"), ("--as-of", -1), ("--tolerance", 5)])
def test_senseless_options_are_refused(table, option):
    assert run(forecast, table, *option).exit_code == 2


def test_a_file_that_holds_no_weights_is_refused(table):
    with pytest.raises(InputError, match="does not hold weights"):
        run(forecast, table, "--weights", table)


def test_a_day_before_the_first_count_is_not_called_finished(wormcast, tmp_path):
    table = tmp_path / "counts.csv"
    table.write_text("condition,day,alive\nN2,4,10\nN2,9,5\n")
    (early,) = json.loads(wormcast("forecast", table, "--as-of", 2, "--json").stdout)["conditions"]
    assert (early["curve"], early["halt"]["verdict"]) == ([], "continue")

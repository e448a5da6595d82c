from dataclasses import replace

import numpy as np
import pytest

from app.errors import InputError
from app.forecasts.result import ForecastMethod
from app.imports.plain import read_plain_table
from app.survival.ledger import Count
from tests.forecasting.cohorts import condition, first_halt_day, lifespans
from workers.forecasting.backtest import backtest


def test_the_replayed_halt_is_the_one_a_lab_would_have_been_given():
    report = backtest([condition()])
    (replay,) = report.conditions
    assert replay.halt.day == first_halt_day(condition())
    assert replay.halt.day + replay.halt.days_saved == replay.last_day
    assert replay.halt.kept and not replay.halt.withdrawn
    assert [score.coverage for score in replay.stages] == [1, 1, 1]
    assert report.summary.share_of_days_saved == replay.halt.days_saved / replay.last_day


def test_a_halt_that_later_counts_belie_is_reported_as_broken_and_withdrawn():
    lives = lifespans()
    lives[lives > 22] += 25
    halt = backtest([condition(lives=lives)]).conditions[0].halt
    assert halt.withdrawn and not halt.kept


def test_a_verdict_lost_to_the_published_rule_survives_the_calibrated_one():
    lives = lifespans()
    arms = [condition("N2"), condition("late gain", np.maximum(lives, 19 + 1.8 * (lives - 19)))]
    summaries = {
        method: backtest(arms, method=method, control="n2").summary for method in ForecastMethod
    }
    assert summaries[ForecastMethod.PUBLISHED].comparisons_surviving == 0
    assert summaries[ForecastMethod.CALIBRATED].comparisons_surviving == 1


def test_conditions_that_cannot_be_scored_are_listed_with_the_reason():
    whole = condition()
    cut_short = [replace(plate, counts=plate.counts[:18]) for plate in whole.plates]
    typo = replace(whole.plates[0], counts=[Count(3, 30), Count(4, 300)])
    report = backtest(
        [
            condition("tiny", lifespans(worms=8)),
            replace(whole, name="running", plates=cut_short),
            replace(whole, name="typo", plates=[typo]),
        ]
    )
    reasons = {skipped.name: skipped.reason for skipped in report.skipped}
    assert report.summary.conditions == 0
    assert "fewer than 10 deaths" in reasons["tiny"]
    assert "not followed to the end" in reasons["running"]
    assert "Plate P1, day 4" in reasons["typo"]


def test_an_unknown_control_is_refused():
    with pytest.raises(InputError, match="no condition is named N3"):
        backtest([condition()], control="N3")


def test_real_scanner_tables_with_quiet_days_left_out_are_replayed(shared_data):
    path = shared_data / "lifespans" / "phillips_lifespan_machine.csv"
    summary = backtest(read_plain_table(path.read_bytes(), path.name)).summary
    assert summary.halts == summary.conditions >= 16
    assert summary.halts_kept >= summary.halts - 2
    assert summary.share_of_days_saved > 0.2
    assert all(stage.coverage > 0.85 for stage in summary.stages)

"""A person outranks the model."""

from dataclasses import replace

import numpy as np
import pytest

from app.survival.calls import WormState
from tests.counting.bench import Bench, column, states_near
from workers.counting.plate import count_plate

ALIVE, DEAD, CENSORED = WormState.ALIVE, WormState.DEAD, WormState.CENSORED
FAINT = 1


@pytest.fixture(scope="module")
def plate():
    """Worm 0 is dead from day 3. Worm 1 dies then too, but is too faint to be found."""
    bench = Bench()
    bench.density[FAINT] = 0.15
    captures = [bench.capture(1), bench.crawl().capture(2)]
    captures += [bench.crawl_all_but(0, FAINT).capture(day) for day in (3, 4, 5)]
    return bench, captures


def corrected(plate, *words):
    bench, captures = plate
    captures = list(captures)
    for day, point, state in words:
        said = [*captures[day - 1].corrections, bench.correction(day, point, state)]
        captures[day - 1] = replace(captures[day - 1], corrections=said)
    return count_plate(captures)


def place(plate, worm):
    return plate[0].midlines[worm].mean(0)


def states(plate, days, point):
    return [states_near(day, plate[0].correction(day.day, point, None)) for day in days]


def test_uncorrected(plate):
    assert column(corrected(plate), "alive") == [7, 7, 6, 6, 6]


def test_removing_a_speck_once_removes_it_on_every_day(plate):
    days = corrected(plate, (4, place(plate, 0), None))
    assert states(plate, days, place(plate, 0)) == [[]] * 5
    assert column(days, "dead") == [0] * 5


def test_a_corpse_added_once_lies_there_on_the_other_days(plate):
    days = corrected(plate, (4, place(plate, FAINT), DEAD))
    assert states(plate, days, place(plate, FAINT))[1:] == [[ALIVE], [DEAD], [DEAD], [DEAD]]
    assert column(days, "dead") == [0, 0, 2, 0, 0]
    assert column(days, "alive") == [8, 8, 6, 6, 6]


def test_a_corpse_that_does_not_show_at_all_can_be_added(plate):
    days = corrected(plate, (4, bare := np.array([600.0, 85]), DEAD))
    assert states(plate, days, bare)[3:] == [[DEAD], [DEAD]]
    assert column(days, "dead") == [0, 0, 1, 1, 0]
    assert days[-1].alive == 6


def test_censoring_a_corpse_replaces_its_death(plate):
    days = corrected(plate, (5, place(plate, 0), CENSORED))
    assert column(days, "dead") == [0] * 5
    assert column(days, "censored") == [0, 0, 1, 0, 0]
    assert column(days, "alive") == [7, 7, 6, 6, 6]


def test_a_corpse_called_alive_dies_the_day_after(plate):
    days = corrected(plate, (4, place(plate, 0) + 8, ALIVE))
    assert column(days, "alive") == [7, 7, 7, 7, 6]
    assert [worm.doubt for worm in days[3].worms if worm.corrected] == [0]


@pytest.mark.parametrize("state", [DEAD, CENSORED])
def test_a_live_worm_can_be_written_off(plate, state):
    days = corrected(plate, (5, place(plate, 4), state))
    assert column(days, "alive") == [7, 7, 6, 6, 5]
    assert (days[-1].dead, days[-1].censored) == (state is DEAD, state is CENSORED)


def test_an_added_live_worm_counts_at_once(plate):
    days = corrected(plate, (5, np.array([600.0, 85]), ALIVE))
    assert column(days, "alive") == [8, 8, 7, 7, 7]
    assert column(days, "dead") == [0, 0, 1, 0, 0]


def test_removing_a_live_worm_on_the_only_day_lowers_the_count(plate):
    bench, captures = plate
    said = [bench.correction(5, place(plate, 4), None)]
    alone, fixed = (count_plate([replace(captures[4], corrections=c)])[0] for c in ([], said))
    assert fixed.alive == alone.alive - 1


def test_the_later_word_wins(plate):
    spot = place(plate, 0)
    days = corrected(plate, (3, spot, None), (3, spot, CENSORED), (3, spot, DEAD))
    assert column(days, "dead") == [0, 0, 1, 0, 0]
    assert column(days, "censored") == [0] * 5

"""A photo that cannot be trusted is held, and changes no other day."""

from dataclasses import replace

import numpy as np
import pytest

from tests.counting import bench as faults
from tests.counting.bench import Bench, column, held_days
from workers.counting.plate import Capture, count_plate
from workers.counting.sighting import look


def another_plate(_grey):
    return Bench(seed=9).photo()


@pytest.mark.parametrize("day", [1, 4, 6])
@pytest.mark.parametrize(
    ("spoil", "word"),
    [
        (faults.blurred, "blurred"),
        (faults.blank, "blank"),
        (faults.fogged, "fogged"),
        (faults.overexposed, "overexposed"),
        (another_plate, "different plate"),
    ],
)
def test_a_bad_photo_is_held_alone(photos, captures, spoil, word, day):
    good = [capture for capture in captures[:6] if capture.day != day]
    days = count_plate([*good, Capture(day, [look(spoil(photos[day]))])])
    assert held_days(days) == [day]
    assert word in days[day - 1].held
    assert (days[day - 1].alive, days[day - 1].dead) == (days[day - 2 if day > 1 else 1].alive, 0)
    assert [call for call in days if not call.held] == count_plate(good)


@pytest.mark.parametrize("spoil", [faults.blurred, faults.blank, faults.overexposed])
def test_a_bad_photo_is_held_with_nothing_to_compare_it_with(photos, spoil):
    assert held_days(count_plate([Capture(1, [look(spoil(photos[1]))])])) == [1]


@pytest.mark.parametrize(("original", "day"), [(1, 2), (3, 4), (2, 5)])
def test_a_photo_saved_again_as_another_day_kills_no_worm(photos, captures, original, day):
    copy = Capture(day, [look(faults.saved_again(photos[original]))])
    days = count_plate([*captures[: day - 1], copy])
    assert held_days(days) == [day]
    assert f"same picture as day {original}" in days[-1].held
    assert days[-1].alive == days[-2].alive > 0


def test_a_copy_that_was_turned_kills_no_worm(photos, captures):
    days = count_plate([*captures[:6], Capture(7, [look(np.rot90(photos[6]))])])
    assert "same picture as day 6" in days[-1].held
    assert days[-1].alive == 2


def test_a_whole_plate_dying_at_once_waits_for_a_person():
    bench = Bench()
    captures = [bench.capture(1), bench.crawl().capture(2), bench.capture(3)]
    assert "at once" in count_plate(captures)[-1].held
    last = count_plate([*captures[:2], replace(captures[2], accepted=True)])[-1]
    assert (last.alive, last.dead, last.held) == (0, 8, None)


def test_no_worms_found_never_means_all_dead():
    bench = Bench(worms=2)
    captures = [bench.crawl().capture(day, hidden=[0, 1] * (day > 2)) for day in range(1, 5)]
    days = count_plate(captures)
    assert held_days(days) == [3, 4]
    assert column(days, "alive") == [2] * 4


def test_an_empty_plate_does_not_have_its_dirt_counted():
    bench = Bench(worms=0)
    days = count_plate([bench.capture(day) for day in (1, 2)])
    assert column(days, "worms") == [[], []]
    assert held_days(days) == [1, 2]


@pytest.mark.parametrize("odd_day", [1, 3])
@pytest.mark.parametrize("rises", [False, True])
def test_a_count_that_jumps_is_held(odd_day, rises):
    bench = Bench(worms=12)
    captures = [
        bench.crawl().capture(day, hidden=range(6 * ((day == odd_day) != rises)))
        for day in range(1, 5)
    ]
    days = count_plate(captures)
    assert held_days(days) == [odd_day]
    assert "jumps" in days[odd_day - 1].held
    assert column(days, "alive") == [6 if rises else 12] * 4


def test_accepting_a_real_loss_releases_the_days_after_it():
    bench = Bench(worms=12)
    captures = [bench.crawl().capture(day, hidden=range(6 * (day > 2))) for day in range(1, 6)]
    assert held_days(count_plate(captures)) == [3, 4, 5]
    captures[2] = replace(captures[2], accepted=True)
    days = count_plate(captures)
    assert not held_days(days)
    assert column(days, "alive") == [12, 12, 6, 6, 6]


def test_an_accepted_photo_that_lines_up_with_nothing_revives_no_corpse(captures):
    stranger = Capture(6, [look(another_plate(None))], accepted=True)
    days = count_plate([*captures[:5], stranger, *captures[6:]])
    assert not held_days(days)
    assert column(days, "alive") == [8, 8, 7, 5, 4, 4, 2, 0]

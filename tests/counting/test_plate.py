"""Live, dead and lost, on simulated plates."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from app.survival.calls import WormState
from tests.counting.bench import Bench, column, held_days
from workers.counting import comparisons, posture
from workers.counting.drawing import spot
from workers.counting.plate import Capture, count_plate
from workers.counting.registration import moved
from workers.counting.sighting import Sighting, look

ALIVE = [8, 8, 7, 5, 4, 2, 0, 0]


def test_counts_a_simulated_plate_to_the_last_worm(captures):
    days = count_plate(captures)
    assert column(days, "alive") == ALIVE
    assert column(days, "dead") == [0, 0, 1, 2, 1, 2, 2, 0]
    assert [len(day.worms) for day in days] == [8] * 8
    assert not held_days(days)


def test_every_day_is_right_when_it_is_the_newest(captures):
    assert [count_plate(captures[:last])[-1].alive for last in range(1, 9)] == ALIVE


def test_order_storage_and_cache_change_nothing(captures):
    stored = [replace(c, frames=[Sighting.from_bytes(c.frames[0].to_bytes())]) for c in captures]
    cache = {}
    count_plate(stored[::2], cache)
    assert count_plate(stored[::-1], cache) == count_plate(captures)


def test_a_new_photo_is_registered_once_and_old_ones_not_again(captures, monkeypatch):
    cache, targets = {}, []
    count_plate(captures[:-1], cache)
    register, compare = comparisons.register, posture.compare
    monkeypatch.setattr(comparisons, "register", lambda *a: targets.append(a[1]) or register(*a))
    count_plate(captures, cache)
    assert targets == [captures[-1].frames[0]]
    monkeypatch.setattr(posture, "compare", lambda *a: targets.append(a[2]) or compare(*a))
    count_plate(captures, cache)
    assert len(targets) == 1


def test_no_photos_give_no_days():
    assert count_plate([]) == []


@pytest.mark.parametrize("dark_field", [False, True])
def test_any_angle_size_and_lighting_give_the_same_count(photos, dark_field):
    random, captures = np.random.default_rng(0), []
    for day in range(1, 6):
        move = cv2.getRotationMatrix2D((600, 600), random.uniform(0, 360), random.uniform(1.1, 1.3))
        move[:, 2] += (400, 250)
        grey = cv2.warpAffine(photos[day], move, (2000, 1700), flags=cv2.INTER_CUBIC)
        captures.append(Capture(day, [look(200 - np.minimum(grey, 200) if dark_field else grey)]))
    assert column(count_plate(captures), "alive") == ALIVE[:5]


def test_the_map_to_the_previous_day_follows_the_agar():
    bench = Bench()
    days = count_plate([bench.capture(1), bench.crawl().capture(2)])
    speck = np.array([300.0, 800])
    landed = moved(np.array(days[1].to_previous), moved(bench.moves[2], speck))
    assert landed == pytest.approx(moved(bench.moves[1], speck), abs=1.5)


def test_a_worm_that_hides_and_returns_was_never_lost():
    bench = Bench()
    captures = [bench.crawl().capture(day, hidden=[0] * (day in (3, 4))) for day in range(1, 6)]
    newest = count_plate(captures[:3])[-1]
    assert (newest.alive, newest.missing) == (8, 1)
    given_up = count_plate(captures[:4])
    assert column(given_up, "alive") == [8, 8, 7, 7]
    assert column(given_up, "dead") == column(given_up, "missing") == [0] * 4
    assert column(count_plate(captures), "alive") == [8] * 5


def test_one_false_find_does_not_raise_the_count():
    bench = Bench(worms=9)
    captures = [bench.crawl().capture(day, hidden=[8] * (day != 3)) for day in range(1, 6)]
    assert column(count_plate(captures), "alive") == [8] * 5


def test_a_thing_that_never_moved_is_neither_worm_nor_death():
    bench = Bench()
    days = count_plate([bench.crawl_all_but(0).capture(day) for day in range(1, 5)])
    assert column(days, "alive") == [len(day.worms) for day in days] == [7] * 4
    assert column(days, "dead") == [0] * 4


def test_a_worm_that_moves_only_its_head_is_alive():
    bench = Bench()
    captures = [bench.capture(1), bench.crawl().capture(2)]
    body = bench.midlines[0] @ (1, 1j)
    body[:9] = body[9] + (body[:9] - body[9]) * np.exp(0.9j)
    bench.midlines[0] = np.stack([body.real, body.imag], 1)
    captures += [bench.crawl_all_but(0).capture(day) for day in (3, 4)]
    assert column(count_plate(captures), "alive") == [8, 8, 8, 7]


def test_a_worm_that_shrivels_where_it_lay_is_dead_and_not_lost():
    bench = Bench()
    captures = [bench.capture(1), bench.crawl().capture(2)]
    spot(bench.plate.agar, bench.midlines.pop(0).mean(0), (6, 3), 1, 0.85, hard=True)
    days = count_plate(captures + [bench.crawl().capture(day) for day in (3, 4, 5)])
    assert column(days, "alive") == [8, 8, 8, 7, 7]
    assert column(days, "dead") == [0, 0, 0, 1, 0]


@pytest.mark.parametrize("fate", ["nudged", "faded", "covered", "picked off"])
def test_a_corpse_dies_only_once(fate):
    bench = Bench()
    captures = [bench.capture(1), bench.crawl().capture(2), bench.crawl_all_but(0).capture(3)]
    if fate == "nudged":
        middle = bench.midlines[0].mean(0)
        turn = cv2.getRotationMatrix2D(tuple(middle), 40, 1)
        bench.midlines[0] = moved(turn, bench.midlines[0]) + np.array([12, -9])
    bench.density[0] = 0.3 if fate == "faded" else 0.85
    for day in (4, 5, 6):
        gone = fate == "picked off" or (fate == "covered" and day == 4)
        captures.append(bench.crawl_all_but(0).capture(day, hidden=[0] * gone))
    days = count_plate(captures)
    assert column(days, "alive") == [8, 8, 7, 7, 7, 7]
    assert column(days, "dead") == [0, 0, 1, 0, 0, 0]
    states = [worm.state for worm in days[-1].worms]
    assert states.count(WormState.DEAD) == (fate != "picked off")
    assert states.count(WormState.ALIVE) == 7


def test_movement_between_frames_proves_life():
    bench = Bench()
    captures = [bench.capture(1), bench.crawl().capture(2)]
    first = look(bench.crawl_all_but(0, 1).photo())
    second = look(bench.crawl_all_but(1).photo())
    assert count_plate([*captures, Capture(3, [first])])[-1].alive == 6
    day = count_plate([*captures, Capture(3, [first, second])])[-1]
    assert (day.alive, day.dead) == (7, 1)
    assert sorted(worm.state for worm in day.later_frames[0]) == ["alive"] * 7 + ["dead"]


def test_a_transfer_ends_matching_and_is_no_reason_to_hold():
    old, new = Bench(), Bench(worms=7, seed=1)
    captures = [old.capture(1), old.crawl().capture(2), old.crawl_all_but(0).capture(3)]
    captures += [new.capture(4, after_transfer=True), new.crawl_all_but(0).capture(5)]
    days = count_plate(captures)
    assert column(days, "alive") == [8, 8, 7, 7, 6]
    assert column(days, "dead") == [0, 0, 1, 0, 1]
    assert not held_days(days)
    assert days[3].to_previous is None

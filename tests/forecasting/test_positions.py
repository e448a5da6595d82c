from dataclasses import replace

import numpy as np

from benchmarks.forecast_cohorts import as_cohort, wild_type
from tests.forecasting.cohorts import alone, condition, on_day
from workers.forecasting.position_features import MOST_POINTS, RADII, count_still, measure_plate
from workers.forecasting.replay import stage_visits
from workers.forecasting.training.movement import Rig
from workers.forecasting.training.simulator import simulate


def test_still_worms_are_counted_by_how_far_they_moved():
    before = [[0.1, 0.1], [0.5, 0.5], [0.9, 0.1], [np.nan, np.nan]]
    after = [[0.5, 0.51], [0.1, 0.1], [0.1, 0.102], [0.5, 0.9]]
    (counts,) = count_still(np.array([[before, after]]))
    # The third point lies beside the corpse, which is already matched.
    assert counts[: len(RADII)].tolist() == [1, 1, 2, 2, 2, 2, 2]
    assert counts[-1] == 4


def test_the_order_of_points_and_the_turn_of_the_dish_do_not_matter():
    random = np.random.default_rng(0)
    points = random.random((1, 1, 20, 2)) + random.normal(0, 0.01, (1, 6, 20, 2))
    turned = np.stack([1 - points[..., 1], points[..., 0]], axis=-1)
    shuffled = np.array([[random.permutation(photo) for photo in turned[0]]])
    assert np.array_equal(count_still(shuffled), count_still(points))


def test_empty_crowded_and_later_photos_are_passed_over():
    sizes = {1: 5, 2: 0, 3: MOST_POINTS + 1, 4: 5, 5: 5}
    photos = {day: np.random.default_rng(day).random((size, 2)) for day, size in sizes.items()}
    assert measure_plate(0, photos, as_of=4).days.tolist() == [1, 4]
    assert measure_plate(0, photos, as_of=3) is None


def test_a_single_photo_changes_nothing():
    cohort = on_day(condition(), 17)
    photo = np.random.default_rng(0).random((30, 2))
    assert alone(replace(cohort, positions={"P1": {17: photo}})) == alone(cohort)


def test_noisy_positions_improve_forecasts_of_simulated_assays():
    random, errors = np.random.default_rng(3), []
    for _ in range(120):
        simulated = simulate(wild_type(), random, Rig())
        finished = simulated.tally
        visit = stage_visits(finished).get("quarter dead")
        if visit is None:
            continue
        cohort = as_cohort(simulated, finished.first(visit + 1))
        days, real = finished.days[visit + 1 :], finished.survival[visit + 1 :]
        for forecast in (alone(cohort), alone(replace(cohort, positions={}))):
            curve = np.array([(point.day, point.survival) for point in forecast.curve]).T
            errors.append(np.abs(np.interp(days, *curve) - real).mean())
    both, counts_alone = np.reshape(errors, (-1, 2)).mean(axis=0)
    assert both < 0.92 * counts_alone

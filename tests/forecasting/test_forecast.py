import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.forecasts.result import Cohort, ForecastMethod, Verdict
from app.survival.estimates import life_table, median, restricted_mean
from app.survival.ledger import Count, Method, PlateCounts, PlateLedger
from tests.forecasting.cohorts import alone, condition, forecast_assay, lifespans, on_day
from workers.forecasting.model import weights_version


def assert_sound(forecast):
    forecast.model_dump_json()
    assert forecast.halt.reason.endswith(".")
    assert forecast.halt.recommended == (forecast.halt.verdict is Verdict.HALT)
    assert bool(forecast.curve) == bool(forecast.mean_lifespan) == bool(forecast.median_lifespan)
    if forecast.against_control:
        assert np.isfinite(
            list(forecast.against_control.mean_change_percent.model_dump().values())
        ).all()
    if not forecast.curve:
        assert not forecast.halt.recommended
        return
    days, survival, lower, upper = np.array([list(dict(p).values()) for p in forecast.curve]).T
    assert days.tolist() == list(range(int(forecast.as_of) + 1, int(days[-1]) + 1))
    assert np.all((lower >= 0) & (lower <= survival) & (survival <= upper) & (upper <= 1))
    assert np.all(np.diff([survival, lower, upper]) <= 0)
    assert upper[-1] == 0
    assert np.all(upper[:-1] > 0)
    for interval in (forecast.mean_lifespan, forecast.median_lifespan):
        assert 0 <= interval.lower <= interval.estimate <= interval.upper < np.inf
    assert (forecast.halt.likely_day or np.inf) > forecast.as_of


@pytest.mark.parametrize(("scale_days", "every"), [(4, 0.5), (20, 1), (20, 3), (95, 4)])
def test_the_finished_assay_lies_inside_a_forecast_made_at_half_dead(scale_days, every):
    counts = condition(lives=lifespans(scale_days), every=every)
    finished = life_table(plate.ledger() for plate in counts.plates)
    forecast = alone(on_day(counts, median(finished)))
    assert_sound(forecast)
    real = dict(zip(finished.days, finished.survival, strict=True))
    points = [point for point in forecast.curve if point.day in real]
    assert all(point.lower <= real[point.day] <= point.upper for point in points)
    assert np.mean([abs(point.survival - real[point.day]) for point in points]) < 0.05
    assert forecast.mean_lifespan.estimate == pytest.approx(restricted_mean(finished)[0], rel=0.04)
    assert forecast.median_lifespan.estimate == median(finished)


def test_the_interval_narrows_with_time_and_with_worms():
    def width(worms, day):
        mean = alone(on_day(condition(lives=lifespans(worms=worms)), day)).mean_lifespan
        return mean.upper - mean.lower

    assert width(120, 14) > width(120, 18) > width(120, 22)
    assert width(24, 18) > width(600, 18)


def test_censored_worms_do_not_pull_the_curve_down():
    counts = condition()
    plates = [
        replace(plate, start=plate.start + 20, counts=[Count(0.5, censored=20), *plate.counts])
        for plate in counts.plates
    ]
    with_losses, without = (alone(on_day(c, 18)) for c in (replace(counts, plates=plates), counts))
    assert with_losses.curve[0].survival == pytest.approx(without.curve[0].survival, abs=0.03)


def test_a_curve_depends_on_its_own_cohort_alone():
    cohort = on_day(condition(), 18)
    control = on_day(condition("N2", lifespans(15)), 18, is_control=True)
    _, together = forecast_assay([control, cohort])
    assert alone(cohort) == alone(cohort)
    assert together.curve == alone(cohort).curve
    assert together.mean_lifespan == alone(cohort).mean_lifespan
    assert together.model_version == weights_version()


def test_memory_does_not_grow_with_the_arms_of_an_assay():
    def peak_bytes(arms):
        control = on_day(condition("N2", lifespans(18)), 20, is_control=True)
        cohorts = [control, *[on_day(condition(), 20)] * arms]
        tracemalloc.start()
        forecast_assay(cohorts)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    few = peak_bytes(4)
    assert peak_bytes(40) < 1.5 * few


def test_counts_after_the_given_day_are_not_used():
    assert alone(on_day(condition(), 99, as_of=17)) == alone(on_day(condition(), 17))


def test_the_curve_starts_after_a_day_later_than_the_last_count():
    cohort = on_day(condition(), 17)
    assert alone(replace(cohort, as_of=19)).curve == alone(cohort).curve[2:]


def test_one_plate_of_a_new_visit_does_not_swing_the_curve():
    counts = condition()
    before = on_day(counts, 17)
    wiped_out = replace(counts.plates[0], counts=[*counts.plates[0].counts[:17], Count(18, 0)])
    partly = replace(before, plates=[wiped_out.ledger(), *before.plates[1:]])
    assert alone(partly).curve == alone(before).curve[1:]


def test_a_plate_given_up_long_ago_is_not_taken_for_survivors():
    counts = condition()
    cohort = on_day(counts, 20)
    with_stale = replace(cohort, plates=[counts.plates[0].ledger(8), *cohort.plates[1:]])
    assert alone(with_stale).mean_lifespan.estimate == pytest.approx(
        alone(cohort).mean_lifespan.estimate, rel=0.02
    )


def test_plates_counted_on_alternate_days_are_all_used():
    counts = condition()
    plates = [
        replace(p, counts=[Count(one.day, one.alive) for one in p.counts[n % 2 :: 2]])
        for n, p in enumerate(counts.plates)
    ]
    finished, _ = restricted_mean(life_table(plate.ledger() for plate in plates))
    forecast = alone(on_day(replace(counts, plates=plates), 20))
    assert forecast.mean_lifespan.estimate == pytest.approx(finished, rel=0.03)


def one_plate(start, *counts):
    return [PlateCounts("1", start, counts).ledger()]


@pytest.mark.parametrize("method", ForecastMethod)
@pytest.mark.parametrize(
    ("plates", "verdict", "reason"),
    [
        ([], Verdict.CONTINUE, "had been counted"),
        ([PlateLedger("1", 0)], Verdict.FINISHED, "no worms"),
        ([PlateLedger("1", 10)], Verdict.CONTINUE, "No plate has been counted"),
        (one_plate(10, Count(5, 10)), Verdict.CONTINUE, "first death"),
        (one_plate(10, Count(5, censored=10)), Verdict.FINISHED, "No worm is left"),
        (one_plate(10, Count(5, dead=10)), Verdict.FINISHED, "No worm is left"),
        (one_plate(10, Count(0, dead=1)), Verdict.CONTINUE, "far outside"),
        (one_plate(50, Count(1000, dead=30)), Verdict.CONTINUE, "far outside"),
    ],
)
def test_where_no_forecast_can_be_made_the_reason_says_why(plates, verdict, reason, method):
    forecast = alone(Cohort("A", plates), method=method)
    assert (forecast.curve, forecast.halt.verdict) == ([], verdict)
    assert reason in forecast.halt.reason


@pytest.mark.parametrize("method", ForecastMethod)
def test_five_hundred_plates_are_forecast(method):
    forecast = alone(on_day(condition(lives=lifespans(worms=2000), plates=500), 19), method=method)
    assert_sound(forecast)
    assert forecast.mean_lifespan.estimate == pytest.approx(18.9, rel=0.1)


def test_deaths_dated_to_the_minute_are_forecast():
    lives = lifespans(worms=3000)
    plates = [
        PlateCounts(str(n), 150, [Count(day, dead=1) for day in lives[n::20]]).ledger(19.5)
        for n in range(20)
    ]
    forecast = alone(Cohort("scanner", plates))
    assert_sound(forecast)
    assert forecast.mean_lifespan.estimate == pytest.approx(lives.mean(), rel=0.04)


@st.composite
def cohorts(draw):
    scale = draw(st.sampled_from([0.01, 0.25, 1, 1, 3.3, 12, 33]))
    size = draw(st.sampled_from([1, 1, 4, 200]))
    plates, positions = [], {}
    for label in "abc"[: draw(st.integers(0, 3))]:
        days = [scale * day for day in draw(st.sets(st.integers(0, 30), max_size=8))]
        losses = st.integers(0, 8).map(lambda worms: worms * size)
        method = draw(st.sampled_from(Method))
        alive = start = size * draw(st.integers(0, 50))
        counts = []
        for day in sorted(days):
            dead, censored = draw(losses), draw(losses) // 4
            alive = max(alive - dead - censored + draw(st.integers(0, 3)) // 3, 0)
            counts.append(Count(day, alive, dead, censored, method))
        plates.append(PlateCounts(label, start, counts).ledger())
        if draw(st.booleans()):
            random = np.random.default_rng(start)
            positions[label] = {day: random.random((random.integers(9), 2)) for day in days}
    return Cohort(
        "any",
        plates,
        positions,
        as_of=draw(st.none() | st.integers(0, 1000) | st.floats(0, 40)),
        missing={"a": draw(st.integers(0, 3))},
        is_control=draw(st.booleans()),
        halted=draw(st.booleans()),
    )


@settings(max_examples=150)
@given(
    st.lists(cohorts(), max_size=3), st.sampled_from(ForecastMethod), st.sampled_from([0.05, 0.5])
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_ledger_gets_a_sound_answer(assay, method, tolerance):
    forecasts = forecast_assay(assay, method=method, tolerance=tolerance)
    assert len(forecasts) == len(assay)
    for forecast in forecasts:
        assert_sound(forecast)

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import digamma
from scipy.stats import multivariate_normal

from app.survival.estimates import life_table, logrank
from benchmarks.forecast_cohorts import as_cohort, wild_type
from tests.forecasting.cohorts import condition, lifespans, write_table
from workers.forecasting.model import SHIPPED_WEIGHTS, load_model
from workers.forecasting.network import Paces, log_density
from workers.forecasting.pace import (
    STRETCHES,
    cumulative_hazard,
    exposure_by_stretch,
    time_to_hazard,
)
from workers.forecasting.promise import curves_chi2
from workers.forecasting.tally import tally_plates
from workers.forecasting.training.lifespans import Trait, draw_lifespans, survival
from workers.forecasting.training.movement import Rig
from workers.forecasting.training.priors import Prior, Priors, fit_priors
from workers.forecasting.training.simulator import draw_traits, simulate

WIDE = Prior(wild_type(), 0.5 * np.eye(len(Trait)))


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.booleans())
def test_simulated_counts_make_a_ledger_that_balances(seed, photos):
    random = np.random.default_rng(seed)
    simulated = simulate(
        draw_traits(Priors([WIDE], WIDE), random), random, Rig.draw(random) if photos else None
    )
    tally = simulated.tally
    plates = as_cohort(simulated, tally).plates
    assert tally.alive.min() == tally.left_alive == 0
    assert not any(plate.doubts for plate in plates)
    assert np.allclose(tally_plates(plates).survival, life_table(plates).survival)


def test_drawn_lifespans_follow_the_curve_that_the_priors_are_fitted_with():
    traits, days = wild_type(), np.arange(1.0, 50)
    lives = draw_lifespans(traits, 50_000, np.random.default_rng(0))
    assert np.abs((lives[:, None] > days).mean(axis=0) - survival(traits, days)).max() < 0.01


def test_priors_recover_each_lab_and_weigh_a_small_one_as_a_large_one():
    random = np.random.default_rng(0)
    labs = [
        [simulate(wild_type(median_days), random).tally for _ in range(cohorts)]
        for median_days, cohorts in ((10, 20), (40, 120))
    ]
    priors = fit_priors(labs, random, rounds=15)
    medians = [np.exp(prior.mean[Trait.MEDIAN_DAYS]) for prior in (*priors.labs, priors.any_lab)]
    assert medians == pytest.approx([10, 40, 20], rel=0.12)


def test_the_paces_measured_from_lifespans_give_their_curve_back():
    lives = lifespans(1, 5000, shape=2)
    lived, deaths = exposure_by_stretch(lives)
    paces, ahead = (np.log(lived) - digamma(deaths))[None], np.linspace(0, 2.5, 50)
    assert np.abs(np.exp(-cumulative_hazard(paces, ahead)) - np.exp(-(ahead**2))).max() < 0.015
    assert time_to_hazard(paces, 1) == pytest.approx(1, rel=0.02)


def test_the_loss_is_a_gaussian_density_over_the_paces_that_were_measured():
    random = np.random.default_rng(0)
    centre, measured = random.normal(size=(2, STRETCHES))
    factors, (scatter, noise) = random.normal(size=(3, STRETCHES)), random.random((2, STRETCHES))
    noise[-2:] = np.inf
    paces = Paces(*(torch.tensor(x)[None, None] for x in (0.0, centre, factors, scatter)))
    covariance = (factors.T @ factors + np.diag(scatter**2 + noise))[:-2, :-2]
    expected = multivariate_normal.logpdf(measured[:-2], centre[:-2], covariance)
    found = log_density(paces, torch.tensor(measured)[None], torch.tensor(noise)[None])
    assert float(found) == pytest.approx(expected + (STRETCHES - 2) / 2 * np.log(2 * np.pi))


def test_log_rank_between_curves_is_log_rank_between_their_worms():
    tables = [
        life_table(plate.ledger() for plate in condition(lives=lifespans(scale)).plates)
        for scale in (20, 22)
    ]
    curves = [np.interp(np.arange(1, 40), table.days, table.survival) for table in tables]
    assert curves_chi2(*curves, 120) == pytest.approx(logrank(*tables)[0])


def test_the_shipped_weights_are_small():
    assert SHIPPED_WEIGHTS.stat().st_size < 10_000_000


def test_a_seed_trains_the_same_usable_weights_twice(wormcast, tmp_path):
    conditions = [condition(f"strain {scale}", lifespans(scale)) for scale in (15, 20, 25)]
    write_table(tmp_path / "lab.csv", *conditions)
    paths = [tmp_path / name for name in ("first.safetensors", "second.safetensors")]
    for path in paths:
        arguments = "--lifespans", tmp_path, "--effort", 0.0002, "--out", path
        result = wormcast("train", "forecaster", *arguments)
        assert result.returncode == 0, result.stderr
    assert load_model(paths[0]).version == load_model(paths[1]).version != load_model().version
    assert all(values.isfinite().all() for values in load_model(paths[0]).network.parameters())


def test_a_trial_run_cannot_replace_the_shipped_weights(wormcast, tmp_path):
    result = wormcast("train", "forecaster", "--lifespans", tmp_path, "--effort", 0.01)
    assert result.returncode == 1
    assert "--out" in result.stderr

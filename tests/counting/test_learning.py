"""Training and tuning."""

import numpy as np
import pytest

from app.errors import InputError
from tests.counting.bench import Bench
from workers.counting import network
from workers.counting.learning.photos import RIGS
from workers.counting.registration import moved
from workers.counting.sighting import look
from workers.counting.tune import ReviewedPhoto, tune


@pytest.fixture(scope="module")
def plates():
    def reviewed(seed):
        bench = Bench(worms=40, seed=seed)
        grey = bench.photo()[200:1000, 200:1000]
        places = moved(bench.moves[0], np.array([m.mean(0) for m in bench.midlines.values()])) - 200
        inside = places[(np.abs(places - 400) < 400).all(1)]
        return [ReviewedPhoto(lambda: grey, inside.tolist(), 31)]

    return [reviewed(seed) for seed in range(3)]


def test_tuning_mends_a_detector_that_misses_a_labs_worms(plates, tmp_path):
    timid, shares = network.load(None), []
    timid.head.bias.data[0] -= 3
    network.save(timid, base := tmp_path / "base.safetensors")
    out = tmp_path / "tuned.safetensors"
    result = tune(plates, out, base, on_progress=shares.append, steps=60)
    assert result.better
    assert result.f1_before < 0.5 < 0.85 < result.f1_after
    assert result.held_back_plates == 1
    assert len(look(Bench(seed=7).photo(), weights=out).worms) >= 7
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_weights_that_are_no_better_are_not_written(plates, tmp_path):
    result = tune(plates, tmp_path / "tuned.safetensors", steps=1)
    assert not result.better
    assert not list(tmp_path.iterdir())


def test_tuning_refuses_too_few_plates(plates, tmp_path):
    with pytest.raises(InputError, match="at least 3 plates"):
        tune([*plates[:2], []], tmp_path / "tuned.safetensors")


def test_only_rigs_marked_train_are_learned_from(shared_data):
    rows = (shared_data / "README.md").read_text().splitlines()
    for rig in RIGS:
        assert next(row for row in rows if row.startswith(f"| `{rig.folder}`")).endswith("train |")


def test_a_seed_rebuilds_the_same_weights(shared_data, wormcast, tmp_path):
    files = [tmp_path / name for name in ("one", "two")]
    for out in files:
        result = wormcast("train", "detector", "--data", shared_data, "--steps", 3, "--out", out)
        assert result.returncode == 0, result.stderr
    assert files[0].read_bytes() == files[1].read_bytes()
    assert sorted(tmp_path.iterdir()) == files

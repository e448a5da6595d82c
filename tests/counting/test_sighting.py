"""Finding worms in one photo."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.counting.bench import Bench
from workers.counting import drawing, network, scoring
from workers.counting.plate import count_plate
from workers.counting.registration import moved, register
from workers.counting.sighting import Sighting, look, model_version
from workers.counting.simulate import SIDE_PX


def marks(bench):
    return moved(bench.moves[0], np.array([line.mean(0) for line in bench.midlines.values()]))


def assert_finds(sighting, places, reach_px=10):
    assert scoring.hits(sighting.worms, places, reach_px) == len(places) == len(sighting.worms)


def test_finds_every_worm_and_its_length():
    bench = Bench(worms=15)
    sighting = look(bench.photo())
    assert_finds(sighting, marks(bench))
    assert sighting.worm_length_px == pytest.approx(31, rel=0.1)


def test_keeps_the_axes_of_a_photo_that_is_not_square():
    bench = Bench()
    wide = cv2.copyMakeBorder(bench.photo(), 30, 0, 700, 100, cv2.BORDER_REPLICATE)
    assert_finds(look(wide), marks(bench) + np.array([700, 30]))


@pytest.mark.parametrize("worm_length_px", [None, 155])
def test_works_out_the_scale_of_a_microscope_view(worm_length_px):
    bench = Bench(worms=60)
    grey, places = bench.photo(), marks(bench) - 420
    view = cv2.resize(grey[420:780, 420:780], None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC)
    sighting = look(view, worm_length_px)
    whole = places[(np.abs(places - 180) < 160).all(1)]
    assert scoring.hits(sighting.worms, 5 * whole, 50) == len(whole) > 3
    assert sighting.worm_length_px == pytest.approx(155, rel=0.15)


def test_low_contrast_does_not_split_a_worm_in_two():
    bench = Bench()
    pale_waist = 1 - 0.65 * np.exp(-(((drawing.ALONG - 0.5) / 0.1) ** 2))
    bench.build = drawing.Build(bench.build.radii, pale_waist * 0.4, 0)
    days = count_plate([bench.crawl().capture(day) for day in (1, 2, 3)])
    assert [(day.alive, len(day.worms)) for day in days] == [(8, 8)] * 3


def test_separates_worms_that_touch():
    bench = Bench(worms=5)
    for worm in range(5):
        line = bench.midlines[worm]
        bench.midlines[worm + 5] = (line - line[5])[:, ::-1] * (1, -1) + line[18]
    sighting = look(bench.photo())
    assert scoring.hits(sighting.worms, marks(bench), 12) >= 9
    assert len(sighting.worms) <= 11


def test_eggs_and_larvae_never_count():
    bench, random = Bench(), np.random.default_rng(0)
    for _ in range(60):
        larva = bench.plate.crawl(list(bench.midlines.values()), length_px=random.uniform(7, 13))
        drawing.Build.of(random, 0.9).draw(bench.plate.agar, larva, 0.7)
        drawing.spot(bench.plate.agar, larva[0] + 9, (1.1, 0.7), random.random(), 0.8, hard=True)
    assert_finds(look(bench.photo()), marks(bench))


def test_a_spotless_plate_is_lined_up_by_the_scuffs_on_its_wall():
    def scuffed(seed):
        bench, random = Bench(), np.random.default_rng(seed)
        agar = bench.plate.agar
        cv2.circle(agar, (SIDE_PX // 2,) * 2, 520, (0,), -1)
        bench.plate.lid_specks = [np.zeros(2)]
        for angle in random.uniform(0, 2 * np.pi, 250):
            at = SIDE_PX / 2 + random.uniform(545, 570) * np.array([np.cos(angle), np.sin(angle)])
            drawing.spot(agar, at, (2, 2), 0, 0.8, hard=False)
        return bench

    bench, spot = scuffed(0), np.array([300.0, 800])
    first, second = look(bench.photo(1)), look(bench.crawl().photo(2))
    landed = moved(register(first, second)[0], moved(bench.moves[1], spot))
    assert landed == pytest.approx(moved(bench.moves[2], spot), abs=3)
    assert register(first, look(scuffed(1).crawl().crawl().photo())) == []


@pytest.mark.parametrize("shape", [(1, 1), (32, 32), (33, 4000), (40_000, 32), (700, 900)])
@pytest.mark.parametrize("levels", [(0, 1), (255, 256), (0, 256)])
def test_any_picture_gives_a_sighting_without_worms(shape, levels):
    grey = np.random.default_rng(0).integers(*levels, shape, np.uint8)
    for worm_length_px in (None, 40, 5000):
        assert len(look(grey, worm_length_px).worms) == 0


def test_a_48_megapixel_photo_takes_under_2_gb():
    script = """
import resource, cv2
from workers.counting.sighting import look
from workers.counting.simulate import draw_plate_series
grey = cv2.resize(next(draw_plate_series([9] * 6, [1], 0))[1], None, fx=5, fy=5)
grey = cv2.copyMakeBorder(grey, 0, 0, 1000, 1000, cv2.BORDER_REPLICATE)
look(grey, 20)
print(len(look(grey).worms), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    worms, peak_kb = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert worms == 6
    assert peak_kb < 2_000_000


def test_a_sighting_is_small_and_a_damaged_one_is_refused(captures):
    stored = captures[0].frames[0].to_bytes()
    assert len(stored) < 200_000
    assert Sighting.from_bytes(stored).to_bytes() == stored
    with pytest.raises(ValueError, match="cut short"):
        Sighting.from_bytes(stored[:-1])


def test_other_weights_under_the_same_name_are_another_model(tmp_path, photos):
    detector, weights = network.load(None), tmp_path / "lab.safetensors"
    network.save(detector, weights)
    assert model_version(weights) == model_version()
    assert len(look(photos[1], weights=weights).worms) == 8
    detector.head.bias.data[0] -= 50
    network.save(detector, weights)
    assert model_version(weights) != model_version()
    assert len(look(photos[1], weights=weights).worms) == 0


def test_processors_without_bfloat16_find_the_same_worms(tmp_path, photos, monkeypatch):
    usual = look(photos[1])
    monkeypatch.setattr(network, "has_quick_bfloat16", lambda: False)
    network.save(network.load(None), copy := tmp_path / "copy.safetensors")
    assert_finds(look(photos[1], weights=copy), usual.worms, reach_px=2)

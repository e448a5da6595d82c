import json

import pytest

from app.captures import tuning
from tests.samples import encode
from workers.counting import network
from workers.counting.simulate import draw_plate_series


@pytest.fixture
def photographed(ada):
    ada.assay(plates=3, worms=12)
    for plate in (1, 2, 3):
        for day, grey in draw_plate_series([30] * 12, [1], seed=plate):
            ada.photo(plate, day, encode(grey))
    ada.work()


def test_only_checked_photos_teach_and_no_gain_changes_nothing(photographed, lab, ada, wormcast):
    options = "--data-dir", lab.settings.data_dir, "--steps", 2, "--json"
    assert "has 0 plates" in wormcast("tune", *options).stderr
    for capture in ada.call("GET", "/review"):
        ada.call("PATCH", f"/captures/{capture['id']}", {"reviewed": True})
    assert ada.call("GET", "/review") == []
    result = json.loads(wormcast("tune", *options).stdout)
    assert (result["held_back_plates"], result["better"]) == (1, False)
    assert "nothing to roll back" in wormcast("tune", "--roll-back", *options).stderr


def test_adopted_weights_count_the_next_photo_until_rolled_back(
    photographed, lab, ada, wormcast, tmp_path
):
    later = dict(draw_plate_series([30] * 12, [1, 2, 3, 4], seed=1))

    def detector_named_after(day):
        ada.photo(1, day, encode(later[day]))
        ada.work()
        return ada.page("/captures/1").partition("Counted by detector ")[2].split(",")[0]

    shipped = detector_named_after(2)
    detector = network.load(None)
    next(detector.parameters()).data *= 1.001
    network.save(detector, tmp_path / "tuned")
    with lab.sessions.begin() as db:
        tuning.adopt(db, lab.store, tmp_path / "tuned", 0.8, 0.9)
    assert detector_named_after(3) != shipped
    assert (
        "the shipped one"
        in wormcast("tune", "--roll-back", "--data-dir", lab.settings.data_dir).stdout
    )
    assert detector_named_after(4) == shipped

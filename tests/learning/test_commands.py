"""Called in this process, so that torch is imported and the trees are compiled only once."""

import json
from io import BytesIO

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageOps
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from app.errors import InputError
from app.learning.plan import make_plan
from app.learning.vocabulary import Vocabulary
from cli.learning import labelled_photos
from cli.main import wormcast
from tests.drawn import larva, larvae, write


def run(*arguments):
    return CliRunner().invoke(wormcast, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Given a folder that lacks the pretrained weights, as on a machine with no network."""
    folder = tmp_path_factory.mktemp("larvae")
    photos = larvae({"dead": 8, "normal": 12, "short tail": 12, "edema": 1})
    write(folder / "set", photos | {"dead/torn.png": photos["dead/0.png"][:300]})
    options = "--preset", "zebrafish", "--backbone", folder, "--json"
    report = run("learn", folder / "set", "--out", folder / "model", *options)
    return folder / "model", json.loads(report)


def test_without_the_backbone_the_papers_classifier_is_trained_and_the_report_says_why(trained):
    _, report = trained
    assert report["beats_baseline"] and report["images"] == 33
    assert [one["phenotype"] for one in report["findings"]] == [None, "normal", "short tail"]
    assert {one["classifier"] for one in report["findings"][0]["scores"]} == {"direct", "bags"}
    notes = " ".join(report["notes"])
    for said in ("pretrained classifier was not tried", "torn.png", "with edema", "chorion"):
        assert said in notes


def test_new_photos_are_called_in_two_tiers_and_strange_ones_are_held(trained, tmp_path):
    write(tmp_path, larvae({"dead": 1, "normal": 1, "short tail": 1}, 100))
    ImageOps.invert(Image.open(BytesIO(larva("normal", 7)))).save(tmp_path / "x-darkfield.png")
    Image.new("L", (200, 200), 220).save(tmp_path / "y-empty.png")
    calls = json.loads(run("classify", trained[0], tmp_path, "--json"))["images"]
    assert [(one["class"], one["phenotypes"]) for one in calls[:3]] == [
        ("dead", {}),
        ("other", {"normal": True, "short tail": False}),
        ("other", {"normal": False, "short tail": True}),
    ]
    assert "much darker" in calls[3]["held"] and "no animal" in calls[4]["held"]
    alone = json.loads(run("classify", trained[0], calls[2]["file"], "--json"))["images"]
    assert alone == [calls[2]] and 0.5 < calls[2]["certainty"] < 1


@pytest.mark.parametrize("part", ["children", "tests", "roots", "values", "whole"])
def test_a_damaged_model_is_refused_before_it_runs(trained, tmp_path, part):
    arrays, damaged = load_file(trained[0]), tmp_path / "damaged"
    if part == "whole":
        damaged.write_bytes(trained[0].read_bytes()[:-9])
    else:
        one = arrays[f"0.{part}"]
        one[0] = np.nan if part == "values" else np.iinfo(one.dtype).max
        save_file(arrays, damaged, safe_open(trained[0], "np").metadata())
    with pytest.raises(InputError, match="damaged is missing or damaged"):
        run("classify", damaged, trained[0].parent / "set")


def test_labels_that_mean_nothing_give_a_model_that_will_not_classify(tmp_path):
    photos = write(tmp_path, larvae({"normal": 16}))
    rows = [f"normal/{at}.png,{'ab'[at % 2]}" for at in range(16)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *rows]))
    printed = run("learn", tmp_path / "labels.csv", "--out", tmp_path / "model", "--no-pretrained")
    assert "The model will not be used: its lead over guessing" in printed
    with pytest.raises(InputError, match="does not beat the baseline"):
        run("classify", tmp_path / "model", photos)


@pytest.mark.parametrize("source", ["labels.csv", "crops"])
def test_the_real_embryos_are_split_by_embryo(shared_data, source):
    photos, words = labelled_photos(shared_data / "zebrafish/embryonet" / source, Vocabulary())
    plan = make_plan([photo.example for photo in photos], words, None)
    assert (len(photos), plan.split, len(set(plan.groups))) == (240, "animal", 10)

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.cbook import get_sample_data
from PIL import Image
from safetensors.numpy import load_file
from scipy.stats import binomtest

from app.errors import InputError
from app.learning.plan import Example, make_plan
from app.learning.report import Classifier, Split
from app.learning.vocabulary import Answer, Vocabulary
from tests.conftest import need
from workers.learning import backbone, forests, judging, subwindows, trees
from workers.learning.cropping import to_square
from workers.learning.drawn_larvae import draw_larva
from workers.learning.trees import NodeTest

MILITARY_UNIFORM = 652  # among ImageNet's classes


def pyramids_of(words, count, first_seed=0):
    photos = (Image.fromarray(draw_larva([words], first_seed + at, 160)) for at in range(count))
    return np.array([subwindows.pyramid(to_square(photo, True).pixels) for photo in photos])


def plan_of(truth, animals=None, days=None):
    nothing = [None] * len(truth)
    examples = [
        Example(Answer(class_name="ab"[one]), animal and str(animal), day and str(day))
        for one, animal, day in zip(truth, animals or nothing, days or nothing, strict=True)
    ]
    return make_plan(examples, Vocabulary(classes=["a", "b"]), Split.DAY if days else None)


@pytest.mark.parametrize("centre", [(500, 300), (130, 40), (900, 560)])
def test_the_largest_thing_fills_a_square_unstretched_even_at_an_edge(centre):
    photo = np.random.default_rng(0).normal(200, 3, (600, 1100)).astype(np.uint8)
    cv2.ellipse(photo, centre, (120, 30), 0, 0, 360, 60, -1)
    cv2.circle(photo, (300, 500), 15, 0, -1)  # darker, but only debris
    rows, columns = np.nonzero(to_square(Image.fromarray(photo), True).pixels[..., 0] < 130)
    assert np.ptp(columns) > 220 and np.ptp(columns) / np.ptp(rows) == pytest.approx(4, rel=0.05)
    assert (rows.mean(), columns.mean()) == pytest.approx((128, 128), abs=5)


def test_an_empty_photo_has_nothing_to_crop():
    noise = np.random.default_rng(0).normal(200, 4, (300, 400)).astype(np.uint8)
    with pytest.raises(InputError, match="no animal stands out"):
        to_square(Image.fromarray(noise), True)


@pytest.mark.parametrize("kind", NodeTest)
def test_the_trees_send_each_subwindow_where_its_normalised_pixels_would_go(kind):
    pyramids = np.vstack([pyramids_of("dead", 2), pyramids_of("normal", 2)])
    windows = subwindows.cut(pyramids, (0, 100), 60)
    members = [np.arange(2), np.arange(2, 4)]
    grown, counts = trees.grow(windows, members, kind, 200, 10, np.random.default_rng(0))
    assert trees.is_sound(grown) and (counts[grown.roots] == 100).all()
    assert (counts[grown.children == trees.LEAF].min(axis=1) == 0).all()
    expected = []
    for root in grown.roots:
        for start, row_bytes, side in windows.places[3]:
            whole = np.ndarray((side, side, 3), np.uint8, pyramids[3], start, (row_bytes, 3, 1))
            small = cv2.resize(whole, (32, 32), interpolation=cv2.INTER_NEAREST)
            pixels = (small - whole.mean((0, 1))) / np.maximum(whole.std((0, 1)), 1)
            node = root
            while grown.children[node]:
                channel, y, x, *other = grown.tests[node]
                less = pixels[*other, channel] if kind is NodeTest.NEIGHBOUR else 0
                node = grown.children[node] + (
                    pixels[y, x, channel] - less > grown.thresholds[node]
                )
            expected.append(node)
    assert trees.leaves(grown, windows, 3).tolist() == expected
    stopped = grown._replace(children=grown.children * (counts.sum(axis=1) >= 30))
    short = trees.pruned(grown, counts, 30)
    ends = [one.thresholds[trees.leaves(one, windows, 3)].tolist() for one in (stopped, short)]
    assert ends[0] == ends[1] and trees.is_sound(short) and len(short.tests) < len(counts)


@pytest.mark.parametrize("mode", forests.MODES)
def test_either_mode_learns_and_never_answers_what_it_has_not_seen(mode):
    pyramids = np.vstack([pyramids_of("chorion", 8), pyramids_of("normal", 8)])
    truth, images = np.repeat([0, 2], 8), np.arange(16)
    windows, setting = subwindows.cut(pyramids, (25, 75), 300), forests.SETTINGS[2]
    forest = forests.fit(windows, images[::2], truth, 3, setting, np.random.default_rng(0))[mode]
    assert forest.scores(windows, images[1::2]).argmax(axis=1).tolist() == truth[1::2].tolist()


def test_the_backbone_knows_a_real_picture():
    try:
        head = load_file(backbone.weights_file(None))
    except InputError:
        need(False, "the Hugging Face hub")
    with get_sample_data("grace_hopper.jpg") as file:
        portrait = to_square(Image.open(file), False).pixels
    with torch.inference_mode():
        features = backbone.load_backbone(None).describe(portrait)
    logits = head["classifier.weight"] @ features + head["classifier.bias"]
    assert logits.argmax() == MILITARY_UNIFORM


@settings(max_examples=25)
@given(st.lists(st.integers(1, 9), min_size=20, max_size=60), st.integers(0, 99))
def test_no_animal_is_on_both_sides_of_a_split(animals, seed):
    animals = [1, 1, 2, 2, 3, 3, *animals]
    plan = plan_of([at % 2 for at in range(len(animals))], animals)
    folds = judging.deal(plan, np.arange(len(animals)), seed)
    assert len(set(zip(animals, folds, strict=True))) == len(set(animals))
    assert set(folds) == {0, 1, 2}


def judged(truth, calls, **groups):
    truth = np.array(truth)
    units = judging.independent_units(plan_of(truth, **groups), truth)
    return judging.judge(Classifier.BAGS, ["a", "b"], truth, np.array(calls), units, 3)


def test_a_recall_has_the_exact_binomial_interval():
    score = judged([0] * 30 + [1] * 20, [0] * 27 + [1] * 18 + [0] * 5)
    assert score.confusion == [[27, 3], [5, 15]] and score.shortfall is None
    assert (score.balanced_accuracy, score.accuracy) == pytest.approx((0.825, 0.84))
    exact = binomtest(15, 20).proportion_ci()
    assert (score.recalls[1].lower, score.recalls[1].upper) == pytest.approx(tuple(exact))


def test_a_perfect_score_on_four_animals_or_four_days_could_be_luck():
    truth, four = [0] * 40 + [1] * 40, [1 + at // 20 for at in range(80)]
    assert judged(truth, truth).shortfall is None
    assert "luck" in judged(truth, truth, animals=four).shortfall
    assert "luck" in judged(truth, truth, days=four).shortfall
    assert judged(truth, truth, days=[1, 2, 3, 4] * 20).shortfall is None


def test_many_false_alarms_or_many_misses_do_not_beat_the_baseline():
    truth = [0] * 380 + [1] * 20
    assert "always answering" in judged(truth, [0] * 330 + [1] * 70).shortfall
    assert "only 10 of the 20" in judged(truth, [0] * 390 + [1] * 10).shortfall


def test_certainty_is_the_share_of_such_calls_that_were_right():
    scores, truth = np.tile([0.0, 0.01], (1000, 1)), np.array([1] * 800 + [0] * 200)
    sharpened = 0.01 * judging.sharpness(scores, truth)
    assert 1 / (1 + np.exp(-sharpened)) == pytest.approx(0.8, abs=0.01)

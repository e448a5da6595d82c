"""Photos of simulated larvae: from names to wells, and from calls to scores."""

from types import SimpleNamespace

import pytest

from app.dose_response.records import Tally
from app.errors import InputError
from app.learning.batches import CallState, StandingCall
from app.learning.models import Call, ImageModel, ImageSet
from app.learning.presets import LARVAE
from app.learning.vocabulary import Vocabulary
from app.zebrafish import calls, layout, naming
from app.zebrafish.schemas import PAPER_DEFECTS, FishAssayIn
from tests.drawn import larva

DESIGN = {"compound": "X", "unit": "µM", "concentrations": [0.5, 10], "solvent_control": True}
DESIGN |= {"wells_per_group": 3, "embryos_per_well": 1, "plate_size": 6}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("plate2_A01.tif", ["2A1"]),
        ("Plate 02/img_well-b3_96hpf.png", ["2B3"]),
        ("run 5/0,5 uM/IMG_0010.JPG", ["2A1", "2A2", "2A3"]),
        ("in DMSO/0.01mM/B2.png", ["2B2"]),
        ("10/1.png", ["2B1", "2B2", "2B3"]),
        ("Solvent control/1.png", ["1B1", "1B2", "1B3"]),
        ("ctrl_A2.png", ["1A2"]),
        ("IMG_0010.png", "gives no plate"),
        ("2/1.png", "could be a plate or a concentration"),
        ("20270102/plate1_A3.png", ["1A3"]),
        ("plate1/10uM/1.png", "No well fits"),
        ("2_10uM/1.png", "2_10uM could be one number or two"),
        ("plate2_B01_10uM.png", ["2B1"]),
        ("A1/B2.png", "more than one well"),
        ("10 mg-L/1.png", "not the assay's unit"),
    ],
)
def test_a_name_gives_its_wells_or_says_why_not(path, expected):
    wells = layout.wells_of(FishAssayIn(**DESIGN))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            naming.wells_named(path, wells, "µM")
    else:
        assert [w.plate + w.position for w in naming.wells_named(path, wells, "µM")] == expected


def test_a_call_counts_only_for_what_it_tells():
    def tally(class_name, hours=72, words=LARVAE, **phenotypes):
        call = StandingCall(CallState.CALLED, class_name, phenotypes)
        return calls.tally_of(call, hours, words, PAPER_DEFECTS)

    for state in set(CallState) - {CallState.CALLED}:
        assert calls.tally_of(StandingCall(state), 72, LARVAE, []) is None
    assert tally("blurred") is None
    assert tally("other", normal=False, edema=True).defects == {"chorion": 0, "edema": 1}
    assert tally("other", edema=True).malformed is None
    assert (tally("chorion").malformed, tally("chorion", 48).malformed) == (1, None)
    only_classes = Vocabulary(classes=LARVAE.classes)
    assert tally("chorion", words=only_classes) == Tally(1, 0, hatched=0, from_photos=True)
    assert tally("other", words=Vocabulary(classes=["dead", "other"])).hatched is None


def send(member, name, data, how="call", **fields):
    sent = {"files": {"file": (name, data)}, "data": fields}
    return getattr(member, how)("POST", "/zebrafish/1/photos", **sent)


@pytest.fixture
def called(lab, ada, monkeypatch):
    """Uploads a photo for each answer, and stores that as the call of a model."""
    learned = SimpleNamespace(calls=LARVAE.classes + LARVAE.phenotypes)
    monkeypatch.setattr(ImageModel, "result", learned)
    monkeypatch.setattr("app.zebrafish.photos.usable_models", lambda db: [])
    design = {"compound": "X", "unit": "µM", "concentrations": [10], "negative_control": False}
    ada.call("POST", "/zebrafish", design | {"embryos_per_well": 6, "hours": [48, 96]})

    def called(*answers):
        for at in range(len(answers)):
            send(ada, f"96hpf/10uM/{at}.png", larva("dead", at))
        with lab.sessions.begin() as db:
            facts = {"version": 1, "name": "Mine", "sha256": "", "report": {}}
            db.add(ImageModel(set_id=1, words=LARVAE.model_dump(), beats_baseline=True, **facts))
            db.get(ImageSet, 1).model_id = 1
            db.flush()
            for at, answer in enumerate(answers, 1):
                db.add(Call(image_id=at, model_id=1, said=answer, certainty=1 - at / 100))

    return called


DEAD = {"class_name": "dead", "phenotypes": {}}


def living(normal=True, edema=False):
    return {"class_name": "other", "phenotypes": {"normal": normal, "edema": edema}}


@pytest.mark.parametrize(
    ("answers", "dead"),
    [
        ([DEAD, living()], 5),
        ([DEAD] * 5 + [living()], 5),
        ([DEAD, living(), living()], 4),
        ([DEAD, DEAD, living()], None),
        ([DEAD, living(), None], None),
        ([DEAD] * 3 + [living()] * 3, None),
    ],
)
def test_photos_keep_the_earlier_dead_once_or_the_well_is_named(ada, called, answers, dead):
    ada.call("POST", "/zebrafish/1/scores", {"hours": 48, "scores": [{"well_id": 1, "dead": 4}]})
    called(*answers)
    found = ada.call("GET", "/zebrafish/1/results?hours=96")
    assert found["doses"][0]["dead"] == {"count": dead or 0, "of": 6 if dead else 0}
    assert ("photos of plate 1 well A1" in ada.page("/zebrafish/1?hours=96")) == (dead is None)


def test_a_call_that_contradicts_itself_is_flagged_and_reviewed_first(ada, called):
    called(living(edema=True), living(normal=False), living(), DEAD)
    page = ada.page("/zebrafish/1/photos")
    assert page.count("Review it.") == 2 and "96hpf/10uM/3.png</small>" in page
    assert [page.count(f"Counts as {one}") for one in ("normal", "malformed", "dead")] == [2, 1, 1]
    queue = ada.page("/image-sets/1/label")
    assert sorted(range(4), key=lambda at: queue.index(f"10uM/{at}.png")) == [1, 0, 3, 2]
    results = ada.page("/zebrafish/1")
    assert "contradicts itself on 2 photos" in results
    assert "scores of 1 well. 4 photos were called by the model Mine" in results


def test_a_photo_is_filed_once_and_one_with_no_place_is_kept_with_the_reason(ada):
    ada.call("POST", "/zebrafish", DESIGN | {"hours": [48, 72]})
    photos = [larva("dead", seed) for seed in range(6)]
    assert "does not say when" in send(ada, "plate1_A1.png", photos[0], "refused")
    assert "named as taken at 72" in send(ada, "72hpf_A1.png", photos[0], "refused", hours=48)
    filed = [send(ada, f"72hpf/10uM/{at}.png", photos[at]) for at in (0, 0, 1, 2, 3)]
    assert [one["well_id"] for one in filed] == [10, 10, 11, 12, None]
    assert "Every embryo of 10 µM has a photo at 72 h" in ada.page("/zebrafish/1/photos")
    assert "here already" in send(ada, "plate1_A1.png", photos[0], "refused", hours=72)
    assert "another time" in send(ada, "10uM/x.png", photos[4], hours=48)["problem"]
    assert send(ada, "x.png", photos[5], hours=48, like_well_id=5)["well_id"] == 4
    move = {"well_id": 10, "hours": 72}
    assert "has a photo" in ada.refused("PUT", "/zebrafish/1/filings/4", move)
    ada.call("DELETE", "/zebrafish/1/filings/1")
    ada.call("PUT", "/zebrafish/1/filings/4", move)
    assert "was moved" in ada.refused("PUT", "/zebrafish/1/filings/4", move | {"well_id": 1})
    assert "set aside" in ada.page("/zebrafish/1/photos/1")
    assert not any(row["dead"]["of"] for row in ada.call("GET", "/zebrafish/1/results")["doses"])

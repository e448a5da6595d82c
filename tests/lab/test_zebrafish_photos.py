"""Photos of simulated larvae: from names to wells, and from calls to scores."""

import pytest

from app.dose_response.records import Tally
from app.errors import InputError
from app.learning.batches import CallState, StandingCall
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

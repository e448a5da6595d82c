"""Learning sets, trainings and calls, on simulated larvae."""

import csv
import json
import re

import pytest
from sqlalchemy import func, select

from app.backups.archive import back_up
from app.backups.check import check
from app.jobs.models import Job
from app.learning import batches, trainings
from app.learning.models import ImageModel, ImageSet
from tests.drawn import larva, larvae
from workers.learning import training
from workers.tasks import learning

DEAD = {"class_name": "dead", "phenotypes": {}}
QUICK = {"pretrained": False}


def send(member, set_id, name, data, how="call", folders=True):
    sent = {"files": {"file": (name, data)}, "data": {"folders": folders}}
    return getattr(member, how)("POST", f"/image-sets/{set_id}/images", **sent)


def labels(member, set_id=1):
    listed = member.call("GET", f"/image-sets/{set_id}/images")
    return [one["answer"] and one["answer"]["class_name"] for one in listed]


def queue(member, set_id):
    state = re.search(r'id="state">(.*?)</script>', member.page(batches.review_path(set_id)))
    return json.loads(state[1])["queue"] if state else []


def fill(member, counts):
    member.call("POST", "/image-sets", {"name": "Larvae", "preset": "zebrafish"})
    for name, data in larvae(counts).items():
        send(member, 1, name, data)


def count(lab, table):
    with lab.sessions() as db:
        return db.scalar(select(func.count()).select_from(table))


def standing(lab):
    with lab.sessions() as db:
        return list(batches.standing_calls(db, 2).values())


def test_labellers_vote_unseen_by_each_other_and_a_table_brings_more_votes(ada, ben):
    fill(ada, {"chorion": 2})
    assert [(one.get("answer"), one["mine"]) for one in queue(ben, 1)] == [(None, None)] * 2
    ben.call("PUT", "/images/1/label", DEAD)
    assert labels(ada) == [None, "chorion"] and "No majority" in ada.page("/image-sets/1")
    table = b"file,label,animal,labeller\n0.png,dead,7,Cy\n5.png,dead,8,Cy\n"
    read = ada.call("POST", "/image-sets/1/table", files={"file": ("t.csv", table)})
    assert (read["labelled"], read["some_missing"]) == (1, ["5.png"])
    assert labels(ada) == ["dead", "chorion"]
    slip = {"file": ("t.csv", b"file,label\n1.png,dead\n0.png,ded\n")}
    assert 'line 3: "ded" is not' in ada.refused("POST", "/image-sets/1/table", files=slip)
    ben.call("DELETE", "/images/1/label")
    assert labels(ada) == [None, "chorion"]
    assert "labelled chorion/0.png as dead" in ada.page("/audit")


def test_a_photo_in_two_folders_has_both_phenotypes_but_never_two_classes(ada):
    fill(ada, {})
    photo = larva("edema+short tail", 0)
    send(ada, 1, "edema/=a.png", photo)
    assert send(ada, 1, "short tail/=a.png", photo)["duplicate"]
    assert "same photo as edema/=a.png" in send(ada, 1, "dead/a.png", photo, "refused")
    assert "is not a class" in send(ada, 1, "photos/daed/b.png", larva("dead", 1), "refused")
    send(ada, 1, "=b.png", larva("dead", 1))
    rows = csv.DictReader(ada.http.get("/api/image-sets/1/images.csv").text.splitlines())
    assert [(row["file"], row["label"], row["normal"]) for row in rows] == [
        ("edema/=a.png", "edema;short tail", "0"),
        ("'=b.png", "", ""),
    ]
    ada.call("PUT", "/images/1/label", DEAD)
    send(ada, 1, "edema/=a.png", photo)
    assert labels(ada) == ["dead", None]


def test_an_added_phenotype_is_unknown_in_old_labels_and_a_removed_class_can_come_back(ada):
    fill(ada, {"dead": 1, "edema": 1})
    assert queue(ada, 1) == []
    ada.call("PATCH", "/image-sets/1", {"add_phenotype": "small eyes", "remove": "dead"})
    assert len(queue(ada, 1)) == 2 and labels(ada) == [None, "other"]
    assert "small eyes" not in ada.call("GET", "/image-sets/1/images")[1]["answer"]["phenotypes"]
    ada.call("PATCH", "/image-sets/1", {"add_class": "dead"})
    assert labels(ada) == ["dead", "other"]
    assert "given twice" in ada.refused("PATCH", "/image-sets/1", {"add_class": "Edema"})
    both = {"class_name": "other", "phenotypes": {"normal": True, "edema": True}}
    assert "cannot be normal" in ada.refused("PUT", "/images/2/label", both)
    assert "takes 5 images labelled" in ada.refused("POST", "/image-sets/1/training", QUICK)


def test_a_persons_word_outranks_the_model_and_outlives_it(lab, ada, ben, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "IMAGES_IN_A_TURN", 2)
    fill(ada, {"dead": 10, "chorion": 10})
    ada.call("POST", "/image-sets/1/training", QUICK)
    assert "already being trained" in ada.refused("POST", "/image-sets/1/training", QUICK)
    ada.work()
    ada.call("POST", "/image-sets", {"name": "Plate 1", "model_id": 1})
    for name, data in larvae({"chorion": 2, "dead": 1}, 50).items():
        send(ada, 2, name, data, folders=False)
    assert [one.state for one in standing(lab)] == ["pending"] * 3
    ada.work()
    assert labels(ada, 2) == ["chorion", "chorion", "dead"]
    order = [(not one["problem"], one["certainty"]) for one in queue(ada, 2)]
    assert order == sorted((not one.doubt, one.certainty) for one in standing(lab))

    ada.call("PUT", "/images/21/label", {"class_name": "other"})
    ben.call("PUT", "/images/21/label", DEAD)
    ada.call("POST", "/image-sets/1/reviewed-images", {"batch_id": 2})
    assert labels(ada)[20:] == ["dead"]
    ada.call("POST", "/image-sets/1/training", QUICK)
    ada.work()
    ada.call("PATCH", "/image-sets/2", {"model_id": 2})
    assert [one.state for one in standing(lab)] == ["called", "pending", "pending"]
    ada.work()
    assert [(one.class_name, one.reviewed) for one in standing(lab)] == [
        ("dead", True),
        ("chorion", False),
        ("dead", False),
    ]

    ada.call("DELETE", "/models/2")
    ada.call("DELETE", "/image-sets/1")
    assert ada.call("GET", "/models") == [] and labels(ada, 2) == ["dead", "chorion", "dead"]
    ada.call("POST", "/image-sets/1/restoration")
    ada.call("POST", "/models/2/restoration")
    with lab.sessions.begin() as db:
        assert [one.version for one in batches.usable_models(db)] == [2, 1]
        assert batches.usable_models(db)[0].result.calls == ["dead", "chorion"]
        db.get(ImageSet, 2).locked = True
    assert "locked" in ada.refused("PUT", "/images/22/label", DEAD)

    assert back_up(lab, tmp_path / "lab.zip").files == 23 + 2
    lab.store.original(ada.call("GET", "/models/1")["sha256"]).write_bytes(b"rot")
    assert [one.name for one in check(lab).problems] == ["Larvae, version 1"]
    ada.call("POST", "/image-sets", {"name": "Plate 2", "model_id": 1})
    learning._loaded.cache_clear()
    send(ada, 3, "a.png", larva("dead", 60))
    ada.work()
    assert "missing or damaged" in ada.call("GET", "/image-sets/3/images")[0]["problem"]


def test_a_model_that_does_not_beat_the_baseline_is_shown_but_cannot_be_applied(ada):
    ada.call("POST", "/image-sets", {"name": "<b>Noise"})
    for seed in range(12):
        send(ada, 1, f"{'ab'[seed % 2]}/{seed}.png", larva("normal", seed))
    ada.call("POST", "/image-sets/1/training", QUICK)
    ada.work()
    page = ada.page("/models/1")
    assert "not used for results" in page and "<b>" not in page
    assert "does not beat" in ada.refused("POST", "/image-sets", {"name": "x", "model_id": 1})


@pytest.mark.parametrize("ending", ["cancel", "cancel as it ends", "crash"])
def test_a_training_that_is_cut_short_leaves_nothing(lab, ada, monkeypatch, ending):
    fill(ada, {"dead": 5, "chorion": 5})
    files, seen = lab.store.originals(), []
    monkeypatch.setattr(learning, "SECONDS_BETWEEN_REPORTS", 0)
    owner, step = (trainings, "finish") if "ends" in ending else (training, "read_square")
    real = getattr(owner, step)

    def interrupted(*arguments):
        seen.append(ada.call("GET", "/image-sets/1/training"))
        if ending == "crash":
            raise MemoryError
        ada.call("DELETE", "/image-sets/1/training")
        return real(*arguments)

    monkeypatch.setattr(owner, step, interrupted)
    ada.call("POST", "/image-sets/1/training", QUICK)
    ada.work()
    assert len(seen) == 1 and seen[0]["pending"] and seen[0]["stage"] != "Starting"
    assert count(lab, ImageModel) == 0 and lab.store.originals() == files
    assert count(lab, Job) == (ending == "crash")  # which is tried again
    assert ada.call("GET", "/image-sets/1/training")["pending"] == (ending == "crash")

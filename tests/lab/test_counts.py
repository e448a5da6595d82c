from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from app.db import today
from tests.samples import as_table


def curve(member):
    return [(point["day"], round(point["survival"], 3)) for point in member.condition()["observed"]]


def upload(member, table):
    return member.call("POST", "/imports", files={"file": ("counts.csv", table)})["id"]


def test_an_assay_comes_back_with_an_id_at_each_level_and_no_curve(ada):
    assay = ada.assay("N2", "daf-2", plates=2)
    assert [[plate["id"] for plate in one["plates"]] for one in assay["conditions"]] == [
        [1, 2],
        [3, 4],
    ]
    condition = ada.condition()
    assert (condition["pending"], condition["observed"], condition["forecast"]) == (False, [], None)


def test_names_that_differ_only_in_case_are_refused_and_nothing_is_kept(ada):
    plates = [{"label": "1", "worms": 5}]
    body = {"name": "A", "start_date": "2027-01-01", "day_zero": "L4"}
    body["conditions"] = [{"name": name, "plates": plates} for name in ("WT", "wt ")]
    assert ada.refused("POST", "/assays", body) == '422 Two conditions are called "wt"'
    assert ada.call("GET", "/assays") == []


def test_both_kinds_of_count_share_a_curve_in_any_order(ada):
    ada.assay()
    ada.count(1, 6, alive=3)
    ada.count(1, 2, dead=2, censored=2, censor_reason="bagged")
    assert curve(ada) == [(2, 0.8), (6, 0.4)]
    assert "2 censored (2 bagged)" in ada.page("/plates/1")


@pytest.mark.parametrize(
    ("count", "cause"),
    [
        ({"day": 1}, "give alive, or dead and censored"),
        ({"day": 1, "alive": -1}, "alive: Input should be greater"),
        ({"day": 1, "alive": True}, "alive: must be a number"),
        ({"day": 1e9, "alive": 1}, "day: Input should be less"),
        ({"day": 1, "deaths": 1, "alive": 9}, "deaths: Extra inputs"),
        ({"day": 1, "dead": 11}, "11 dead or censored, but the plate had 10 worms left"),
    ],
)
def test_a_bad_count_is_refused_with_its_cause(ada, count, cause):
    ada.assay()
    assert cause in ada.refused("POST", "/plates/1/counts", count)
    assert curve(ada) == []


def test_one_impossible_plate_keeps_the_whole_visit_out(ada):
    ada.assay(plates=2)
    counts = [{"plate_id": 1, "dead": 1}, {"plate_id": 2, "dead": 99}]
    assert "plate 2" in ada.refused("POST", "/assays/1/counts", {"day": 3, "counts": counts})
    assert curve(ada) == []


def test_a_correction_or_removal_keeps_the_history(ada, ben):
    ada.assay()
    ada.count(1, 3, dead=5)
    ben.count(1, 3, dead=1)
    assert curve(ada) == [(3, 0.9)]
    ada.call("DELETE", "/plates/1/counts/3")
    assert (curve(ada), ada.condition()["forecast"]) == ([], None)
    assert all(text in ada.page("/plates/1") for text in ("5 dead", "1 dead", "ben, ", "removed"))


def test_a_large_rise_stays_out_of_the_curve_and_the_advice_until_confirmed(ada):
    ada.assay()
    ada.count(1, 2, alive=4)
    assert ada.count(1, 4, alive=9)["doubts"][0]["confirmable"]
    assert (curve(ada), ada.condition()["forecast"]["halt"]["verdict"]) == ([(2, 0.4)], "undecided")
    assert "1 thing to settle" in ada.page("/")
    ada.call("POST", "/plates/1/counts/4/confirmation")
    assert curve(ada) == [(2, 0.9), (4, 0.9)]


def test_an_outdated_forecast_is_never_shown(ada):
    ada.assay()
    ada.count(1, 2, alive=8)
    assert ada.condition()["forecast"]["as_of"] == 2
    ada.count(1, 4, alive=6)
    waiting = ada.call("GET", "/conditions/1")
    assert (waiting["pending"], waiting["forecast"]) == (True, None)


def test_people_scoring_at_once_lose_nothing(ada):
    ada.assay(plates=4, worms=20)
    entries = [(plate, day) for plate in (1, 2, 3, 4) for day in range(1, 11)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda entry: ada.count(*entry, dead=1), entries))
    assert [plate["alive"] for plate in ada.condition()["plates"]] == [10] * 4


def test_a_plate_is_due_at_its_usual_pace(ada):
    ada.assay(plates=3, start_date=str(today() - timedelta(days=10)))
    for plate, days in ((1, (3, 6, 9)), (2, (7, 8, 9)), (3, (8, 9, 10))):
        for day in days:
            ada.count(plate, day, dead=0)
    assert "<small>1 plate<" in ada.page("/")


def test_correcting_the_starting_number_redraws_the_curve(ada):
    ada.assay()
    ada.count(1, 2, dead=5)
    ada.call("PUT", "/plates/1", {"label": "A", "worms": 20})
    assert curve(ada) == [(2, 0.75)]


def test_an_import_shows_its_effect_first_and_twice_counts_once(ada):
    ada.assay(worms=12)
    table = upload(
        ada, as_table({"n2": {1: {"01": 10, "2": 10}, 5: {"01": 5, "2": 6}}, "new": {1: {"1": 7}}})
    )
    known, added = ada.call("GET", f"/imports/{table}?assay_id=1")["conditions"]
    assert (known["is_new"], known["new_plates"], added["is_new"]) == (False, ["2"], True)
    assert "started with 12 worms but the table accounts for 10" in known["warnings"][0]
    assert curve(ada) == []
    for _ in range(2):
        ada.call("POST", f"/imports/{table}/confirmation", {"assay_id": 1})
        assert ada.condition()["summary"] == known["summary"]


def test_an_import_that_cannot_be_true_stores_nothing(ada):
    ada.assay()
    table = upload(ada, b"condition,day,dead\nother,3,5\nN2,3,4\nN2,5,30")
    assert "day 5" in ada.refused("POST", f"/imports/{table}/confirmation", {"assay_id": 1})
    assert (curve(ada), len(ada.call("GET", "/assays/1")["conditions"])) == ([], 1)


def test_a_table_of_several_assays_is_never_merged(ada):
    ada.assay()
    table = upload(ada, b"assay,condition,day,dead\nA,N2,3,4\nB,N2,3,6")
    path = f"/imports/{table}/confirmation"
    assert "A and B" in ada.refused("POST", path, {"assay_id": 1})
    ada.call("POST", path, {"assay_id": 1, "table_assay": "B"})
    assert curve(ada) == [(3, 0.4)]


def test_a_form_never_overwrites_a_count_that_it_did_not_show(ada, ben):
    ada.assay()
    ada.count(1, 10, dead=4)
    unseen = {"day": 10, "counts": [{"plate_id": 1, "censored": 1, "replaces": 0}]}
    assert "does not show (4 dead)" in ben.refused("POST", "/assays/1/counts", unseen)
    assert curve(ada) == [(10, 0.6)]


def test_only_a_plate_that_was_never_counted_can_be_removed(ada):
    ada.assay("N2", "surplus")
    ada.count(1, 2, dead=1)
    ada.work()
    assert "has been counted" in ada.refused("DELETE", "/plates/1")
    ada.call("DELETE", "/plates/2")
    assert [one["name"] for one in ada.call("GET", "/assays/1")["conditions"]] == ["N2"]
    assert ada.condition()["forecast"]["as_of"] == 2


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"condition,day,dead\nN2,3,1", "has several plates, but the table names none"),
        (b"condition,plate,day,dead\nN2,9,3,1", "does not say how many worms it began with"),
    ],
)
def test_an_import_never_guesses_at_a_running_conditions_plates(ada, table, cause):
    ada.assay(plates=3)
    assert cause in ada.refused(
        "POST", f"/imports/{upload(ada, table)}/confirmation", {"assay_id": 1}
    )


def test_an_import_knows_other_spellings_of_a_plate(ada):
    ada.assay(plates=3)
    table = upload(ada, b"condition,plate,day,dead\nN2,Plate 2,3,1\nN2,3.0,3,2")
    assay = ada.call("POST", f"/imports/{table}/confirmation", {"assay_id": 1})
    assert [plate["alive"] for plate in assay["conditions"][0]["plates"]] == [10, 9, 8]

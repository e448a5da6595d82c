"""Scoring by code, losing plates, scoring rules, notes and repeats."""

from datetime import timedelta

import pytest

from app.db import today


@pytest.fixture
def codes(ada):
    assay = ada.assay("N2", "daf-2", plates=2)
    return [plate["code"] for one in assay["conditions"] for plate in one["plates"]]


def enter(member, code, day, replaces=0, **numbers):
    return member.call("PUT", f"/codes/{code}/counts/{day}", {"replaces": replaces, **numbers})


def totals(member, condition_id=1):
    summary = member.call("GET", f"/conditions/{condition_id}")["summary"]
    return summary["n"], summary["dead"], summary["censored"] - summary["alive"]


def history(member, query=""):
    return [f"{one['by']} {one['text']}" for one in member.call("GET", f"/audit{query}")]


def test_a_count_sent_twice_is_stored_once(ada, codes):
    first = enter(ada, codes[0], 4, dead=2, censored_by_reason={"bagged": 1})
    assert enter(ada, codes[0], 4, dead=2, censored_by_reason={"bagged": 1}) == first
    assert first["visits"] == [{"day": 4, "dead": 2, "censored": 1, "alive": 7, "method": "hand"}]
    url = f"/codes/{codes[0]}/counts/4?replaces={first['entries'][0]['id']}"
    assert ada.call("DELETE", url)["entries"] == ada.call("DELETE", url)["entries"] == []


def test_two_people_on_one_plate_never_overwrite_each_other_unknowingly(ada, ben, codes):
    hers = enter(ada, codes[0], 4, dead=2)["entries"][0]
    url = f"/codes/{codes[0]}/counts/4"
    for dead in (1, 2):  # the same number may be two other worms
        refusal = ben.refused("PUT", url, {"replaces": 0, "dead": dead})
        assert refusal.startswith("409") and "by ada" in refusal and "2 dead" in refusal
    assert ben.refused("DELETE", f"{url}?replaces=0").startswith("409")
    enter(ben, codes[0], 4, hers["id"], dead=3)
    assert totals(ada) == (20, 3, 0)
    page = ada.page("/plates/1")
    assert "2 dead" in page and "3 dead" in page


def test_a_code_is_taken_as_people_type_it(ada, codes):
    typed = f"{codes[0][:3]}-{codes[0][3:]}".lower()
    assert ada.call("GET", f"/codes/{typed}")["title"] == "N2, plate 1"
    assert "Newly dead" in ada.page(f"/search?q={typed}")
    assert ada.refused("GET", "/codes/nothing") == "404 No plate has that code"


def test_the_assay_decides_which_reasons_are_deaths_and_can_change_its_mind(ada, codes):
    enter(ada, codes[0], 4, dead=1, censored_by_reason={"bagged": 2, "crawled off": 1})
    assert totals(ada) == (20, 1, 3)
    ada.call("PUT", "/assays/1/protocol", {"dead_reasons": ["bagged"]})
    assert totals(ada) == (20, 3, 1)
    assert "2 bagged, counted as dead" in ada.page("/plates/1")
    ada.call("PUT", "/assays/1/protocol", {})
    assert totals(ada) == (20, 1, 3)
    assert "lost plate" in ada.refused(
        "PUT", "/assays/1/protocol", {"dead_reasons": ["plate lost"]}
    )


def test_reasons_cannot_outnumber_the_censored(ada, codes):
    count = {"day": 1, "censored": 1, "censored_by_reason": {"bagged": 2}}
    assert "more than censored" in ada.refused("POST", "/plates/1/counts", count)


def test_a_lost_plate_is_previewed_then_censored_or_excluded_then_brought_back(ada, codes):
    for day, dead in ((2, 1), (4, 2), (6, 5)):
        enter(ada, codes[0], day, dead=dead)
        enter(ada, codes[1], day, dead=1)
    loss = f"/codes/{codes[0]}/loss"
    assert ada.call("GET", f"{loss}?censored_from_day=5") == {
        "worms_removed": 0,
        "deaths_removed": 5,
        "days_set_aside": [6],
        "photos_set_aside": 0,
        "worms_censored": 7,
        "censored_on_day": 4,
    }
    ada.call("PUT", loss, {"censored_from_day": 5, "reason": "Mould"})
    assert totals(ada) == (20, 6, 7)
    assert ada.call("GET", "/conditions/1")["observed"][-1]["at_risk"] == 8
    assert "censored from day 5" in ada.refused("POST", "/plates/1/counts", {"day": 8, "dead": 1})

    assert ada.call("GET", loss)["deaths_removed"] == 8
    ada.call("PUT", loss, {"excluded": True, "reason": "Starved"})
    assert totals(ada) == (10, 3, 0)
    assert "excluded: Starved" in ada.page("/assays/1")
    ada.call("DELETE", loss)
    assert totals(ada) == (20, 11, 0)
    assert "reason" in ada.refused("PUT", loss, {"excluded": True, "reason": " "})


def test_a_condition_with_every_plate_excluded_has_no_results_and_no_error(ada, codes):
    for code in codes:
        enter(ada, code, 3, dead=4)
    ada.work()
    for code in codes[:2]:
        ada.call("PUT", f"/codes/{code}/loss", {"excluded": True, "reason": "Mould"})
    results = ada.condition()
    assert (results["observed"], results["forecast"]) == ([], None)
    assert ada.call("GET", "/assays/1/progress")["failures"] == []
    for path in ("/", "/assays/1", "/conditions/1", "/plates/1", "/conditions/1/halt"):
        ada.page(path)


def test_a_visit_entered_under_the_wrong_day_moves_whole_or_not_at_all(ada, ben, codes):
    enter(ben, codes[0], 4, dead=2, censored_by_reason={"bagged": 1}, transferred=True)
    enter(ada, codes[1], 4, dead=0)
    enter(ada, codes[1], 6, dead=1)
    assert ada.refused("POST", "/bench/1/days/4/move", {"to_day": 6}).startswith("409")
    ada.call("POST", "/bench/1/days/4/move", {"to_day": 5})
    first, second = ada.call("GET", "/bench/1")["plates"][:2]
    assert [(one["day"], one["censored_by_reason"]) for one in first["entries"]] == [
        (5, {"bagged": 1})
    ]
    assert [one["day"] for one in second["entries"]] == [5, 6]
    assert (first["entries"][0]["by"], first["transfers"]) == ("ben", [5])


def test_plates_are_due_on_the_assays_own_days(ada):
    ada.assay(start_date=str(today() - timedelta(days=10)))
    ada.count(1, 8, dead=0)
    for rules, is_due in [
        ({"scoring_days": "2-20/3"}, False),
        ({"scoring_days": [10]}, True),
        ({"scoring_weekdays": [(today().weekday() + 1) % 7]}, False),
        ({"scoring_weekdays": [today().weekday()]}, True),
    ]:
        ada.call("PUT", "/assays/1/protocol", rules)
        assert ("No plate is due" not in ada.page("/")) == is_due, rules
    assert '"9-3" is not' in ada.refused("PUT", "/assays/1/protocol", {"scoring_days": "9-3"})


def test_a_repeat_copies_the_design_and_none_of_the_counts(ada, codes):
    enter(ada, codes[0], 4, dead=2)
    ada.call("PUT", "/assays/1/protocol", {"scoring_weekdays": [0, 2], "dead_reasons": ["bagged"]})
    wanted = {"name": "Trial 2", "start_date": "2027-01-04", "study": "Insulin"}
    repeat = ada.call("POST", "/assays/1/duplicates", wanted)
    plates = [plate for one in repeat["conditions"] for plate in one["plates"]]
    assert [plate["alive"] for plate in plates] == [10] * 4
    assert not {plate["code"] for plate in plates} & set(codes)
    assert (repeat["scoring_weekdays"], repeat["dead_reasons"]) == ([0, 2], ["bagged"])
    assert repeat["conditions"][0]["is_control"]
    ada.assay(study=" insulin ")
    assert 'Insulin</a><span class="quiet">3 trials' in ada.page("/studies")


def test_a_note_stays_text_and_its_removal_stays_in_the_history(ada, codes):
    ada.call("POST", f"/codes/{codes[0]}/notes", {"text": "<b>dry</b>\nedge", "day": 3})
    assert "&lt;b&gt;dry&lt;/b&gt; edge" in ada.page("/assays/1")
    ada.call("DELETE", "/bench/1/notes/1")
    assert "dry" not in ada.page("/plates/1")
    assert history(ada)[0] == 'ada removed the note "<b>dry</b>\nedge"'


def test_search_finds_by_strain_compound_person_and_date(ada, ben):
    def make(name, start_date, strain, treatment):
        plates = [{"label": "1", "worms": 9}]
        condition = {"name": "A", "strain": strain, "treatment": treatment, "plates": plates}
        body = {"name": name, "start_date": start_date, "day_zero": "l4", "conditions": [condition]}
        ada.call("POST", "/assays", body)

    def found(query):
        return [one["name"] for one in ada.call("GET", f"/search?{query}")]

    make("Spring", "2026-03-01", "N2", "Metformin 5%")
    make("Autumn", "2026-10-01", "daf-2(e1370)", "metformin 50 mM")
    ben.count(1, 2, dead=1)
    assert found("compound=METFORMIN&strain=&person=&since=") == ["Autumn", "Spring"]
    assert found("strain=daf-2(e") == found("since=2026-06-01") == found("q=aut daf") == ["Autumn"]
    assert found("person=2") == found("until=2026-06-01") == found("compound=5%25") == ["Spring"]
    assert found("q=spring daf") == found("strain=_") == []


def test_a_finished_assay_takes_no_change_until_it_is_unlocked(ada, codes):
    for code in codes[:3]:
        enter(ada, code, 9, dead=10)
    assert "has 10 live worms" in ada.refused("PUT", "/assays/1/finished", {"on": True})
    ada.work()
    ada.call("POST", "/conditions/2/halt")
    ada.call("PUT", "/assays/1/finished", {"on": True})
    for method, path, body in [
        ("POST", "/plates/1/counts", {"day": 9, "dead": 1}),
        ("PUT", f"/codes/{codes[0]}/loss", {"excluded": True, "reason": "Unwelcome"}),
        ("POST", "/bench/1/days/9/move", {"to_day": 8}),
        ("DELETE", "/conditions/2/halt", None),
        ("DELETE", "/assays/1", None),
    ]:
        assert "finished and locked" in ada.refused(method, path, body), path
    ada.call("POST", "/assays/1/duplicates", {"name": "Again", "start_date": "2027-01-04"})
    ada.call("PUT", "/assays/1/finished", {"on": False})
    ada.count(1, 9, dead=9)
    assert history(ada, "?assay_id=1")[1:3] == [
        "ada unlocked the assay",
        "ada finished and locked the assay",
    ]


def test_a_deleted_assay_is_gone_from_view_and_comes_back_whole(ada, ben, codes):
    enter(ada, codes[0], 4, dead=2)
    before = ada.condition()
    ben.call("DELETE", "/assays/1")
    assert ada.call("GET", "/assays") == ada.call("GET", "/search") == []
    assert "Start your first assay" in ada.page("/")
    for path in ("/assays/1", "/conditions/1", f"/codes/{codes[0]}", "/bench/1"):
        assert "can be restored" in ada.refused("GET", path)
    assert "Trial" in ada.page("/assays/deleted")
    ada.call("POST", "/assays/1/restoration")
    assert ada.condition() == before


def test_the_history_says_who_changed_what_from_what(ada, ben, codes):
    ben.call("PUT", "/plates/1", {"label": "1", "worms": 12})
    ben.refused("POST", "/plates/1/counts", {"day": 2, "dead": 50})
    assert history(ada, "?user_id=2") == ['ben changed N2, plate 1: worms from "10" to "12"']
    assert "worms from" in ada.page("/audit?assay_id=1&user_id=")


def test_the_dashboard_compares_arms_scored_on_different_days_on_their_intervals(ada):
    ada.assay("daily", "weekly", worms=60)
    deaths = dict.fromkeys(range(8, 36), 2) | {35: 6}
    for day in range(1, 36):
        ada.count(1, day, dead=deaths.get(day, 0))
        if day % 7 == 0:
            ada.count(2, day, dead=sum(deaths.get(one, 0) for one in range(day - 6, day + 1)))
    assert "1<small>observed, on shared intervals" in ada.page("/assays/1")

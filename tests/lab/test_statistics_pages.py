"""Statistics, methods and frozen reports through the API and the pages, on simulated counts."""

import json

import pytest
from sqlalchemy import select, update

from app import limits
from app.assays import studies
from app.assays.models import Assay, Plate
from app.audit.models import AuditEntry
from app.db import now
from app.halts.models import Halt
from app.notes.models import Transfer
from app.observations.models import Observation
from app.statistics.models import FrozenReport
from app.statistics.views import View
from tests.simulated_arms import DAILY, MON_WED_FRI, import_assay, simulated_table

SCALES = {"N2": 20, "daf-2": 30, "<i>low</i>": 22}
FILES = ("figure.svg", "figure.pdf", "figure.png", "table.xlsx", "results.json")


def change(lab, table, *where, **values):
    with lab.sessions.begin() as db:
        db.execute(update(table).where(*where).values(**values))


@pytest.fixture
def study(lab, ada):
    """The second trial spells its conditions otherwise, and lacks one."""
    import_assay(ada.http, "First", simulated_table(SCALES))
    second = simulated_table({"DAF-2": 29, "n2": 21}, seed=2, days=MON_WED_FRI)
    import_assay(ada.http, "Second", second, control="n2")
    with lab.sessions.begin() as db:
        for assay in db.scalars(select(Assay)).all():
            studies.assign(db, assay, "Insulin")


def methods(member, path="/assays/1", **choices):
    return member.call("GET", f"{path}/statistics/paper", params=choices)["methods"]


def test_the_api_and_the_command_give_the_same_results(ada, wormcast, tmp_path):
    (tmp_path / "table.csv").write_bytes(table := simulated_table(SCALES))
    import_assay(ada.http, "First", table)
    ours = ada.call("GET", "/assays/1/statistics/full")
    command = wormcast("stats", tmp_path / "table.csv", "--control", "N2", "--full", "--json")
    assert ours == json.loads(command.stdout.replace('"assay": ""', '"assay": "First"'))
    assert (ours["control"], ours["interim"], len(ours["comparisons"])) == ("N2", False, 2)


def test_a_study_has_a_row_per_trial_and_the_stratified_test(ada, study):
    results = ada.call("GET", "/studies/1/statistics")
    assert [(row["assay"], row["a"], row["b"]) for row in results["comparisons"]] == [
        ("First", "N2", "daf-2"),
        ("First", "N2", "<i>low</i>"),
        ("Second", "n2", "DAF-2"),
    ]
    (across,) = results["across_trials"]
    assert (across["test"], across["assays"]) == ("stratified log-rank", ["First", "Second"])
    assert across["change_lower"] < 44 < across["change_upper"]
    assert "All trials" in ada.page("/studies/1")
    assert "every day for First; at least every 3 days for Second" in methods(ada, "/studies/1")


@pytest.mark.parametrize("view", View)
def test_every_view_shows_names_as_text_and_stands_having_no_counts(ada, study, view):
    choices = "covariate=condition&trend=N2&trend=<i>low</i>&trend=daf-2&trend=&plot=mortality"
    page = ada.page(f"/studies/1?view={view}&{choices}")
    assert "&lt;i&gt;low" in page and "<i>low" not in page and 'role="alert"' not in page
    ada.assay("N2", "daf-2")
    assert "No counts yet" in ada.page(f"/assays/3/statistics?view={view}")
    ada.count(16, 3, dead=0)
    page = ada.page(f"/assays/3/statistics?view={view}")
    assert "Interim" in page and "Left out for want of counts: daf-2" in page


def test_a_choice_that_cannot_be_met_is_named_and_the_form_stays(ada, study, monkeypatch):
    assert 'no condition "N3"' in ada.refused("GET", "/assays/1/statistics?control=N3")
    page = ada.page("/assays/1/statistics?trend=N2")
    assert "three or more different conditions" in page and "Apply" in page
    monkeypatch.setattr(limits, "MAX_PAIRS_ON_A_PAGE", 2)
    assert ada.refused("GET", "/assays/1/statistics?pairs=all").startswith("413 That is 3 pairs")
    assert "between 2% and 100%" in ada.page("/planner?sd_days=30")


def test_the_methods_name_exclusions_and_claim_nothing_unrecorded(lab, ada):
    import_assay(ada.http, "First", simulated_table(SCALES))
    plain = methods(ada)
    assert "3 plates of 33 worms per condition (297 worms in all)" in plain
    assert "compared with N2 by the two-sided log-rank test, with the Holm correction" in plain
    for unrecorded in (
        "hand",
        "blind",
        "fresh plates",
        "excluded",
        "halt",
        "photograph",
        "interim",
    ):
        assert unrecorded not in plain

    change(lab, Plate, Plate.id == 1, excluded=True, loss_reason="mould")
    change(lab, Plate, Plate.id == 5, censored_from_day=12, loss_reason="dried out")
    change(lab, Observation, Observation.plate_id > 3, blind=True, import_id=None)
    with lab.sessions.begin() as db:
        db.add_all(Transfer(plate_id=plate, day=day) for plate in range(1, 10) for day in (2, 4))
    text = methods(ada)
    assert "Plate 1 of N2, with 33 worms, was excluded (mould)." in text
    assert "Plate 2 of daf-2 was censored from day 12 (dried out)." in text
    assert "moved to fresh plates on days 2 and 4" in text and "plate lost: " in text
    assert "blind" in text and "All hand counts" not in text
    assert "every day for N2; by hand every day for daf-2" in text
    assert "All hand counts" in methods(ada, condition="daf-2")
    assert ada.call("GET", "/assays/1/statistics")["conditions"][0]["n"] == 66


def test_the_methods_count_each_conditions_own_trials(ada, study):
    assert "in 2 trials (N2 and daf-2 in 2 trials; <i>low</i> in 1 trial)" in methods(
        ada, "/studies/1"
    )
    assert "in 2 trials of N2 and daf-2," in methods(ada, "/studies/1", condition=["N2", "daf-2"])


def test_the_methods_of_an_oasis_table_claim_no_plates_and_one_schedule(ada):
    days = {"N2": (12, 14, 16, 18), "daf-2": (12, 14, 16, 18, 20, 22, 26)}
    table = "".join(
        f"% {name}\n" + "".join(f"{day}\t5\t0\n" for day in own) for name, own in days.items()
    )
    import_assay(ada.http, "First", table.encode())
    text = methods(ada)
    assert "with 20 to 35 worms per condition" in text and "plate" not in text
    assert "Worms were scored at least every 4 days once deaths began." in text


def test_the_methods_name_a_late_start_doubts_and_uncounted_plates(ada):
    ada.assay(plates=2)
    for day in (12, 13, 14):
        ada.count(1, day, dead=2)
    ada.count(1, 12, dead=7)
    text = methods(ada)
    assert "scored by hand every day from day 12." in text
    assert "conflict with earlier ones were left out (1 of N2)" in text
    assert "1 worm was alive at the last count that was used" in text
    assert "Another 10 worms were on plates with no count" in text


def test_trials_that_differ_in_their_rule_for_deaths_are_named(lab, ada, study):
    assert "trials differ" not in ada.page("/studies/1")
    change(lab, Assay, Assay.id == 2, dead_reasons=["bagged"])
    assert "count as deaths (none for First; bagged for Second)" in ada.page("/studies/1")
    text = methods(ada, "/studies/1")
    assert "In Second, unlike the rest, worms recorded as bagged were counted as dead" in text
    assert "Worms recorded as bagged" in methods(ada, "/assays/2")


def test_trials_that_differ_in_day_0_pool_no_ages(lab, ada, study):
    change(lab, Assay, Assay.id == 2, day_zero="egg")
    (across,) = ada.call("GET", "/studies/1/statistics")["across_trials"]
    assert across["change_percent"] is None and across["p"] < 0.001
    for view in ("summary", "tests", "paper"):
        page = ada.page(f"/studies/1?view={view}")
        assert "The trials differ in day 0" in page and "day 0 differs</td>" in page
        assert "Second (days since egg)" in page
    assert "differ in day 0" in ada.refused("GET", "/studies/1/statistics/full?covariate=trial")


@pytest.mark.parametrize("worms", [21, 30])
def test_a_lone_far_out_death_is_flagged_whether_or_not_worms_are_left(ada, worms):
    ada.assay(worms=worms)
    for day in (14, 18):
        ada.count(1, day, dead=10)
    assert "Far older" not in ada.page("/assays/1/statistics")
    ada.count(1, 91, dead=1)
    flag = "Far older than all the rest: N2 (1 worm on day 91 or later, the rest by day 18)"
    assert flag in ada.page("/assays/1/statistics")


def test_each_dose_of_the_form_stays_with_its_own_step(ada, study):
    def asked(*steps):
        pairs = "&".join(f"trend={name}&trend_score={dose}" for name, dose in steps)
        return f"/assays/1/statistics?{pairs}"

    steps = [("N2", 0), ("", 7), ("<i>low</i>", 0.5), ("daf-2", 50), ("", "")]
    assert ada.call("GET", asked(*steps))["trend"]["scores"] == [0, 0.5, 50]
    no_doses = [(name, "") for name, _ in steps]
    assert ada.call("GET", asked(*no_doses))["trend"]["scores"] == [1, 2, 3]
    assert "one dose or score for each" in ada.page(asked(("N2", ""), *steps[1:]))


def test_the_methods_say_whether_a_halt_rested_on_a_forecast(lab, ada):
    import_assay(ada.http, "First", simulated_table({"N2": 20, "daf-2": 30}, days=DAILY[:18]))
    ada.work()
    alive = ada.call("GET", "/conditions/2")["summary"]["alive"]
    ada.call("POST", "/conditions/2/halt", {})
    text = methods(ada)
    assert "daf-2 was halted after day 18" in text and "forecast did not advise it" in text
    assert f"alive at a halt: {alive};" in text
    assert "interim" in text and "up to a common day (day 18)" in text
    with lab.sessions.begin() as db:
        halt = db.get_one(Halt, 1)
        halt.forecast = halt.forecast | {"halt": {"recommended": True}}
    assert "on the advice of a forecast" in methods(ada)


def test_a_frozen_report_stays_as_it_was(lab, ada, study):
    def report():
        files = [ada.http.get(f"/api/reports/1/{name}").raise_for_status() for name in FILES]
        page = ada.page("/reports/1")
        return (
            ada.call("GET", "/reports/1"),
            page[page.index("<main") :],
            [one.content for one in files],
        )

    choices = {"test": "gehan"}
    live = ada.call("GET", "/studies/1/statistics/paper", params=choices)
    ada.call("POST", "/studies/1/reports", {"title": "As submitted", "choices": choices})
    before = report()
    assert before[0]["content"] == live
    assert [data[:4] for data in before[2]] == [
        b"<?xm",
        b"%PDF",
        b"\x89PNG",
        b"PK\x03\x04",
        b'{"in',
    ]

    change(lab, Plate, Plate.id == 1, excluded=True)
    assert ada.call("GET", "/studies/1/statistics/paper", params=choices) != live
    change(lab, Assay, name="Renamed", deleted_at=now())
    assert report() == before
    assert "figure.svg" in ada.refused("GET", "/reports/1/figure.gif")
    with lab.sessions() as db:
        assert (
            db.scalars(select(AuditEntry.text)).all().count('froze the report "As submitted"') == 2
        )


def test_a_report_in_the_form_first_released_still_opens(lab, ada):
    table = {"title": "Summary", "header": ["Condition", "p"], "rows": [["daf-2", "0.0123"]]}
    table |= {"notes": ["A note."], "name_columns": 1, "totals": []}
    content = {"caption": "A caption.", "tables": [table], "methods": "The methods."}
    with lab.sessions.begin() as db:
        db.add(
            FrozenReport(title="Old", source_name="A", source_path="/", user_id=1, content=content)
        )
    page = ada.page("/reports/1")
    assert all(words in page for words in ("0.0123", "A note.", "A caption.", "The methods."))


def test_a_blinded_scorer_sees_no_statistics_or_report_of_that_assay(lab, ada, ben, study):
    ada.call("POST", "/studies/1/reports", {"title": "Both"})
    ada.call("POST", "/assays/2/reports", {"title": "Second alone"})
    change(lab, Assay, Assay.id == 1, key_holder_id=1)

    for path in ("", "/full", "/paper", "/figure.svg", "/table.xlsx"):
        assert ben.refused("GET", f"/assays/1/statistics{path}").startswith("403")
    assert ben.refused("POST", "/assays/1/reports", {"title": "Peek"}).startswith("403")
    for path in ("", *(f"/{name}" for name in FILES)):
        assert ben.refused("GET", f"/reports/1{path}").startswith("404")
    assert ben.http.get("/reports/1").status_code == 404
    assert [one["title"] for one in ben.call("GET", "/reports")] == ["Second alone"]
    assert "First" not in ben.page("/studies/1") + ben.page("/studies/1?view=paper")
    assert "Both" not in ben.page("/reports") + ben.page("/studies/1?view=paper")
    assert len(ada.call("GET", "/reports")) == 2

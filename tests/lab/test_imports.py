from sqlalchemy import func, select, update

from app import limits
from app.assays.models import Assay, Study
from app.observations.models import Observation

INVERTED = b"strain,drug,age,censored\nN2,none,4,1\nN2,none,9,1\nN2,met,9,0\nN2,met,12,1\n"
TRIALS = (
    b"assay,condition,start date,day,dead\n"
    b"March,N2,2026-03-02,3,4\nMarch,daf-2,2026-03-02,9,2\nMay,daf-2,2026-05-04,7,5\n"
)
NEW = {"name": "Old data", "start_date": "2026-01-05", "day_zero": "adult"}


def upload(member, table):
    return f"/imports/{member.call('POST', '/imports', files={'file': ('t.csv', table)})['id']}"


def rows_of(lab, table):
    with lab.sessions() as db:
        return db.scalar(select(func.count()).select_from(table))


def test_nothing_is_imported_until_the_question_is_answered(ada, lab):
    table = upload(ada, INVERTED)
    question = ada.call("GET", table)["question"]
    assert "75.0% of the worms" in question["text"]
    assert "What does 1 mean" in ada.refused("POST", f"{table}/confirmation", {"new_assay": NEW})
    assert rows_of(lab, Assay) == 0
    ada.call("PUT", f"{table}/reading", question["choices"][0]["reading"])
    shown = ada.call("GET", table)
    assert [one["summary"]["dead"] for one in shown["conditions"]] == [2, 1]
    assay = ada.call("POST", f"{table}/confirmation", {"new_assay": NEW, "control": "none"})
    found = [(c["name"], c["strain"], c["treatment"], c["is_control"]) for c in assay["conditions"]]
    assert found == [("none", "N2", "", True), ("met", "N2", "met", False)]
    assert ada.condition(2)["summary"] == shown["conditions"][1]["summary"]
    assert "409" in ada.refused("PUT", f"{table}/reading", {})


def test_a_wrong_choice_can_be_taken_back(ada):
    table = upload(ada, TRIALS)
    assert "colour" in ada.refused("PUT", f"{table}/reading", {"colour": "red"})
    ada.call("PUT", f"{table}/reading", {"column": {"condition": "dead"}})
    assert 'condition is "N2"' in ada.page(table).replace("&#34;", '"')
    ada.call("PUT", f"{table}/reading", {})
    assert ada.call("GET", table)["problem"] is None


def test_a_file_that_no_choice_could_mend_is_refused_at_once(ada):
    for data, cause in ((b"", "is empty"), (b"day,dead\n", "no rows"), (b"PK\x03\x04?", "damaged")):
        assert cause in ada.refused("POST", "/imports", files={"file": ("t.csv", data)})


def test_a_table_of_several_assays_becomes_the_trials_of_a_study(ada, lab):
    body = {"new_assay": NEW, "as_study": True, "control": "N2"}
    ada.call("POST", f"{upload(ada, TRIALS)}/confirmation", body)
    trials = [ada.call("GET", f"/assays/{number}") for number in (1, 2)]
    assert [(one["name"], one["start_date"]) for one in trials] == [
        ("Old data, March", "2026-03-02"),
        ("Old data, May", "2026-05-04"),
    ]
    assert [c["is_control"] for one in trials for c in one["conditions"]] == [True, False, False]
    with lab.sessions() as db:
        assert db.scalars(select(Study.name).join(Assay)).all() == ["Old data"] * 2


def test_a_study_is_stored_whole_or_not_at_all(ada, lab):
    plates = "".join(f"B,N2,{plate},3,1\n" for plate in range(501))
    table = upload(ada, f"assay,condition,plate,day,dead\nA,N2,1,3,1\n{plates}".encode())
    assert "500 plates" in ada.refused(
        "POST", f"{table}/confirmation", {"new_assay": NEW, "as_study": True}
    )
    assert [rows_of(lab, one) for one in (Assay, Study, Observation)] == [0, 0, 0]


def test_dates_take_their_day_zero_from_the_assay(ada):
    ada.assay(start_date="2026-11-02")
    table = upload(ada, b"condition,date,dead\nN2,2026-11-09,4")
    (choice,) = ada.call("GET", f"{table}?assay_id=1")["question"]["choices"]
    ada.call("PUT", f"{table}/reading", choice["reading"])
    ada.call("POST", f"{table}/confirmation", {"assay_id": 1})
    assert [(one["day"], one["dead"]) for one in ada.call("GET", "/conditions/1")["observed"]][
        -1
    ] == (7, 4)


def test_an_upload_and_a_blind_assay_are_closed_to_others(ada, ben, lab):
    ada.assay()
    hers, his = upload(ada, TRIALS), upload(ben, b"condition,day,dead\nN2,3,1")
    with lab.sessions.begin() as db:
        db.execute(update(Assay).values(key_holder_id=1))
    assert ben.http.get(hers).status_code == 404
    assert "404" in ben.refused("GET", hers)
    assert "404" in ben.refused("PUT", f"{hers}/reading", {})
    assert "404" in ben.refused("POST", f"{hers}/confirmation", {"new_assay": NEW})
    assert "403" in ben.refused("GET", f"{his}?assay_id=1")
    assert "403" in ben.refused("POST", f"{his}/confirmation", {"assay_id": 1})
    for path in ("archive", "exports/counts.csv"):
        assert "403" in ben.refused("GET", f"/assays/1/{path}")


def test_an_export_brings_back_what_its_day_zero_means(ada):
    new = {**NEW, "day_zero": "l4"}
    first = upload(ada, b"condition,day,dead\nN2,3,4")
    ada.call("POST", f"{first}/confirmation", {"new_assay": new})
    ada.assay(day_zero="egg")
    for name in ("counts.csv", "raw-data.xlsx"):
        table = upload(ada, ada.http.get(f"/api/assays/1/exports/{name}").content)
        assert '<option value="l4" selected>' in ada.page(table)
        remarks = ada.call("GET", f"{table}?assay_id=2")["remarks"]
        assert "from L4, but the assay from egg" in remarks[-1]["text"]


def test_a_table_of_too_many_counts_is_refused_at_upload(ada, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COUNTS_PER_IMPORT", 2)
    assert "more than 2 counts" in ada.refused(
        "POST", "/imports", files={"file": ("t.csv", TRIALS)}
    )

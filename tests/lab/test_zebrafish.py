"""Zebrafish assays through the API: typed scores, imports and exports."""

import re
from io import BytesIO
from zipfile import ZipFile

from sqlalchemy import update

from app.accounts.models import Role, User

DEAD, MALFORMED = [1, 1, 3, 9, 16, 20], [0, 2, 7, 8, 4, 0]
TABLE = "compound,concentration (mg/L),n,dead,malformed\n" + "".join(
    f"DCA,{dose},20,{dead},{malformed}\n"
    for dose, dead, malformed in zip([0, 0.5, 1, 2, 4, 8], DEAD, MALFORMED, strict=True)
)


def start(member, **details):
    body = {"compound": "DCA", "unit": "mg/L", "concentrations": "0.5, 1, 2, 4, 8"}
    return member.call("POST", "/zebrafish", body | details)


def scores(*entries, hours=96):
    return {"hours": hours, "scores": list(entries)}


def score_all(member, hours=96):
    counts = enumerate(zip(DEAD, MALFORMED, strict=True), 1)
    entries = [{"well_id": at, "dead": dead, "malformed": m} for at, (dead, m) in counts]
    member.call("POST", "/zebrafish/1/scores", scores(*entries, hours=hours))


def upload(member, text):
    return member.call("POST", "/zebrafish/imports", files={"file": ("run.csv", text)})["id"]


def imported(member, text, **wanted):
    return member.call("POST", f"/zebrafish/imports/{upload(member, text)}/confirmation", wanted)


def results(member, assay_id=1, query=""):
    return member.call("GET", f"/zebrafish/{assay_id}/results{query}")


def test_typed_and_imported_counts_give_the_same_results_on_every_page(ada):
    start(ada, name="<b>Run")
    assert "No scores at 96 hpf yet" in ada.page("/zebrafish/1")
    score_all(ada)
    typed = results(ada)
    assert typed == results(ada, imported(ada, TABLE, hours=96)["id"])
    assert typed["lc50"]["lower"] < typed["lc50"]["estimate"] < typed["lc50"]["upper"]
    assert typed["mortality"]["background"] > 0 == typed["malformation"]["background"]
    for path in ("", "/1", "/1/score", "/1/photos", "/1/wells", "/1/wells/1", "/1/settings"):
        page = ada.page(f"/zebrafish{path}")
        assert "&lt;b&gt;Run" in page and "<b>Run" not in page
    assert f"{typed['lc50']['estimate']:.4g} mg/L" in ada.page("/zebrafish/1")
    assert "DCA (mg/L)" in ada.http.get("/api/zebrafish/1/figure.svg").text
    with ZipFile(BytesIO(ada.http.get("/api/zebrafish/1/tables.xlsx").content)) as book:
        assert b"Teratogenic index" in book.read("xl/sharedStrings.xml")


def test_a_correction_keeps_its_history_and_never_overwrites_unseen(ada, ben):
    start(ada)
    ada.call("POST", "/zebrafish/1/scores", scores({"well_id": 2, "dead": 3}))
    both = scores({"well_id": 1, "dead": 0}, {"well_id": 2, "dead": 5})
    assert "409 ada scored plate 1, well A2" in ben.refused("POST", "/zebrafish/1/scores", both)
    assert len(ada.call("GET", "/zebrafish/1/scores")) == 1
    ben.call("POST", "/zebrafish/1/scores", scores({"well_id": 2, "dead": 5, "replaces": 1}))
    assert re.search("5 of 20 dead.*ben.*3 of 20 dead.*ada", ada.page("/zebrafish/1/wells/2"))
    assert "from 3 of 20 dead to 5 of 20 dead" in ada.page("/audit?path=/zebrafish/1")
    ben.call("POST", "/zebrafish/1/scores", scores({"well_id": 2, "replaces": 2}))
    assert results(ada)["doses"][1]["dead"] == {"count": 0, "of": 0}


def test_impossible_scores_and_designs_are_refused_with_their_cause(ada):
    start(ada, hours="24 96")
    start(ada)
    ada.call("POST", "/zebrafish/1/scores", scores({"well_id": 1, "dead": 4}, hours=24))
    for entry, cause in [
        ({"dead": 21}, "well A1 (Negative control): 21 dead is more than the 20"),
        ({"dead": 3}, "4 dead at 24 h but 3 at 96 h"),
        ({"dead": 15, "malformed": 6}, "more than the 5 that survived"),
        ({"dead": 5, "malformed": 1, "defects": {"edema": 2}}, "more than the 1 malformed"),
        ({"dead": 5, "defects": {"spots": 2}}, "spots is not among"),
        ({"malformed": 1}, "give the number dead"),
        ({"dead": 5, "n": 25}, "more than the 20 placed"),
        ({"dead": 5, "well_id": 7}, "not this assay's"),
    ]:
        assert cause in ada.refused("POST", "/zebrafish/1/scores", scores({"well_id": 1} | entry))
    for details, cause in [
        ({"concentrations": "0,5 1"}, "0,5 is unclear"),
        ({"concentrations": [1, 1]}, "given twice"),
        ({"concentrations": [1, 2], "wells_per_group": 2000}, "at most 5,000 wells"),
        ({"wells_per_group": 24, "protocol": {"oecd_236": True}}, "cannot hold 24"),
    ]:
        body = {"compound": "X", "concentrations": [1]} | details
        assert cause in ada.refused("POST", "/zebrafish", body)


def test_a_guideline_test_is_judged_and_its_export_imports_to_the_same_numbers(ada):
    water = {"fertilised_percent": 85, "oxygen_percent": 92.5, "oecd_236": True, "link": "probit"}
    water |= {"lowest_temperature_c": 25.6, "highest_temperature_c": 26.4}
    design = {"wells_per_group": 20, "embryos_per_well": 1, "positive_control": True}
    wells = start(ada, compound="=1+1", hours=[24, 96], protocol=water, **design)["wells"]
    assert len(wells) == 7 * 24 and results(ada)["validity"]["verdict"] == "incomplete"
    early, late = [], []
    for at, well in enumerate(wells):
        plate, place = divmod(at, 24)
        dead = place < [*DEAD, 8][plate] or (plate == 1 and place > 21)
        ill = int(not dead and place < [*DEAD, 8][plate] + [*MALFORMED, 0][plate] and place < 20)
        living = {"dead": 0, "hatched": 1, "malformed": ill, "defects": {"edema": ill}}
        (early if dead else late).append(
            {"well_id": well["id"]} | ({"dead": 1} if dead else living)
        )
    ada.call("POST", "/zebrafish/1/scores", scores(*early, hours=24))
    ada.call("POST", "/zebrafish/1/scores", scores(*late[:-5], *late[-4:]))
    assert "Incomplete: 1 of 144" in results(ada)["warnings"][-1]
    ada.call("POST", "/zebrafish/1/scores", scores(late[-5]))
    excluded = {key: wells[50][key] for key in ("plate", "position", "embryos", "concentration")}
    ada.call("PUT", "/zebrafish/1/wells/51", excluded | {"excluded": "-mould", "revision": 0})

    found = results(ada)
    assert (found["validity"]["verdict"], found["validity"]["rejected_plates"]) == ("valid", ["2"])
    assert [row["dead"]["count"] for row in found["doses"]] == [1, 0, 2, 9, 16, 20, 8]
    assert found["doses"][2]["defects"]["edema"] == {"count": 7, "of": 17}
    export = ada.http.get("/api/zebrafish/1/data.csv").text
    assert "\n'=1+1," in export
    again = imported(ada, export)["id"]
    for query in ("", "?hours=24"):
        assert results(ada, again, query) == results(ada, 1, query)
    preview = ada.call("GET", f"/zebrafish/imports/{upload(ada, export)}?assay_id=1")
    assert (preview["problem"], preview["scores"]) == (None, 0)


def test_an_import_is_previewed_can_be_mended_and_is_stored_once(ada, ben):
    rows = TABLE.replace("DCA,", "").splitlines()[1:]
    text = "kind,dose,n,dead,malformed\n" + "".join(f"{k},{row}\n" for k in "AB" for row in rows)
    address = f"/zebrafish/imports/{upload(ada, text)}"
    assert "may tell different tests apart" in ada.page(address)
    assert "tests apart" in ada.refused("POST", f"{address}/confirmation", {"hours": 96})
    ada.call("PUT", f"{address}/choices", {"column": {"kind": "compound"}})
    assert "Import as 2 assays" in ada.page(address)
    assert "gives no time" in ada.refused("POST", f"{address}/confirmation", {})
    assert ben.refused("GET", address).startswith("404") and ada.call("GET", "/zebrafish") == []
    ada.call("POST", f"{address}/confirmation", {"hours": 96, "unit": "µM"})
    assert "already" in ada.refused("POST", f"{address}/confirmation", {"hours": 96})
    assert [one["name"] for one in ada.call("GET", "/zebrafish")] == ["A", "B"]
    assert [one["unit"] for one in ada.call("GET", "/zebrafish?q=b")] == ["µM"]


def test_an_import_into_an_assay_shows_what_it_replaces_and_is_all_or_nothing(ada, ben):
    start(ada, unit="µg/L", concentrations=[500, 1000, 2000, 4000, 8000])
    into = {"assay_id": 1, "hours": 96}
    stray = f"/zebrafish/imports/{upload(ada, TABLE + 'DCA,16,20,20,0')}/confirmation"
    assert "has no well 1 in 16000 µg/L" in ada.refused("POST", stray, into)
    address = f"/zebrafish/imports/{upload(ada, TABLE)}"
    ben.call("POST", "/zebrafish/1/scores", scores({"well_id": 3, "dead": 2}))
    assert "since this preview" in ada.refused("POST", f"{address}/confirmation", into)
    assert "2 of 20 dead becomes 3 of 20 dead" in ada.page(f"{address}?assay_id=1")
    ada.call("POST", f"{address}/confirmation", into | {"last_score_id": 1})
    assert [row["dead"]["count"] for row in results(ada)["doses"]] == DEAD


def test_the_design_can_be_corrected_but_not_from_a_stale_page_or_past_its_scores(ada):
    start(ada, hours=[24, 96])
    score_all(ada)
    edema = {"well_id": 2, "replaces": 2, "dead": 1, "malformed": 2, "defects": {"edema": 1}}
    ada.call("POST", "/zebrafish/1/scores", scores(edema))
    before = results(ada)
    settings = {"compound": "DCA", "unit": "mg/L", "hours": [96], "revision": 0}
    assert "must stay" in ada.refused("PUT", "/zebrafish/1", settings)
    settings["defects"] = "\n".join(ada.call("GET", "/zebrafish/1")["defects"])
    assert "must stay" in ada.refused("PUT", "/zebrafish/1", settings | {"hours": [24]})
    ada.call("PUT", "/zebrafish/1", settings)
    assert "Reload" in ada.refused("PUT", "/zebrafish/1", settings)
    ada.call("PUT", "/zebrafish/1/plate-exclusion", {"plate": "1", "reason": "Fungus"})
    assert results(ada)["doses"] == [] and ada.page("/zebrafish/1")
    ada.call("PUT", "/zebrafish/1/plate-exclusion", {"plate": "1"})
    assert results(ada) == before
    ada.call("PUT", "/zebrafish/1/concentration", {"old": 2, "new": 2.4})
    assert results(ada)["lc50"]["estimate"] > before["lc50"]["estimate"]
    ada.call("POST", "/zebrafish/1/wells", {"role": "solvent", "embryos": 20, "wells": 2})
    assert results(ada)["doses"][1]["unscored"] == 40


def test_nothing_changes_while_it_is_finished_or_deleted_or_for_a_reader(lab, ada, ben):
    start(ada)
    address = f"/zebrafish/imports/{upload(ben, TABLE)}/confirmation"

    def all_is_refused_as(state):
        photo = {"files": {"file": ("A1.png", b"x")}}
        refusals = [
            ben.refused("POST", "/zebrafish/1/scores", scores({"well_id": 1, "dead": 0})),
            ben.refused("PUT", "/zebrafish/1/concentration", {"old": 2, "new": 3}),
            ben.refused("POST", address, {"assay_id": 1, "hours": 96}),
            ben.refused("POST", "/zebrafish/1/photos", **photo),
            ben.refused("DELETE", "/zebrafish/1"),
        ]
        assert all(state in refusal for refusal in refusals), refusals

    ada.call("PUT", "/zebrafish/1/finished", {"finished": True})
    all_is_refused_as("finished")
    ada.call("PUT", "/zebrafish/1/finished", {"finished": False})
    ada.call("DELETE", "/zebrafish/1")
    all_is_refused_as("deleted")
    assert ada.call("GET", "/zebrafish") == [] and "Restore" in ada.page("/zebrafish?deleted=1")
    ada.call("POST", "/zebrafish/1/restoration")
    with lab.sessions.begin() as db:
        db.execute(update(User).filter_by(name="ben").values(role=Role.READ_ONLY))
    all_is_refused_as("read-only")
    assert '<fieldset class="bare" disabled' in ben.page("/zebrafish/1/score")
    assert "with logit curves" in ben.page("/zebrafish/1/settings")
    assert "cannot create an assay" in ben.page("/zebrafish/new")
    assert "No treated embryo has been scored" in ben.page("/zebrafish")
    score_all(ada)


def test_a_defect_is_not_given_where_a_malformed_embryo_has_none_named(ada):
    start(ada, concentrations=[1, 2], wells_per_group=2, embryos_per_well=1, negative_control=False)
    states = [{"malformed": 0}, {"defects": {"edema": 1}}, {"malformed": 0}, {"malformed": 1}]
    entries = ({"well_id": at, "dead": 0} | one for at, one in enumerate(states, 1))
    ada.call("POST", "/zebrafish/1/scores", scores(*entries))
    shares = [row["defects"] for row in results(ada)["doses"]]
    assert shares == [{"edema": {"count": 1, "of": 2}}, {"edema": {"count": 0, "of": 0}}]

import numpy as np
from playwright.sync_api import expect

from tests.browser.conftest import settle, snap, traces
from tests.drawn import larva, larvae, write
from tests.samples import encode

DEAD, MALFORMED = [0, 1, 3, 9, 16, 20], [1, 2, 7, 8, 4, 0]


def create(page, compound, concentrations, wells, embryos, guideline=False):
    page.goto("/zebrafish")
    page.get_by_role("link", name="New assay").click()
    page.get_by_label("Compound", exact=True).fill(compound)
    page.get_by_label("Unit").fill("mg/L")
    page.get_by_label("Concentrations").fill(concentrations)
    page.get_by_label("It follows OECD").set_checked(guideline)
    page.get_by_label("Wells per group").fill(str(wells))
    page.get_by_label("Embryos per well").fill(str(embryos))
    snap(page, "fish-new")
    page.get_by_role("button", name="Create assay").click()
    expect(page.get_by_role("heading", name="No scores at")).to_be_visible()


def test_photos_counts_a_table_and_single_embryos_each_become_a_curve(page, tmp_path):
    """One test, so that they share the start of a server."""
    labelled_images_become_a_model_and_its_calls_a_curve(page, tmp_path)
    a_person_outranks_the_model(page)
    typed_and_imported_counts_agree(page, tmp_path)
    embryos_are_scored_on_their_plates(page)


def typed_and_imported_counts_agree(page, tmp_path):
    create(page, "<i>DCA</i>", "0.5, 1, 2, 4, 8", wells=1, embryos=20)
    page.get_by_role("link", name="Score the wells").click()
    for column, counts in (("Dead in", DEAD), ("Malformed in", MALFORMED)):
        page.get_by_label(column).first.click()
        page.keyboard.type("\n".join(map(str, counts)))
    snap(page, "fish-counts")
    page.get_by_role("button", name="Save scores").click()
    expect(page.get_by_text("6 wells saved.")).to_be_visible()
    page.get_by_role("link", name="Results").click()
    assert traces(page)["Observed"]["y"] == [95, 85, 55, 20, 0]
    assert traces(page, "malformation")["Controls"]["y"] == [5]
    expect(page.locator("#survival .xtitle")).to_have_text("<i>DCA</i> (mg/L)")
    typed = page.locator("#headlines").inner_text()
    snap(page, "fish-results")

    page.goto("/zebrafish/imports")
    rows = zip([0, 0.5, 1, 2, 4, 8], DEAD, MALFORMED, strict=True)
    table = "Dose (mg/L);Total;Lost cause;Abnormal\n" + "".join(
        f"{c};20;{d};{m}\n" for c, d, m in rows
    )
    (tmp_path / "DCA.csv").write_text(table)
    page.get_by_label("A CSV").set_input_files(tmp_path / "DCA.csv")
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Lost cause").select_option("dead")
    page.get_by_label("Scored at").fill("96")
    snap(page, "fish-preview")
    page.get_by_role("button", name="Import as 1 assay").click()
    expect(page.locator("#headlines")).to_have_text(typed, use_inner_text=True)


def embryos_are_scored_on_their_plates(page):
    create(page, "Caffeine", "100 200", wells=20, embryos=1, guideline=True)
    page.get_by_role("link", name="Score the wells").click()
    page.get_by_label("Time").select_option(label="96 hpf")
    expect(page.get_by_text("Embryos at 96 hpf")).to_be_visible()
    page.wait_for_load_state()
    page.get_by_role("button", name="plate 2, well A1 (").click()
    page.keyboard.type("dd4")
    page.keyboard.press("ArrowDown")
    page.get_by_role("button", name="Dead", exact=True).click()
    for name in ("The rest are normal", "All living hatched"):
        for plate in (0, 1):
            page.get_by_role("button", name=name).nth(plate).click()
    page.get_by_role("button", name="Save scores").click()
    expect(page.get_by_text("48 wells saved.")).to_be_visible()
    expect(page.get_by_role("button", name="A3 (100 mg/L): edema, hatched")).to_be_visible()
    expect(page.get_by_role("button", name="B3 (100 mg/L): dead")).to_be_visible()
    snap(page, "fish-plates")
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Lowest oxygen").fill("61")
    snap(page, "fish-settings")
    page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    page.get_by_role("link", name="Wells", exact=True).click()
    snap(page, "fish-wells")
    page.get_by_role("link", name="A1", exact=True).nth(1).click()
    page.get_by_label("Reason to leave it out").fill("Damaged by the pipette")
    page.get_by_role("button", name="Save the well").click()
    expect(page.get_by_text("Excluded: Damaged")).to_be_visible()
    page.get_by_role("link", name="Caffeine").click()
    expect(page.locator(".banner", has_text="not valid under OECD")).to_be_visible()
    expect(page.get_by_role("cell", name="2/19 (11%)")).to_be_visible()
    snap(page, "fish-guideline")
    page.goto("/zebrafish")
    snap(page, "fish-list")


def labelled_images_become_a_model_and_its_calls_a_curve(page, tmp_path):
    page.goto("/models")
    page.get_by_label("Name", exact=True).fill("Simulated larvae")
    page.get_by_role("button", name="Create the set").click()
    labelled = larvae({"dead": 7, "normal": 9, "short tail": 9})
    page.locator("#folder").set_input_files(write(tmp_path / "set", labelled))
    expect(page.locator("#flash")).to_have_text("Added 25 images.")
    page.get_by_text("Options").click()
    page.get_by_label("Also try the pretrained").uncheck()
    page.get_by_role("button", name="Train a model").click()
    page.get_by_role("link", name="Version 1").wait_for(timeout=180_000)

    create(page, "Simulated", "1, 2, 4, 8", wells=1, embryos=6)
    page.get_by_role("link", name="Add photos").click()
    truth = {"control": (0, 0), "1": (0, 1), "2": (1, 2), "4": (3, 2), "8": (5, 1)}
    photos = {}
    for folder, (dead, malformed) in truth.items():
        for words in (["dead"] * dead + ["short tail"] * malformed + ["normal"] * 6)[:6]:
            photos[f"{folder}/{len(photos)}.png"] = larva(words, 100 + len(photos))
    photos["control/0.png"] = encode(np.full((120, 160), 220, np.uint8))  # an empty well
    page.get_by_label("Choose a folder").set_input_files(write(tmp_path / "new", photos))
    expect(page.get_by_text("want of a well or a call: 30 photos")).to_be_visible()
    page.get_by_role("button", name="Call the photos").click()
    expect(page.locator(".larvae strong", has_text="dead")).to_have_count(9)
    settle(page)
    snap(page, "fish-photos")

    page.get_by_role("link", name="Results").click()
    drawn = traces(page)
    assert drawn["Observed"]["y"] == [100, 83.33, 50, 16.67]
    assert drawn["Fit"]["y"][0] > 90 > 20 > drawn["Fit"]["y"][-1] and "95% band" in drawn
    assert 3.5 < drawn["Half"]["x"][0] < 4.5
    assert traces(page, "malformation")["Observed"]["y"] == [16.67, 40, 66.67, 100]
    expect(page.locator(".methods")).to_contain_text("29 photos were called by the model Simulated")
    expect(page.locator(".banner", has_text="1 of 30 embryos have no score")).to_be_visible()
    snap(page, "fish-called")


def a_person_outranks_the_model(page):
    token = page.locator("meta[name=csrf-token]").get_attribute("content")

    def send(method, path, **body):
        sent = {"method": method, "headers": {"X-CSRF-Token": token}, **body}
        return page.request.fetch(f"/api{path}", **sent)

    def dead_in_controls(assay_id):
        row = send("GET", f"/zebrafish/{assay_id}/results").json()["doses"][0]
        return row["dead"]["count"], row["dead"]["of"], row["unscored"]

    assert dead_in_controls(1) == (0, 5, 1)
    label = f"/images/{send('GET', '/zebrafish/1/filings').json()[-1]['image_id']}/label"
    assert send("PUT", label, data={"class_name": "dead"}).ok
    export = send("GET", "/zebrafish/1/data.csv").body()
    file = {"name": "x.csv", "mimeType": "text/csv", "buffer": export}
    send("POST", "/zebrafish/imports", multipart={"file": file})
    send("POST", "/zebrafish/imports/1/confirmation", data={"hours": 96})
    assert dead_in_controls(1) == dead_in_controls(2) == (1, 5, 1)
    send("POST", "/zebrafish/1/scores", data={"hours": 96, "scores": [{"well_id": 1, "dead": 2}]})
    assert dead_in_controls(1) == (2, 6, 0)
    send("PUT", "/zebrafish/1/finished", data={"finished": True})
    assert send("PUT", label, data={"class_name": "other"}).status == 409

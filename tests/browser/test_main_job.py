"""The main job as a new user does it, on real data."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import create_assay, settle, snap, traces
from tests.server import wait_until


def test_photos_of_a_real_plate_give_marks_and_a_curve_that_falls_to_zero(page, shared_data):
    snap(page, "empty-home")
    create_assay(page, "SiViS plate", "N2", plates=1, worms=10)
    page.get_by_role("link", name="Upload photos").click()
    page.locator("#folder").set_input_files(shared_data / "plate_series" / "photos")
    confirm = page.get_by_role("button", name="Count 18 photos")
    expect(confirm).to_be_enabled()
    days = [int(field.input_value()) for field in page.locator("#photos input").all()]
    assert sorted(days) == [4, 5, 6, 7, 8, 11, 12, 13, 14, 15, 18, 19, 21, 22, 25, 26, 27, 28]
    snap(page, "upload")
    confirm.click()
    page.wait_for_url("**/assays/1")
    settle(page)
    snap(page, "assay-photos")

    page.get_by_role("link", name="N2", exact=True).click()
    survival = traces(page)["Observed"]["y"]
    assert (survival[0], survival[-1]) == (100, 0)
    assert survival == sorted(survival, reverse=True)

    page.get_by_role("link", name="Plate 1").click()
    expect(page.locator(".gallery a")).to_have_count(18)
    snap(page, "plate")
    page.get_by_role("link", name="Day 22").click()
    expect(page.locator("#viewer .mark.alive").first).to_be_visible()
    expect(page.locator("#viewer .mark.dead").first).to_be_visible()
    expect(page.locator("#viewer img")).to_have_js_property("naturalWidth", 1944)
    snap(page, "capture")


def test_typed_counts_give_a_band_then_advice_to_halt_and_exactly_one_mail(
    page, server, mailbox, metformin_counts
):
    create_assay(page, "Metformin", "N2", plates=10, worms=10)
    api = server.api()
    first_band = first_advice = None
    for day, plates in metformin_counts.items():
        page.goto(f"/assays/1/counts?day={day}")
        page.get_by_label("Alive, N2, plate 1", exact=True).focus()
        for alive in plates.values():
            page.keyboard.type(str(alive))
            page.keyboard.press("Enter")
        page.keyboard.press("Enter")
        page.wait_for_url("**/assays/1")
        wait_until(lambda: not api.get("/api/conditions/1").json()["pending"], "the jobs")
        page.goto("/conditions/1")
        if not first_band and "95% band" in traces(page):
            first_band = day
        if not first_advice and page.locator("#advice").get_by_text("Ready to halt").count():
            first_advice = day
            snap(page, "condition")

    last_day_alive = max(day for day, plates in metformin_counts.items() if any(plates.values()))
    assert first_band < first_advice <= last_day_alive
    expect(page.locator("#observed")).to_contain_text("18.6 ± 0.5")
    expect(page.locator("#observed")).to_contain_text("every loss was counted as a death")

    (mail,) = mailbox.messages
    assert mail["To"] == "ada@example.org"
    assert mail["Subject"] == "[Wormcast] Metformin: N2 can be halted"
    text = mail.get_body(["plain"]).get_content()
    assert f"Observed to day {first_advice}" in text
    assert re.search(r"Forecast mean lifespan: \d+\.\d days", text)
    assert f"{server.url}/conditions/1" in text
    (picture,) = (part for part in mail.walk() if part.get_content_type() == "image/png")
    assert picture.get_content().startswith(b"\x89PNG")
    assert f"cid:{picture['Content-ID'].strip('<>')}" in mail.get_body(["html"]).get_content()

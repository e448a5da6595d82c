"""The rest of what people do in the browser, on simulated data."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import create_assay, settle, snap, traces
from tests.samples import as_table, encode, weibull_counts
from tests.server import wait_until
from workers.counting.simulate import draw_plate_series

MARKUP = '<b>bold</b> & <a href="/x">%{y}</a>'


def upload(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def photos(death_days, days):
    for day, grey in draw_plate_series(death_days, days, seed=3):
        yield upload(f"plate1_day{day}.png", encode(grey))


def fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360", timeout=5000)
    page.set_viewport_size(size)
    return True


def test_the_demo_fills_a_dashboard_that_can_be_halted_and_resumed(page, mailbox):
    page.get_by_role("button", name="Load a simulated demo").click()
    page.wait_for_url("**/assays/1")
    settle(page)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Simulated data")
    assert {"Wild type", "Long-lived", "Long-lived, forecast", "At risk"} <= set(traces(page))
    assert set(traces(page, "lengths")) == {"Wild type", "Long-lived"}
    snap(page, "assay")

    page.get_by_role("link", name="Long-lived").click()
    expect(page.locator("#forecast")).to_contain_text("Mean against Wild type")
    assert {"Observed", "Censored", "Forecast", "95% band", "At risk"} <= set(traces(page))
    assert len(traces(page, "plates")) == 4
    wait_until(lambda: page.reload() and page.locator("#as-of").count(), "the earlier forecasts")
    snap(page, "demo-condition")
    assert traces(page)["Forecast"]["x"][0] == 24
    page.locator("#as-of").press("ArrowLeft")
    expect(page.locator("[data-frame]:visible")).to_contain_text("Day 22")
    assert traces(page)["Forecast"]["x"][0] == 22

    page.get_by_role("link", name="Halt").click()
    page.get_by_label("Newly dead, Long-lived, plate 2").fill("1")
    snap(page, "halt")
    page.get_by_role("button", name="Halt this condition").click()
    expect(page.locator("#advice")).to_contain_text("It rested on the forecast of day 24")
    settle(page)
    expect(page.locator("#observed")).to_contain_text("Observed to day 25")
    page.get_by_role("button", name="Undo the halt").click()
    expect(page.locator("#flash")).to_contain_text("The halt is undone")
    settle(page)

    for name, path in {
        "home": "/",
        "new": "/assays/new",
        "assay-again": "/assays/1",
        "condition-again": "/conditions/1",
        "counts": "/assays/1/counts",
        "settings": "/assays/1/settings",
        "typed-plate": "/plates/2",
        "review": "/review",
        "demo-capture": "/captures/10",
        "account": "/account",
        "docs": "/docs",
    }.items():
        assert page.goto(path).ok
        assert fits_a_phone(page)
        snap(page, name)
    assert not mailbox.messages


def test_bad_files_are_named_and_a_wrong_guess_can_be_corrected(page):
    create_assay(page, "Mixed batch", "N2", plates=2, worms=6)
    first, second = photos([9] * 6, [1, 2])
    page.goto("/assays/1/photos")
    page.locator("#files").set_input_files(
        [
            first,
            second | {"name": "IMG_0042.png"},
            upload("copy.png", first["buffer"]),
            upload("cut.png", first["buffer"][:5000]),
            upload("notes.txt", b"feed the worms"),
        ]
    )
    expect(page.locator("#sending")).to_contain_text("Sent 5 of 5")
    expect(page.locator("#refused")).to_contain_text("cut.png: the image is corrupt or cut short")
    expect(page.locator("#refused")).to_contain_text("notes.txt: it is not a PNG")
    expect(page.locator("#repeats li")).to_have_count(1)
    snap(page, "upload-faults")

    page.reload()  # what was uploaded is still waiting
    for row in page.locator("#photos li").all():
        row.get_by_label("Condition and plate").select_option(label="N2, plate 2")
        row.get_by_label("Day").fill("3" if "IMG_0042" in row.inner_text() else "1")
    page.get_by_role("button", name="Count 2 photos").click()
    page.wait_for_url("**/assays/1")
    settle(page)
    page.goto("/plates/2")
    expect(page.locator(".gallery strong")).to_have_text(["Day 1", "Day 3"])


def test_one_key_corrects_a_worm_and_the_ledger_follows(page, server):
    create_assay(page, "Review", "N2", plates=1, worms=6)
    page.goto("/assays/1/photos")
    page.locator("#files").set_input_files(list(photos([30] * 6, [1, 2, 3])))
    page.get_by_role("button", name="Count 3 photos").click()
    page.wait_for_url("**/assays/1")
    settle(page)
    page.goto("/plates/1")
    page.get_by_role("link", name="Day 3").click()
    tally, api = page.locator("#tally"), server.api()
    expect(tally).to_contain_text("6 alive, 0 dead;")

    page.keyboard.press("f")
    expect(tally).to_contain_text("5 alive, 1 dead;")
    assert api.get("/api/plates/1").json()["alive"] == 5
    page.keyboard.press("j")
    page.keyboard.press("c")
    expect(tally).to_contain_text("4 alive, 1 dead;")
    assert api.get("/api/plates/1").json()["visits"][-1]["censored"] == 1
    page.keyboard.press("z")
    page.keyboard.press("z")
    expect(tally).to_contain_text("6 alive, 0 dead;")
    assert api.get("/api/plates/1").json()["alive"] == 6

    page.get_by_role("button", name="Measure a worm").click()
    box, photo = (page.locator(part).bounding_box() for part in ("#viewer", "#viewer img"))
    page.mouse.move(box["x"] + 300, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 324, box["y"] + 200, steps=6)
    page.mouse.up()
    width_px = page.locator("#viewer img").evaluate("image => image.naturalWidth")
    page.get_by_label("Name of this rig").fill("Bench camera")
    page.get_by_role("button", name="Use for this assay").click()
    page.wait_for_url("**/plates/1")
    length_px = api.get("/api/assays/1").json()["worm_length_px"]
    assert length_px == pytest.approx(24 * width_px / photo["width"], abs=1)
    page.goto("/assays/new")
    expect(page.get_by_label("Rig")).to_contain_text("Bench camera")


def test_a_refused_count_stays_on_the_page_and_a_large_rise_waits(page):
    create_assay(page, "Typos", "N2", plates=1, worms=10)
    page.goto("/assays/1/counts?day=2")
    page.get_by_label("Newly dead").fill("12")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("12 dead or censored, but the plate had 10")
    expect(page.get_by_label("Newly dead")).to_have_value("12")
    page.get_by_label("Newly dead").fill("2")
    page.get_by_role("button", name="Save and go to day 3").click()
    page.wait_for_url("**day=3")
    page.get_by_label("Alive").fill("70")
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url("**/assays/1")
    settle(page)
    expect(page.locator(".attention")).to_contain_text("70 worms counted, but only 8 on day 2")
    snap(page, "doubt")
    page.get_by_role("link", name="Type day 3").click()
    page.get_by_label("Alive").fill("7")
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url("**/assays/1")
    settle(page)
    expect(page.locator(".attention")).to_have_count(0)
    assert traces(page)["N2"]["y"] == [100, 80, 70]


def test_an_imported_table_keeps_its_names_as_text_and_can_be_backtested(page):
    table = as_table({MARKUP: weibull_counts(18, seed=1), "slow": weibull_counts(26, seed=2)})
    page.get_by_role("link", name="Import a table").click()
    page.get_by_label("CSV").set_input_files(upload("old assay.csv", table))
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Date of day 0").fill("2026-10-05")
    page.get_by_label("The control").select_option(MARKUP)
    snap(page, "import")
    page.get_by_role("button", name="Import").click()
    page.wait_for_url("**/assays/1")
    settle(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("old assay")
    expect(page.locator("#survival .legendtext").first).to_have_text(MARKUP)
    expect(page.locator("main b, main a[href='/x'], #survival .legend a")).to_have_count(0)

    page.get_by_role("link", name="Backtest").click()
    snap(page, "backtests")
    page.get_by_role("button", name="Run the backtest").click()
    expect(page.locator("#halts")).to_contain_text("Halts, over 2 conditions")
    snap(page, "backtest")

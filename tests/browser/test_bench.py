"""Scoring at the bench, as one or two people would."""

from datetime import timedelta

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from app.db import today
from app.images import labels
from tests.browser.conftest import snap


@pytest.fixture
def serve_options():
    """Scoring needs no worker, whose start is most of a test's time."""
    return ["--no-worker"]


@pytest.fixture
def ben(server):
    return server.api("ben@example.org")


@pytest.fixture
def codes(page, ben):
    plates = [{"label": label, "worms": 30} for label in "12"]
    body = {
        "name": "Insulin, trial 1",
        "start_date": str(today() - timedelta(days=8)),
        "day_zero": "adult",
        "conditions": [{"name": name, "plates": plates} for name in ("N2", "daf-2")],
    }
    assay = ben.post("/api/assays", json=body).json()
    return [plate["code"] for one in assay["conditions"] for plate in one["plates"]]


def entries(ben):
    return [
        [(one["day"], one["dead"], one["censored_by_reason"]) for one in plate["entries"]]
        for plate in ben.get("/api/bench/1").json()["plates"]
    ]


def cell(page, title, day):
    return page.get_by_label(f"{title}, day {day}", exact=True)


def test_a_round_is_scored_on_a_number_pad_and_survives_a_dropped_connection(page, ben, codes):
    page.goto("/assays/1")
    page.get_by_role("link", name="Score plates").click()
    expect(page.locator("#title")).to_have_text("N2, plate 1")
    page.keyboard.type("2***1")
    expect(page.get_by_label("Worms remaining")).to_have_text("27")
    snap(page, "score")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")  # on an empty plate, which must not count as no change
    expect(page.get_by_text("Type a number, or press No change")).to_be_visible()
    page.keyboard.press(".")
    expect(page.locator(".plate-states .saved")).to_have_count(2)

    page.route("**/api/**", lambda route: route.abort())
    page.keyboard.type("4\n7")
    page.wait_for_timeout(700)  # saving one plate must not clear the next a moment later
    expect(page.get_by_label("Newly dead")).to_have_value("7")
    expect(page.locator("#outbox")).to_contain_text("1 count not saved yet")
    page.reload()
    expect(page.get_by_label("Newly dead")).to_have_value("7")
    snap(page, "score-offline")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Every plate is scored")).to_be_visible()
    page.goto("/")
    assert entries(ben)[2:] == [[], []]
    page.unroute("**/api/**")
    expect(page.locator("#outbox")).to_be_hidden()
    page.wait_for_function("() => !localStorage.length")
    assert entries(ben) == [[(8, 2, {"bagged": 1})], [(8, 0, {})], [(8, 4, {})], [(8, 7, {})]]


def test_someone_elses_count_is_shown_before_it_can_be_replaced(page, ben, codes):
    page.goto(f"/p/{codes[1]}")
    expect(page.locator("#title")).to_have_text("N2, plate 2")
    ben.post("/api/plates/2/counts", json={"day": 8, "dead": 5})
    page.keyboard.type("3\n")
    page.get_by_role("link", name="Open it").click()
    expect(page.get_by_text("ben saved 5 dead before yours (3 dead) arrived")).to_be_visible()
    snap(page, "score-conflict")
    assert entries(ben)[1] == [(8, 5, {})]
    page.get_by_role("button", name="Use mine").click()
    expect(page.locator(".plate-states .saved")).to_contain_text("3 dead")
    assert entries(ben)[1] == [(8, 3, {})]


def test_the_grid_takes_late_entries_and_pasted_blocks_and_keeps_blanks(page, ben, codes):
    page.goto("/assays/1/grid")
    cell(page, "N2, plate 1", 6).click()
    page.keyboard.type("3\n0\n")
    cell(page, "N2, plate 1", 2).click()
    page.evaluate(
        """text => {
          const clipboardData = new DataTransfer();
          clipboardData.setData("text", text);
          const paste = new ClipboardEvent("paste", { clipboardData, bubbles: true });
          document.activeElement.dispatchEvent(paste);
        }""",
        "1\t\t2\r\n\t4\t99\r\n",
    )
    expect(page.get_by_text("99 dead or censored, but the plate had 26 worms left")).to_be_visible()
    snap(page, "grid")
    page.get_by_role("button", name="Discard mine").click()
    cell(page, "N2, plate 1", 4).fill("")
    page.get_by_label("Censored", exact=True).check()
    page.get_by_label("Reason for the worms").select_option("burrowed")
    cell(page, "N2, plate 1", 6).fill("2")
    page.keyboard.press("Enter")
    page.wait_for_function("() => !localStorage.length")
    assert entries(ben)[:2] == [[(2, 1, {}), (6, 3, {"burrowed": 2})], [(3, 4, {}), (6, 0, {})]]


def test_rules_losses_repeats_and_blinding_are_set_from_the_pages(page, ben, codes):
    ben.post("/api/plates/1/counts", json={"day": 4, "dead": 2})
    ben.post("/api/plates/1/counts", json={"day": 8, "dead": 9})
    page.goto("/plates/1")
    page.get_by_role("button", name="Record").click()
    expect(page.get_by_text("To a fresh plate on day 8")).to_be_visible()
    page.get_by_role("link", name="Censor or exclude").click()
    expect(page.locator("#censor")).to_contain_text("28 live worms will be censored on day 4")
    page.locator("#censor").get_by_label("Reason").fill("Mould")
    snap(page, "plate-loss")
    page.get_by_role("button", name="Censor from day 8").click()
    expect(page.get_by_text("This plate is censored from day 8: Mould")).to_be_visible()
    snap(page, "plate-lost")

    page.goto("/assays/1/settings")
    for label in ("Mon", "Fri", "Bagged"):
        page.get_by_label(label, exact=True).check()
    page.get_by_role("button", name="Save scoring rules").click()
    expect(page.get_by_text("Scoring rules saved")).to_be_visible()
    page.get_by_text("Repeat this assay").click()
    snap(page, "settings")
    page.get_by_role("button", name="Make the repeat").click()
    expect(page.get_by_text("Here is the repeat")).to_be_visible()
    repeat = ben.get("/api/assays/2").json()
    assert (repeat["scoring_weekdays"], repeat["dead_reasons"]) == ([0, 4], ["bagged"])
    for name in ("audit", "search", "people", "account"):
        page.goto(f"/{name}")
        snap(page, name)

    page.goto("/assays/2/settings")
    page.get_by_label("Key holder").select_option(label="ben")
    page.get_by_role("button", name="Save blinding").click()
    expect(page.locator("#title")).to_contain_text("Plate ")
    snap(page, "score-blind")
    assert "daf-2" not in page.content()


@pytest.mark.parametrize("serve_options", [[]], ids=["with a worker"])
def test_printed_labels_are_read_back_and_a_photo_of_one_files_itself(page, ben, codes, tmp_path):
    page.goto("/assays/1/labels")
    snap(page, "labels")
    page.emulate_media(media="print")
    page.evaluate("document.body.style.zoom = 2")
    sheet = cv2.imdecode(np.frombuffer(page.locator(".sheet").screenshot(), np.uint8), 0)
    assert {label.code for label in labels.read(sheet)} == set(codes)
    page.locator(".sheet li").nth(2).screenshot(path=tmp_path / "day3.png")

    page.emulate_media(media="screen")
    page.goto("/assays/1/photos")
    page.locator("#files").set_input_files(tmp_path / "day3.png")
    expect(page.locator("#labelled")).to_contain_text("day3.png")
    assert [capture["day"] for capture in ben.get("/api/plates/3/captures").json()] == [3]


def test_conditions_are_pasted_into_a_new_assay(page, ben):
    page.goto("/assays/new")
    page.get_by_label("Assay name").fill("Pasted")
    page.get_by_text("Paste the conditions").click()
    page.locator("#paste textarea").fill(
        "Strain\tPlates\tWorms\tControl\nN2\t2\t30\tx\ndaf-2\t1\t25"
    )
    page.get_by_role("button", name="Fill in the conditions").click()
    expect(page.get_by_text("Added 2 conditions below")).to_be_visible()
    snap(page, "pasted")
    page.get_by_role("button", name="Create assay").click()
    expect(page.get_by_role("heading", name="Pasted")).to_be_visible()
    assert [
        (one["name"], one["is_control"], [plate["worms"] for plate in one["plates"]])
        for one in ben.get("/api/assays/1").json()["conditions"]
    ] == [("N2", True, [30, 30]), ("daf-2", False, [25])]


def test_slips_at_the_bench_lose_nothing_and_land_on_no_other_plate(page, ben, codes):
    ben.post("/api/plates/2/counts", json={"day": 4, "censored": 2, "censor_reason": "burrowed"})
    page.goto("/assays/1/score?day=80")
    expect(page.get_by_label("Newly dead")).to_be_disabled()
    page.goto("/assays/1/score")
    page.get_by_label("Note on this plate").fill("Mould at the edge")
    page.get_by_label("Newly dead").fill("7")
    page.keyboard.type("+-1\n")  # on without saving, and then a worm found again
    expect(page.locator(".plate-states .saved")).to_have_count(2)
    page.wait_for_function("() => !localStorage.length")
    first, second = ben.get("/api/bench/1").json()["plates"][:2]
    assert (first["visits"][0]["dead"], first["notes"][0]["text"]) == (7, "Mould at the edge")
    assert [(one["censored"], one["alive"]) for one in second["visits"]] == [(1, 29), (0, 29)]
    page.keyboard.type("/3\n")
    expect(page.locator(".plate-states .saved").nth(1)).to_contain_text("26 alive, 3 dead")

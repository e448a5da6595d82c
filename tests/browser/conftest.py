import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import need
from tests.server import Server

QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

expect.set_options(timeout=30_000)


def launch_chromium(playwright):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "Chromium on the PATH")
    return playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def serve_options():
    return []


@pytest.fixture
def server(browser, tmp_path, mailbox, serve_options):
    settings = {"smtp_url": mailbox.url, "notice_delay_seconds": 0.5}
    with Server(tmp_path / "lab", *serve_options, **settings) as server:
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def page(browser, server):
    """Signed up through the printed link. Fails on a script error or a request to elsewhere."""
    context = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 900})
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: server.url in sent.url or faults.append(sent.url))
    page.on("dialog", lambda dialog: dialog.accept())
    sign_up(page, server)
    yield page
    context.close()
    assert not faults


def sign_up(page, server):
    page.goto(server.first_link)
    page.get_by_label("Name").fill("Ada")
    page.get_by_label("Email").fill("ada@example.org")
    page.get_by_label("Password").fill("a long password")
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("heading", name="Start your first assay")).to_be_visible()


def create_assay(page, name, strain, plates, worms):
    page.goto("/assays/new")
    page.get_by_label("Assay name").fill(name)
    page.get_by_label("Date of day 0").fill("2026-11-02")
    page.get_by_label("Temperature").fill("20")
    page.get_by_role("textbox", name="Strain", exact=True).fill(strain)
    page.get_by_label("Plates", exact=True).fill(str(plates))
    page.get_by_label("Worms per plate").fill(str(worms))
    page.get_by_role("button", name="Create assay").click()
    expect(page.get_by_role("heading", name="No counts yet")).to_be_visible()


def settle(page):
    """Wait until the page has reloaded with nothing left to work on."""
    page.wait_for_selector("body:has(h1):not(:has([data-watch]))", timeout=120_000)
    page.wait_for_load_state()


def traces(page, chart="survival"):
    """What Plotly drew, by the name of each trace."""
    page.wait_for_selector(f"#{chart} .scatterlayer .trace", state="attached")
    drawn = page.evaluate(f"document.getElementById('{chart}').data")
    return {trace["name"]: trace for trace in drawn}


def snap(page, name):
    """Set SCREENSHOTS to a folder to keep pictures of the pages at desktop and phone width."""
    if folder := os.environ.get("SCREENSHOTS"):
        size = page.viewport_size
        for label, width in (("phone", 390), ("desktop", size["width"])):
            page.set_viewport_size(size | {"width": width})
            page.wait_for_timeout(700)
            page.screenshot(path=Path(folder) / f"{name}-{label}.png", full_page=True)

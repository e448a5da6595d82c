import re

from playwright.sync_api import expect

from tests.browser.conftest import snap, traces
from tests.simulated_arms import DAILY, import_assay, simulated_table

SCALES = {"N2": 20, "N2 + 10 mM metformin": 21, "N2 + 50 mM metformin": 24, "daf-2(e1370)": 34}


def test_names_at_risk_are_never_clipped_and_the_toolbar_clears_the_legend(page, server):
    import_assay(server.api(), "Trial", simulated_table(SCALES))
    page.goto("/assays/1/statistics")
    chart, names = page.locator("#chart-1"), page.locator("#chart-1 .y2tick text")
    for width, shown in ((1280, "N2 + 50 mM metformin"), (390, "50 mM me…")):
        page.set_viewport_size({"width": width, "height": 900})
        expect(names.filter(has_text=shown)).to_be_visible()
        lefts = names.evaluate_all("all => all.map((name) => name.getBoundingClientRect().x)")
        assert min(lefts) >= chart.bounding_box()["x"]
        toolbar, legend = (chart.locator(part).bounding_box() for part in (".modebar", ".legend"))
        assert toolbar["y"] + toolbar["height"] <= legend["y"]
    chart.hover()
    snap(page, "names-at-risk")


def test_from_three_trials_to_a_frozen_report(page, server):
    api = server.api()
    for trial, days in enumerate((DAILY, DAILY, DAILY[:26]), 1):
        import_assay(api, f"Trial {trial}", simulated_table(SCALES, seed=trial, days=days))
        api.put(f"/api/assays/{trial}/study", json={"name": "Metformin"}).raise_for_status()

    page.goto("/assays/1/statistics")
    expect(page.get_by_role("heading", name="Against N2")).to_be_visible()
    assert set(SCALES) <= set(traces(page, "chart-1"))
    snap(page, "statistics")

    page.get_by_text("Change the comparison").click()
    page.get_by_role("combobox", name="Test").select_option("Fleming-Harrington")
    page.get_by_label("Weight on early deaths").fill("1")
    for step, name in enumerate(list(SCALES)[:3], 1):
        page.get_by_label(f"Step {step}").select_option(name)
        page.get_by_label(f"Dose {step}").fill(("0", "10", "50")[step - 1])
    page.get_by_role("checkbox", name="Condition", exact=True).check()
    snap(page, "statistics-choices")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("Test for trend: Fleming-Harrington (1, 1).")).to_be_visible()
    expect(page.get_by_text("N2 + 50 mM metformin (50)")).to_be_visible()
    expect(page.get_by_label("Dose 2")).to_have_value("10")

    page.get_by_role("link", name="Hazard ratios").click()
    expect(page.get_by_text("condition: daf-2(e1370) vs N2")).to_be_visible()
    snap(page, "statistics-hazards")
    page.get_by_role("link", name="More tests").click()
    expect(page.get_by_role("heading", name="Where the curves differ")).to_be_visible()
    snap(page, "statistics-tests")
    page.get_by_role("link", name="Ages and mortality").click()
    assert "95% band" in traces(page, "chart-1")
    snap(page, "statistics-ages")
    page.get_by_role("combobox", name="Plot").select_option("Mortality")
    page.wait_for_url(re.compile("plot=mortality"))
    assert "Fit" in traces(page, "chart-1")
    snap(page, "statistics-mortality")

    page.get_by_role("link", name="Metformin", exact=True).click()
    expect(page.get_by_role("cell", name="All trials")).to_have_count(3)
    expect(page.locator(".badge", has_text="Interim")).to_be_visible()
    snap(page, "study")
    page.get_by_role("link", name="For a paper").click()
    page.get_by_label("No colour").check()
    page.wait_for_url(re.compile("grey=true"))
    with page.expect_download() as download:
        page.get_by_role("link", name="PDF").click()
    assert download.value.suggested_filename == "survival.pdf"
    page.get_by_role("button", name="Copy the text").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    methods = page.locator("#methods").inner_text()
    snap(page, "study-paper")

    page.get_by_label("Title").fill("As submitted")
    page.get_by_role("button", name="Freeze this report").click()
    expect(page.get_by_role("heading", name="As submitted Frozen")).to_be_visible()
    expect(page.locator("#methods")).to_have_text(methods)
    page.wait_for_load_state()
    assert page.locator(".paper img").evaluate("image => image.naturalWidth") > 0
    snap(page, "frozen-report")

    page.goto("/assays/1/statistics")
    page.get_by_role("link", name="Plan the size of the next assay").click()
    page.get_by_label("Change in mean to find").fill("30")
    page.get_by_role("button", name="Work it out").click()
    expect(page.get_by_role("heading", name="3 plates of 30 worms")).to_be_visible()
    snap(page, "planner")

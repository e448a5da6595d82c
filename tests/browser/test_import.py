from playwright.sync_api import expect

from tests.browser.conftest import settle, snap, traces

PASTED = "\n".join(
    ["Repeat\tStrain\tScorer's cage\tAge\tCensored"]
    + [
        f"{repeat}\t{strain}\t{day % 7}\t{day}\t{int(day % 6 > 0)}"
        for repeat, shift in (("A", 0), ("B", 1))
        for strain, first in (("N2", 10), ("<b>daf-2</b>", 18))
        for day in range(first + shift, first + 12)
    ]
    + ["A\tN2\t1\t70\t1"]
)


def test_a_pasted_table_is_asked_about_remapped_imported_and_exported(page):
    page.goto("/imports/new")
    page.get_by_label("Or paste the cells").fill(PASTED)
    snap(page, "import-new")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("What does 1 mean?")).to_be_visible()
    snap(page, "import-question")
    page.get_by_role("button", name="1 is a death").click()
    expect(page.get_by_text("Far older than all the rest")).to_be_visible()
    assert list(traces(page)) == ["N2", "&lt;b&gt;daf-2&lt;/b&gt;"]
    snap(page, "import-preview")

    page.get_by_label("Worms per plate at the start").first.fill("20")
    page.get_by_role("button", name="Set", exact=True).first.click()
    expect(page.locator("td[data-label=Worms]").first).to_have_text("40")
    page.get_by_label("Read Repeat as").select_option("assay")
    expect(page.get_by_role("heading", name="The new study")).to_be_visible()
    page.get_by_text("More choices").click()
    snap(page, "import-study")
    page.get_by_label("Date of day 0", exact=True).fill("2026-11-02")
    page.get_by_role("button", name="Import 47 counts").click()
    expect(page.get_by_role("heading", name="Pasted table, A")).to_be_visible()
    settle(page)

    page.goto("/assays/1/export")
    snap(page, "export")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download OASIS text").click()
    assert download.value.suggested_filename == "Pasted_table_A-oasis.txt"
    assert "% N2 [20]" in download.value.path().read_text()

from playwright.sync_api import expect

from tests.browser.conftest import snap
from tests.samples import encode
from tests.server import wait_until
from tests.test_installed import ASSAY
from workers.counting.simulate import draw_plate_series


def test_an_admin_retries_a_failed_job_and_tests_the_mail(page, server, mailbox):
    api, ((_, grey),) = server.api(), draw_plate_series([30, 30, 30], [1], seed=3)
    conditions = [{"name": "N2", "plates": [{"label": "1", "worms": 3}]}]
    api.post("/api/assays", json=ASSAY | {"conditions": conditions}).raise_for_status()
    photo = {"data": {"day": 1}, "files": {"file": ("day1.png", encode(grey))}}
    api.post("/api/plates/1/photos", **photo).raise_for_status()
    (original,) = server.data_dir.glob("originals/*/*")
    original.write_bytes(b"damaged on disk")
    rig = {"name": "Bench", "worm_length_px": 40}  # which has the photo looked at again
    api.put("/api/assays/1/rig", json=rig).raise_for_status()
    wait_until(lambda: api.get("/api/admin/status").json()["failures"], "the failure")

    page.goto("/admin")
    expect(page.locator("#workers")).to_contain_text("CPU")
    page.get_by_role("button", name="Send me a test mail").click()
    wait_until(lambda: api.get("/api/admin/status").json()["mail"], "the mail's record")
    wait_until(lambda: api.get("/api/admin/status").json()["mail"][0]["sent_at"], "the mail")
    expect(page.get_by_text("A test mail is queued")).to_be_visible()
    page.get_by_role("link", name="Refresh").click()
    expect(page.locator("#mail")).to_contain_text("Sent", use_inner_text=True)
    assert [mail["To"] for mail in mailbox.messages] == ["ada@example.org"]
    snap(page, "admin")

    api.post("/api/plates/1/photos", **photo).raise_for_status()
    page.get_by_role("button", name="Try again").first.click()
    expect(page.get_by_text("The job is queued again")).to_be_visible()
    wait_until(lambda: api.get("/api/conditions/1").json()["summary"]["alive"] == 3, "the count")
    assert not api.get("/api/admin/status").json()["failures"]

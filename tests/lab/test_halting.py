"""Advice, mail and halts, on a simulated condition that is nearly over."""

import json

import pytest
from pydantic import AnyUrl
from sqlalchemy import update

from app.db import now
from app.jobs.models import Job
from tests.samples import PLATES, WORMS, as_table, until_alive, weibull_counts

WHOLE = weibull_counts(20, seed=1)
LATE = until_alive(WHOLE, 20)
LAST_DAY = max(LATE)


@pytest.fixture
def mails(lab, mailbox):
    lab.settings.smtp_url = AnyUrl(mailbox.url)
    return mailbox.messages


@pytest.fixture
def advised(ada, mails):
    ada.assay(plates=PLATES, worms=WORMS)
    ada.enter(LATE)
    assert ada.condition()["forecast"]["halt"]["recommended"]


def subjects(mails):
    return [mail["Subject"].strip().removeprefix("[Wormcast] Trial: ") for mail in mails]


def find_most_worms_alive(member):
    for plate in range(1, PLATES + 1):
        member.count(plate, LAST_DAY, alive=WORMS - 2, confirmed=True)


def let_time_pass(lab):
    with lab.sessions.begin() as db:
        db.execute(update(Job).values(run_after=now()))


def test_a_half_entered_visit_and_the_last_death_send_nothing_more(advised, ada, mails):
    for day in range(LAST_DAY + 1, max(WHOLE) + 1):
        for plate, alive in WHOLE[day].items():
            ada.count(plate, day, alive=alive)
            ada.work()
    assert ada.condition()["forecast"]["halt"]["verdict"] == "finished"
    assert subjects(mails) == ["N2 can be halted"]
    assert "gives up maximal lifespan" in mails[0].get_body(["plain"]).get_content()


def test_a_withdrawal_reaches_whoever_was_told_to_stop(advised, ada, ben, mails):
    ada.call("PUT", "/assays/1/following", {"on": False})
    find_most_worms_alive(ben)
    ben.work()
    assert subjects(mails)[1:] == ["Keep counting N2: the advice to stop is withdrawn"]
    assert mails[1]["To"] == "ada@example.org"


def test_weeks_of_old_data_send_one_mail_about_where_they_end(lab, ada, mails):
    lab.settings.notice_delay_seconds = 600
    ada.assay(plates=PLATES, worms=WORMS)
    old = until_alive(WHOLE, 5)
    for day, plates in old.items():
        ada.enter({day: plates})
        ada.work()
    assert not mails and ada.condition()["pending"]
    let_time_pass(lab)
    ada.work()
    (mail,) = mails
    assert f"Observed to day {max(old)}" in mail.get_body(["plain"]).get_content()


def test_with_no_mail_server_the_app_says_that_no_mail_went_out(ada):
    ada.assay(plates=PLATES, worms=WORMS)
    ada.enter(LATE)
    ada.work()
    for page in (ada.page("/"), ada.page("/conditions/1")):
        assert "N2 can be halted" in page and "No mail went out, as no mail server is set" in page
    assert "WORMCAST_SMTP_URL" in ada.page("/account")


def test_mail_waits_for_a_server_that_is_down_and_one_refusal_stops_no_other(
    lab, ada, ben, mailbox, mails
):
    ada.assay(plates=PLATES, worms=WORMS)
    ben.call("PUT", "/assays/1/following", {"on": True})
    mailbox.stop()
    ada.enter(LATE)
    ada.work()
    assert "Not yet mailed to ben@example.org" in ada.page("/")
    mailbox.refuses.add("ada@example.org")
    mailbox.start()
    let_time_pass(lab)
    ada.work()
    assert [mail["To"] for mail in mails] == ["ben@example.org"]
    assert [one["state"] for one in ada.call("GET", "/notices")[0]["deliveries"]] == [
        "refused",
        "sent",
    ]


def test_advice_that_was_withdrawn_before_it_could_be_sent_is_never_sent(lab, ada, mailbox, mails):
    ada.assay(plates=PLATES, worms=WORMS)
    mailbox.stop()
    ada.enter(LATE)
    ada.work()
    find_most_worms_alive(ada)
    ada.work()
    mailbox.start()
    let_time_pass(lab)
    ada.work()
    assert subjects(mails) == ["Keep counting N2: the advice to stop is withdrawn"]


def test_names_stay_text_in_a_mail(ada, mails):
    ada.assay("<b>µ</b>\r\nBcc: eve@example.org =?utf-8?q?=0A?=", plates=PLATES, worms=WORMS)
    ada.enter(LATE)
    ada.work()
    (mail,) = mails
    assert mail["Bcc"] is None and "<b>µ</b> Bcc: eve@example.org = ?utf-8" in mail["Subject"]
    assert "&lt;b&gt;µ" in mail.get_body(["html"]).get_content()


def test_a_halt_censors_each_plate_at_its_last_count_and_can_be_undone(advised, ada, mails):
    before = ada.condition()
    final = {"day": LAST_DAY + 1, "counts": [{"plate_id": 1, "dead": 0}]}
    ada.call("POST", "/conditions/1/halt", final)
    halted = ada.condition()
    assert halted["forecast_at_halt"] | {"assay": "Trial"} == before["forecast"]
    on_first = LATE[LAST_DAY]["1"]
    assert [
        (point["day"], point["censored"]) for point in halted["observed"] if point["censored"]
    ] == [
        (LAST_DAY, before["summary"]["alive"] - on_first),
        (LAST_DAY + 1, on_first),
    ]
    assert (halted["summary"]["alive"], halted["summary"]["n"]) == (0, PLATES * WORMS)
    assert "is halted" in ada.refused("POST", "/plates/2/counts", {"day": 40, "alive": 0})

    ada.call("DELETE", "/conditions/1/halt")
    assert ada.condition()["summary"]["alive"] == before["summary"]["alive"]
    assert len(mails) == 1


def test_a_halt_is_refused_if_the_counts_changed_since_they_were_seen(advised, ada, ben):
    seen = ada.condition()["revision"]
    find_most_worms_alive(ben)
    ben.work()
    assert ada.refused("POST", "/conditions/1/halt", {"revision": seen}).startswith("409 Counts")


def test_correcting_a_halted_condition_checks_the_decision_again(advised, ada, mails):
    ada.call("POST", "/conditions/1/halt")
    kept = ada.condition()["forecast_at_halt"]
    for _ in range(2):  # the same numbers again are no correction
        ada.count(1, 1, alive=WORMS, censored=0)
        ada.work()
    find_most_worms_alive(ada)
    assert ada.condition()["forecast_at_halt"] == kept
    assert subjects(mails)[1:] == [
        "N2 was corrected, and its halt still holds",
        "N2 is halted, but its counts do not support stopping",
    ]


def test_the_app_and_the_command_forecast_alike_today_and_on_earlier_days(
    lab, advised, ada, wormcast, tmp_path
):
    table = tmp_path / "counts.csv"
    table.write_bytes(as_table({"N2": LATE}))
    let_time_pass(lab)
    current = ada.condition()["forecast"]
    earlier = ada.call("GET", "/conditions/1/past-forecasts")[-2]
    for ours in (current, earlier):
        printed = wormcast("forecast", table, "--as-of", ours["as_of"], "--json").stdout
        assert json.loads(printed)["conditions"][0] == ours | {"assay": ""}


def test_an_assay_can_choose_the_published_method(advised, ada):
    details = {"name": "Trial", "start_date": "2026-11-02", "day_zero": "adult"}
    ada.call("PUT", "/assays/1", details | {"forecast_method": "published"})
    assert ada.condition()["forecast"]["method"] == "published"
    assert "The calibrated method would halt now" in ada.page("/conditions/1")


def test_a_change_to_the_control_reaches_the_forecast_of_the_other_arm(ada):
    ada.assay("N2", "daf-2", plates=1, worms=WORMS)
    for day, alive in ((5, 30), (10, 27), (15, 18)):
        ada.count(1, day, alive=alive)
        ada.count(2, day, alive=alive)
    level = ada.condition(2)["forecast"]["against_control"]["mean_change_percent"]
    assert level["lower"] < 0 < level["upper"]
    ada.count(1, 15, alive=1)
    assert ada.condition(2)["forecast"]["against_control"]["mean_change_percent"]["lower"] > 0


def test_correcting_an_earlier_day_redoes_the_forecasts_since_then(lab, advised, ada):
    def past():
        ada.work()
        let_time_pass(lab)
        ada.work()
        return {one["as_of"]: one for one in ada.call("GET", "/conditions/1/past-forecasts")}

    before, day = past(), LAST_DAY - 2
    ada.count(1, day, alive=LATE[day]["1"] - 1)
    after = past()
    assert after[day] != before[day] and after[day - 1] == before[day - 1]
    assert ada.call("GET", "/assays/1/progress")["failures"] == []


def test_a_slip_on_a_halted_conditions_last_day_can_be_put_right(advised, ada):
    ada.call("POST", "/conditions/1/halt")
    summary = ada.condition()["summary"]
    assert ada.count(1, LAST_DAY, alive=99)["doubts"]
    ada.count(1, LAST_DAY, alive=LATE[LAST_DAY]["1"])
    assert ada.condition()["summary"] == summary


def test_a_partial_final_count_does_not_switch_off_the_second_check(advised, ada, mails):
    final = {"day": LAST_DAY + 1, "counts": [{"plate_id": 1, "dead": 0}]}
    ada.call("POST", "/conditions/1/halt", final)
    find_most_worms_alive(ada)
    ada.work()
    assert subjects(mails)[1:] == ["N2 is halted, but its counts do not support stopping"]


def test_no_halt_rests_on_a_dropped_digit_until_it_is_confirmed(ada, mails):
    ada.assay(plates=PLATES, worms=WORMS)
    halfway = until_alive(WHOLE, 70)
    ada.enter(halfway)
    ada.count(1, max(halfway), alive=1)
    assert ada.condition()["forecast"]["halt"]["verdict"] == "undecided"
    assert "to 1 in one visit" in ada.page("/conditions/1") and not mails
    ada.call("POST", f"/plates/1/counts/{max(halfway)}/confirmation")
    assert ada.condition()["forecast"]["halt"]["verdict"] != "undecided"

from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from app.survival.ledger import Count, Method, PlateCounts


def photo(day, alive, dead=0, **more):
    return Count(day, alive, dead, method=Method.PHOTO, **more)


def ledger(start, *counts, **options):
    return PlateCounts("1", start, counts, **options).ledger()


def typed(start, *alive):
    return ledger(start, *(Count(day, number) for day, number in enumerate(alive, 1)))


def column(plate, name):
    return [getattr(visit, name) for visit in plate.visits]


def test_a_small_rise_is_a_hidden_worm_and_the_raw_number_is_kept():
    plate = typed(9, 9, 7, 8, 6)
    assert column(plate, "alive") == [9, 8, 8, 6]
    assert column(plate, "counted_alive") == [9, 7, 8, 6]
    assert column(plate, "repaired") == [False, True, False, False]
    assert column(plate, "assumed_dead") == [0, 1, 0, 2]


def test_a_large_rise_waits_and_rewrites_nothing():
    plate = typed(10, 9, 80, 7)
    assert (plate.start, column(plate, "alive")) == (10, [9, 7])
    assert [(doubt.day, doubt.confirmable) for doubt in plate.doubts] == [(2, True)]


def test_a_confirmed_rise_raises_the_days_before_it():
    plate = ledger(10, Count(1, 4), Count(2, 9, confirmed=True))
    assert (column(plate, "alive"), plate.doubts) == ([9, 9], [])


def test_a_found_worm_never_revives_a_corpse_that_someone_saw():
    plate = ledger(10, Count(1, dead=1, censored=1), Count(2, alive=10))
    assert (plate.start, column(plate, "dead"), column(plate, "censored")) == (11, [1, 0], [0, 0])


def test_more_deaths_than_worms_is_left_out():
    plate = ledger(3, Count(1, dead=4))
    assert (plate.alive, plate.doubts[0].confirmable) == (3, False)


def test_looking_back_ignores_later_repairs():
    counts = PlateCounts("1", 10, [Count(1, 8), Count(2, 9)])
    assert (counts.ledger(as_of=1).alive, counts.ledger().visits[0].alive) == (8, 9)


def test_each_death_keeps_its_method_and_interval():
    plate = ledger(5, photo(1, 5), photo(3, 5), photo(4, 4, dead=1), Count(7, dead=2))
    deaths = [(v.method, v.died_after_day, v.day, v.dead) for v in plate.visits if v.dead]
    assert deaths == [("photo", 1, 4, 1), ("hand", 4, 7, 2)]


def test_a_typed_count_outranks_the_photo_of_its_day():
    plate = ledger(10, photo(1, 10), photo(2, 6, dead=4), Count(2, alive=9))
    assert (column(plate, "alive"), plate.visits[-1].method) == ([10, 9], "hand")


def test_a_photo_cannot_raise_a_typed_count():
    assert column(ledger(10, Count(1, alive=8), photo(2, 9)), "alive") == [8, 8]


def test_a_worm_that_vanishes_is_censored_at_its_last_sighting_or_dead_if_chosen():
    counts = photo(1, 10), photo(2, 10), photo(4, 9), photo(5, 9)
    assert column(ledger(10, *counts), "censored") == [0, 1, 0, 0]
    assert column(ledger(10, *counts, lost_as_dead=True), "dead") == [0, 0, 1, 0]


def test_worms_that_no_photo_ever_showed_are_not_deaths():
    plate = ledger(15, photo(4, 10), lost_as_dead=True)
    assert [(v.day, v.dead, v.censored) for v in plate.visits] == [(0, 0, 5), (4, 0, 0)]


def test_a_corpse_picked_off_by_hand_does_not_become_a_censored_worm():
    before = photo(1, 10), photo(2, 9, dead=1), Count(3, dead=1)
    for after in ([photo(4, 9, missing=1)], [photo(4, 8), photo(5, 8)]):
        plate = ledger(10, *before, *after)
        assert (plate.alive, sum(column(plate, "dead")), plate.missing) == (8, 2, 0)
        assert sum(column(plate, "censored")) == 0


def test_deaths_seen_by_both_camera_and_person_count_once():
    plate = ledger(10, photo(1, 10), photo(2, 6, dead=4), Count(3, dead=4), photo(4, 6))
    assert (plate.alive, sum(column(plate, "dead")), plate.doubts) == (6, 4, [])


def test_a_corpse_photographed_on_a_typed_day_is_still_a_death():
    plate = ledger(10, photo(1, 10), photo(2, 9, dead=1), Count(2, censored=1), photo(3, 8))
    assert (sum(column(plate, "dead")), sum(column(plate, "censored"))) == (1, 1)


def test_worms_missing_after_a_transfer_wait_for_a_person():
    photos = photo(1, 10), photo(3, 7, after_transfer=True), photo(4, 7)
    waiting = ledger(10, *photos)
    assert (waiting.alive, waiting.last_day) == (10, 1)
    assert "3 worms missing after the transfer" in waiting.doubts[0].reason
    answered = ledger(10, *photos, Count(3, dead=2, censored=1))
    assert (column(answered, "dead"), column(answered, "alive")) == ([0, 2, 0], [10, 7, 7])


def test_a_photo_that_finds_few_of_the_worms_is_not_taken_as_the_loss_of_the_rest():
    plate = ledger(30, photo(1, 2), photo(2, 2))
    assert (plate.visits, [doubt.day for doubt in plate.doubts]) == ([], [1])
    assert "the photo shows 2 alive, against 30 at the start" in plate.doubts[0].reason


def test_a_typo_in_the_deaths_cannot_rewrite_earlier_live_counts():
    plate = ledger(30, Count(8, alive=20), Count(10, alive=8), Count(12, dead=22))
    assert (column(plate, "alive"), len(plate.doubts)) == ([20, 8], 1)


def test_a_live_count_on_day_zero_is_the_start():
    plate = ledger(30, Count(0, alive=25))
    assert (plate.start, column(plate, "dead")) == (25, [0])


def test_numbers_that_do_not_add_up_wait_for_the_day_that_explains_them():
    later = Count(10, alive=17, dead=2)
    assert "do not add up to the 29 at the start" in ledger(29, later).doubts[0].reason
    assert column(ledger(29, later, Count(8, dead=10)), "dead") == [10, 2]


def test_censoring_by_hand_leaves_the_deaths_in_photos_alone():
    same_day = ledger(10, photo(1, 10), photo(2, 8, dead=2), Count(2, censored=1))
    assert (same_day.alive, column(same_day, "dead")) == (7, [0, 2])
    between = ledger(10, photo(1, 10), photo(2, 9, dead=1), Count(3, censored=1), photo(4, 9))
    assert (between.alive, column(between, "dead")) == (8, [0, 1, 0, 0])


def test_a_later_photo_leaves_a_typed_live_count_and_the_days_before_it_alone():
    plate = ledger(10, photo(1, 10), photo(2, 9, dead=1), Count(3, alive=8), photo(4, 9))
    assert column(plate, "alive") == [10, 9, 8, 8]


def test_a_halt_censors_survivors_once_at_the_last_observation():
    plate = ledger(10, Count(5, dead=2, censored=1)).halted().halted()
    assert [(v.day, v.dead, v.censored, v.alive) for v in plate.visits] == [(5, 2, 8, 0)]


few = st.integers(0, 4)
days = st.integers(0, 12)
any_count = st.one_of(
    st.builds(
        Count, days, st.integers(0, 14), st.none() | few, st.none() | few, confirmed=st.booleans()
    ),
    st.builds(Count, days, st.none(), few, few),
    st.builds(
        photo,
        days,
        st.integers(2, 14),
        few,
        censored=few,
        missing=st.integers(0, 2),
        after_transfer=st.booleans(),
    ),
)


@given(
    st.integers(1, 12),
    st.lists(any_count, max_size=12, unique_by=lambda count: (count.day, count.method)),
    st.booleans(),
)
def test_every_worm_is_accounted_for_whatever_is_entered_in_any_order(start, counts, lost_as_dead):
    plate = ledger(start, *counts, lost_as_dead=lost_as_dead)
    assert plate == ledger(start, *reversed(counts), lost_as_dead=lost_as_dead)
    assert column(plate, "day") == sorted(set(column(plate, "day")))
    gone = 0
    for visit in plate.visits:
        gone += visit.dead + visit.censored
        assert plate.start == gone + visit.alive
        assert 0 <= visit.assumed_dead <= visit.dead
        assert 0 <= visit.lost <= visit.censored
        assert visit.died_after_day <= visit.day
    assert 0 <= plate.missing <= plate.alive


@given(st.lists(st.integers(0, 20), min_size=1, max_size=15))
def test_confirmed_live_counts_settle_to_the_highest_later_one(alive):
    plate = ledger(alive[0], *(Count(day, n, confirmed=True) for day, n in enumerate(alive)))
    assert column(plate, "alive") == list(accumulate(reversed(alive), max))[::-1]

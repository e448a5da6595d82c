from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from workers.counting.census import Candidate, census
from workers.counting.settling import Seen, settle

few = st.integers(0, 3)
any_visit = st.builds(Seen, st.integers(0, 15), st.integers(0, 15), few, few, few, st.booleans())


@given(st.lists(any_visit, min_size=1, max_size=10))
def test_the_books_balance_whatever_is_seen(visits):
    settled = settle(visits)
    for before, after in pairwise(settled):
        assert before.alive - after.alive >= after.dead + after.censored
    for seen, day in zip(visits, settled, strict=True):
        assert 0 <= day.missing <= day.alive
        assert seen.dead <= day.dead <= seen.dead + seen.corpses
        assert day.censored == seen.censored


@given(st.lists(st.tuples(few, few), min_size=1, max_size=10), st.integers(0, 5))
def test_worms_in_hiding_change_nothing_once_all_are_accounted_for(changes, survivors):
    changes = [(0, 0), (0, 0), *changes, (0, 0), (0, 0)]
    alive, truth, visits = survivors + sum(dead for dead, _ in changes), [], []
    for dead, hidden in changes:
        alive -= dead
        truth.append((alive, dead))
        visits.append(Seen(max(alive - hidden, 0), max(alive - hidden, 0), dead))
    assert [(day.alive, day.dead) for day in settle(visits)] == truth


@given(st.integers(1, 20), st.integers(3, 10), st.data())
def test_one_false_find_raises_no_day(alive, days, data):
    odd = data.draw(st.integers(1, days - 1))
    visits = [Seen(alive + (day == odd), alive + (day == odd)) for day in range(days)]
    assert [day.alive for day in settle(visits)] == [alive] * days


def test_one_find_does_not_bring_back_a_worm_long_gone():
    def alive(counts):
        return [day.alive for day in settle([Seen(count, count) for count in counts])]

    assert alive([9, 9, 8, 8, 8, 9, 8]) == [9, 9, 8, 8, 8, 8, 8]
    assert alive([9, 9, 8, 8, 8, 9, 9]) == [9] * 7


def test_a_censored_worm_that_crawls_on_is_not_counted_again():
    visits = [Seen(5, 5), Seen(4, 4, censored=1), Seen(5, 5), Seen(4, 4, corpses=1)]
    assert [day.alive for day in settle(visits)] == [5, 4, 4, 3]


def test_a_doubtful_find_counts_only_where_a_worm_is_wanted():
    plain, doubtful = Candidate(3, False), Candidate(-0.5, False)
    visits = [[plain] * 3, [plain, plain, doubtful], [plain] * 3, [plain] * 3 + [doubtful]]
    assert census(visits) == [3, 3, 3, 3]

"""Summaries and comparisons of the chosen conditions, within each trial and across trials."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TypeVar

from app import names
from app.errors import InputError, TooLargeError
from app.statistics.choices import Choices, Method, Pairs
from app.statistics.phrases import each, listed
from app.statistics.results import AcrossTrials, Age, ConditionResult, PairResult, Results, Trend
from app.statistics.trials import Arm, Trial
from app.survival import rank_tests
from app.survival.corrections import corrected
from app.survival.estimates import age_at_mortality, survival_band
from app.survival.plate_test import PlateTest, plate_test
from app.survival.rank_tests import Excess, Weights, excess, stratified
from app.survival.summary import (
    ASSUMED_DEAD_NOTE,
    ON_INTERVALS,
    Change,
    Observed,
    Pair,
    common_day,
    comparable,
    ended_early,
    regroup,
)
from app.wording import list_some

MOST_CONDITIONS_FOR_ALL_PAIRS = 8
PERCENTS_DEAD = (25, 50, 75, 90)
INTERIM_NOTE = "Interim: worms still alive are censored at their last observation."

_Tested = TypeVar("_Tested", PairResult, AcrossTrials)


@dataclass(frozen=True)
class Contrast:
    """Two conditions, in one trial or in every trial that has both."""

    a: str
    b: str
    pairs: Sequence[Pair]
    assays: Sequence[str]

    @property
    def assay(self) -> str | None:
        """None across trials."""
        return self.assays[0] if len(self.pairs) == 1 else None

    @property
    def on_intervals(self) -> bool:
        return any(pair.on_intervals for pair in self.pairs)


class Analysis:
    """A condition is matched across trials by its name, and goes by its first spelling."""

    def __init__(
        self, trials: Sequence[Trial], choices: Choices, most_pairs: float = math.inf
    ) -> None:
        self.choices = choices
        self._spellings: dict[str, str] = {}
        for arm in (arm for trial in trials for arm in trial.arms):
            self._spellings.setdefault(names.key(arm.name), arm.name)
        self._known: dict[str, str] = {}
        self.every_name = list(self._spellings.values())
        self.chosen = self._choose(trials)
        self.interim = any(trial.is_running for trial in self.chosen)
        counted = (
            replace(trial, arms=[arm for arm in trial.arms if arm.has_counts])
            for trial in self.chosen
        )
        self.trials = [trial for trial in counted if trial.arms]
        with_counts = {self.name_of(arm.name) for trial in self.trials for arm in trial.arms}
        self.names = [name for name in self.every_name if name in with_counts]
        self.reference = self._control()  # comes first in its pairs, even among all pairs
        self.control = self.reference if choices.pairs is Pairs.USUAL else None
        self._control_is_assumed = False
        most_arms = max((len(trial.arms) for trial in self.trials), default=0)
        too_many = most_arms > MOST_CONDITIONS_FOR_ALL_PAIRS
        if choices.pairs is Pairs.USUAL and not self.control and too_many:
            self.control = self.reference = self.names[0]
            self._control_is_assumed = True
        self._most_pairs = most_pairs

    def name_of(self, spelling: str) -> str:
        if spelling not in self._known:
            if (key := names.key(spelling)) not in self._spellings:
                known = list_some(self.every_name, 8)
                raise InputError(f'There is no condition "{spelling}". Choose from {known}')
            self._known[spelling] = self._spellings[key]
        return self._known[spelling]

    def is_reference(self, arm: Arm) -> bool:
        return self.name_of(arm.name) == self.reference

    def _choose(self, trials: Sequence[Trial]) -> list[Trial]:
        if not self.choices.condition:
            return list(trials)
        wanted = [*self.choices.condition, *self.choices.trend, self.choices.control]
        kept = {self.name_of(name) for name in wanted if name}
        return [
            replace(trial, arms=[arm for arm in trial.arms if self.name_of(arm.name) in kept])
            for trial in trials
        ]

    def _control(self) -> str | None:
        if self.choices.control:
            return self.name_of(self.choices.control)
        marked = Counter(
            self.name_of(arm.name) for trial in self.trials for arm in trial.arms if arm.is_control
        )
        return max(marked, key=marked.__getitem__, default=None)

    @cached_property
    def contrasts(self) -> list[list[Contrast]]:
        """For each trial."""
        pairs = sum(
            len(trial.arms) - 1 if self.control else math.comb(len(trial.arms), 2)
            for trial in self.trials
        )
        if pairs > self._most_pairs:
            raise TooLargeError(
                f"That is {pairs:,} pairs, and at most {self._most_pairs:,} are compared at once. "
                "Choose fewer conditions, or compare them with a control"
            )
        order = {name: (name != self.reference, at) for at, name in enumerate(self.names)}
        contrasts = []
        for trial in self.trials:
            arms = sorted(trial.arms, key=lambda arm: order[self.name_of(arm.name)])
            against_control = [(arms[0], arm) for arm in arms[1:] if self.is_reference(arms[0])]
            contrasts.append(
                [
                    Contrast(a.name, b.name, [Pair(a.observed, b.observed)], [trial.name])
                    for a, b in (against_control if self.control else combinations(arms, 2))
                ]
            )
        return contrasts

    @cached_property
    def combined(self) -> list[Contrast]:
        """Of the pairs that more than one trial has."""
        repeats = defaultdict(list)
        for contrast in (one for trial in self.contrasts for one in trial):
            repeats[self.name_of(contrast.a), self.name_of(contrast.b)].append(contrast)
        return [
            Contrast(a, b, [one.pairs[0] for one in found], [one.assays[0] for one in found])
            for (a, b), found in repeats.items()
            if len(found) > 1
        ]

    @property
    def every_contrast(self) -> list[Contrast]:
        return [*(one for trial in self.contrasts for one in trial), *self.combined]

    @property
    def has_several_pairs(self) -> bool:
        return any(len(family) > 1 for family in (*self.contrasts, self.combined))

    @property
    def trials_cut_short(self) -> set[str]:
        """Those whose means end on a common day before the last death."""
        return {
            row.assay for row in self.conditions if row.cut_short and row.common_mean is not None
        }

    @cached_property
    def age_words(self) -> dict[str, str]:
        """By trial."""
        return {trial.name: trial.age_words for trial in self.trials}

    def day_zero_differs(self, assays: Iterable[str] | None = None) -> bool:
        return len({self.age_words[name] for name in assays or self.age_words}) > 1

    @cached_property
    def conditions(self) -> list[ConditionResult]:
        rows = []
        for trial, contrasts in zip(self.trials, self.contrasts, strict=True):
            early = ended_early([arm.observed for arm in trial.arms])
            places = [at for at, is_early in enumerate(early) if not is_early]
            arms = [trial.arms[at].observed for at in places]
            if any(early):
                arms = comparable(arms)
            elif any(contrast.on_intervals for contrast in contrasts):
                arms = regroup(arms)
            day, alike = common_day(arms), dict(zip(places, arms, strict=True))
            rows += [
                _condition(trial, arm, alike.get(at), day) for at, arm in enumerate(trial.arms)
            ]
        return rows

    @cached_property
    def comparisons(self) -> list[PairResult]:
        """Corrected for the number of comparisons in their own trial."""
        by_trial = ([self._pair_result(one) for one in trial] for trial in self.contrasts)
        return [row for rows in by_trial for row in self._corrected(rows)]

    @cached_property
    def across_trials(self) -> list[AcrossTrials]:
        return self._corrected([self._across_result(contrast) for contrast in self.combined])

    def weights(self, method: Method) -> Weights:
        return {
            Method.GEHAN: rank_tests.gehan_weights,
            Method.TARONE_WARE: rank_tests.tarone_ware_weights,
            Method.FLEMING_HARRINGTON: rank_tests.fleming_harrington_weights(
                self.choices.rho, self.choices.gamma
            ),
        }.get(method, rank_tests.equal_weights)

    def rank_test(self, contrast: Contrast, method: Method) -> Excess:
        return stratified(
            pair.logrank if method is Method.LOGRANK else excess(pair.tables, self.weights(method))
            for pair in contrast.pairs
        )

    def _test(self, contrast: Contrast) -> tuple[str, float | None, float | None, PlateTest | None]:
        """The chosen test's name, chi-squared and p-value; and the test by plate."""
        method, by_plate = self.choices.test, plate_test(contrast.pairs)
        name = self._test_name(method, len(contrast.pairs), contrast.on_intervals)
        if method is Method.PLATES:
            return name, None, by_plate.p if by_plate else None, by_plate
        found = self.rank_test(contrast, method)
        return name, found.chi2, found.p, by_plate

    def _test_name(self, method: Method, trials: int, on_intervals: bool) -> str:
        name = f"{'stratified ' * (trials > 1)}{self.choices.name_of(method)}"
        return f"{name} {ON_INTERVALS}" if on_intervals else name

    def _pair_result(self, contrast: Contrast) -> PairResult:
        test, chi2, p, by_plate = self._test(contrast)
        return PairResult(
            **vars(replace(contrast.pairs[0].comparison(), test=test, p=p)),
            assay=contrast.assays[0],
            a=contrast.a,
            b=contrast.b,
            chi2=chi2,
            p_corrected=None,
            by_plate=by_plate,
        )

    def _across_result(self, contrast: Contrast) -> AcrossTrials:
        test, chi2, p, by_plate = self._test(contrast)
        # A percentage of the days since the egg is not one of the days since adulthood.
        change = None if self.day_zero_differs(contrast.assays) else _mean_change(contrast.pairs)
        percent, lower, upper = change.percent() if change else (None, None, None)
        return AcrossTrials(
            a=contrast.a,
            b=contrast.b,
            assays=list(contrast.assays),
            test=test,
            chi2=chi2,
            p=p,
            p_corrected=None,
            on_intervals=contrast.on_intervals,
            cut_short=any(pair.cut_short for pair in contrast.pairs),
            change_percent=percent,
            change_lower=lower,
            change_upper=upper,
            by_plate=by_plate,
        )

    def _corrected(self, rows: list[_Tested]) -> list[_Tested]:
        p_values = corrected([row.p for row in rows], self.choices.correction)
        return [replace(row, p_corrected=p) for row, p in zip(rows, p_values, strict=True)]

    @cached_property
    def trend(self) -> Trend | None:
        order = [self.name_of(name) for name in self.choices.trend]
        if not order:
            return None
        if len(order) < 3 or len(set(order)) < len(order):
            raise InputError("A trend needs three or more different conditions, in order")
        scores = self.choices.trend_score or [float(at + 1) for at in range(len(order))]
        if len(scores) != len(order) or len(set(scores)) < 2:
            raise InputError(
                "Give one dose or score for each condition of the trend, and not all the same"
            )
        # Doses in molar would make the variance too small to tell from none.
        span = max(scores) - min(scores)
        score_of = {name: score / span for name, score in zip(order, scores, strict=True)}
        method = Method.LOGRANK if self.choices.test is Method.PLATES else self.choices.test
        found, assays, on_intervals = [], [], False
        for trial in self.trials:
            arms = [arm for arm in trial.arms if self.name_of(arm.name) in score_of]
            if len(arms) < 2:
                continue
            alike = comparable([arm.observed for arm in arms])
            own_scores = [score_of[self.name_of(arm.name)] for arm in arms]
            found.append(excess([one.table for one in alike], self.weights(method), own_scores))
            assays.append(trial.name)
            on_intervals |= alike[0].regrouped is not None
        total = stratified(found)
        name = self._test_name(method, len(found), on_intervals)
        rises = total.deaths < 0 if total.chi2 else None
        return Trend(order, scores, assays, name, total.chi2, total.p, rises)

    @cached_property
    def notes(self) -> list[str]:
        arms = [arm for trial in self.trials for arm in trial.arms]
        notes = []
        if any(arm.observed.summary.assumed_dead for arm in arms):
            notes.append(ASSUMED_DEAD_NOTE)
        if self.interim:
            notes.append(INTERIM_NOTE)
        if any(trial.simulated for trial in self.trials):
            notes.append("These data are simulated.")
        if self._control_is_assumed:
            notes.append(f"No control is marked, so the first condition, {self.control}, is used.")
        uncounted = [
            self.title(trial, arm)
            for trial in self.chosen
            for arm in trial.arms
            if not arm.has_counts
        ]
        if uncounted:
            notes.append(f"Left out for want of counts: {list_some(uncounted)}.")
        uncontrolled = [
            trial.name or "this table"
            for trial in self.trials
            if self.control and not any(map(self.is_reference, trial.arms))
        ]
        if uncontrolled:
            notes.append(
                f"Nothing is compared in {list_some(uncontrolled)}, "
                f"for want of counts of the control, {self.control}."
            )
        doubted = [
            self.title(trial, arm)
            for trial in self.trials
            for arm in trial.arms
            if any(plate.doubts for plate in arm.observed.plates)
        ]
        if doubted:
            notes.append(f"Doubtful counts of {list_some(doubted)} are left out until settled.")
        return notes + self.differences

    @cached_property
    def differences(self) -> list[str]:
        """Between the trials, in what their numbers mean."""
        notes = []
        if self.day_zero_differs():
            notes.append(
                f"The trials differ in day 0 ({each(self.age_words)}). Their ages cannot be set "
                "side by side, and changes in mean are not averaged over different days 0."
            )
        rules = {trial.name: listed(trial.counted_as_dead) or "none" for trial in self.trials}
        if len(set(rules.values())) > 1:
            notes.append(f"The trials differ in which losses count as deaths ({each(rules)}).")
        return notes

    def title(self, trial: Trial, arm: Arm) -> str:
        return f"{arm.name} ({trial.name})" if len(self.chosen) > 1 else arm.name

    @property
    def results(self) -> Results:
        return Results(
            self.interim,
            self.control,
            self.choices.correction,
            self.conditions,
            self.comparisons,
            self.across_trials,
            self.trend,
            self.notes,
        )


def _condition(trial: Trial, arm: Arm, alike: Observed | None, day: float) -> ConditionResult:
    observed = arm.observed
    table = observed.table
    curves = (table.survival, *survival_band(table))
    ages = {
        percent: Age(*(age_at_mortality(table, percent / 100, curve) for curve in curves))
        for percent in PERCENTS_DEAD
    }
    ages[100] = Age(None if observed.cut_short else age_at_mortality(table, 1), None, None)
    mean, mean_se = alike.mean_up_to(day) if alike else (None, None)
    return ConditionResult(
        **vars(observed.summary),
        assay=trial.name,
        name=arm.name,
        plates=len(observed.plates),
        cut_short=observed.cut_short,
        median_lower=ages[50].lower,
        median_upper=ages[50].upper,
        age_at_mortality=ages,
        common_day=day,
        common_mean=mean,
        common_mean_se=mean_se,
        on_intervals=bool(alike and alike.regrouped),
    )


def _mean_change(pairs: Sequence[Pair]) -> Change | None:
    """Trials weigh by their deaths up to the common day, as they do in the stratified test."""
    changes = [
        (pair.change, sum(table.dead_by(pair.common_day) for table in pair.tables))
        for pair in pairs
        if pair.change
    ]
    total = sum(deaths for _, deaths in changes)
    if not total:
        return None
    return Change(
        sum(change.log_ratio * deaths for change, deaths in changes) / total,
        math.hypot(*(change.se * deaths for change, deaths in changes)) / total,
    )

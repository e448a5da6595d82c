"""The rest of an analysis: fitted curves, further tests and hazard ratios.

Apart from the first results, since these take longer and load more of SciPy.
"""

from collections.abc import Sequence
from itertools import product

from app import limits, names
from app.errors import InputError, TooLargeError
from app.statistics.analysis import PERCENTS_DEAD, Analysis
from app.statistics.choices import Method
from app.statistics.results import (
    CoxModel,
    CoxTerm,
    Curve,
    CurvePoint,
    Fits,
    FullResults,
    PairHazard,
    RankTest,
    RankTests,
    ShapeTests,
)
from app.statistics.trials import Arm, Trial
from app.survival import shape_tests
from app.survival.cox import cox
from app.survival.estimates import survival_band
from app.survival.fits import fit_gompertz, fit_weibull, why_no_fit
from app.survival.summary import comparable
from app.wording import list_some

RANK_METHODS: list[Method] = [method for method in Method if method is not Method.PLATES]


def full_results(analysis: Analysis) -> FullResults:
    return FullResults(
        **vars(analysis.results),
        curves=curves(analysis),
        fits=fits(analysis),
        rank_tests=all_rank_tests(analysis),
        shape_tests=all_shape_tests(analysis),
        hazard_ratios=hazard_ratios(analysis),
        cox_model=cox_model(analysis),
    )


def _arms(analysis: Analysis) -> list[tuple[Trial, Arm]]:
    return [(trial, arm) for trial in analysis.trials for arm in trial.arms]


def curves(analysis: Analysis) -> list[Curve]:
    found = []
    for trial, arm in _arms(analysis):
        table = arm.observed.table
        counts = (worms.astype(int) for worms in (table.at_risk, table.dead, table.censored))
        columns = [one.tolist() for one in (table.days, *counts, table.survival)]
        band = [[end if end > 0 else None for end in one.tolist()] for one in survival_band(table)]
        found.append(Curve(trial.name, arm.name, list(map(CurvePoint, *columns, *band))))
    return found


def fits(analysis: Analysis) -> list[Fits]:
    return [
        Fits(trial.name, arm.name, fit_weibull(table), fit_gompertz(table), why_no_fit(table))
        for trial, arm in _arms(analysis)
        for table in [arm.observed.table]
    ]


def all_rank_tests(analysis: Analysis) -> list[RankTests]:
    rows = []
    for one in analysis.every_contrast:
        found = {method: analysis.rank_test(one, method) for method in RANK_METHODS}
        tests = {method: RankTest(excess.chi2, excess.p) for method, excess in found.items()}
        rows.append(RankTests(one.assay, one.a, one.b, one.on_intervals, tests))
    return rows


def all_shape_tests(analysis: Analysis) -> list[ShapeTests]:
    return [
        ShapeTests(
            one.assay,
            one.a,
            one.b,
            one.on_intervals,
            pair.cut_short,
            {dead: shape_tests.fisher_at_mortality(pair, dead / 100) for dead in PERCENTS_DEAD},
            shape_tests.kolmogorov_smirnov(pair),
            shape_tests.maximal_lifespan(pair),
        )
        for trial in analysis.contrasts
        for one in trial
        for pair in one.pairs
    ]


def hazard_ratios(analysis: Analysis) -> list[PairHazard]:
    rows = []
    for one in analysis.every_contrast:
        (hazard,) = cox([[(pair.a, [0]), (pair.b, [1])] for pair in one.pairs]).terms
        rows.append(PairHazard(one.assay, one.a, one.b, one.on_intervals, hazard))
    return rows


Columns = dict[str, list[float]]  # by the name of a term, its value for each arm


def cox_model(analysis: Analysis) -> CoxModel | None:
    """One model of all the chosen conditions, if any covariate was chosen."""
    arms, covariates = _arms(analysis), list(dict.fromkeys(analysis.choices.covariate))
    if analysis.choices.interaction and len(covariates) < 2:
        raise InputError("An interaction needs two covariates")
    if not covariates or not arms:
        return None
    values = [[_trait(analysis, *arm, covariate) for arm in arms] for covariate in covariates]
    references = (at for at, (_, arm) in enumerate(arms) if analysis.is_reference(arm))
    reference = next(references, 0)
    main = [_columns(name, one, reference) for name, one in zip(covariates, values, strict=True)]
    columns = _with_interaction(main, analysis.choices.interaction)
    by_trial = [
        [at for at, (own, _) in enumerate(arms) if own is trial] for trial in analysis.trials
    ]
    # Separate baselines would leave nothing to estimate for what differs only between trials.
    is_stratified = len(by_trial) > 1 and not any(
        all(len({one[at] for at in members}) == 1 for members in by_trial) for one in values
    )
    if not is_stratified and analysis.day_zero_differs():
        raise InputError(
            "The trials differ in day 0, so a covariate that differs only between trials cannot "
            "be estimated. Leave it out"
        )
    strata = []
    for members in by_trial if is_stratified else [list(range(len(arms)))]:
        alike = comparable([arms[at][1].observed for at in members])
        rows = [[column[at] for column in columns.values()] for at in members]
        strata.append(list(zip(alike, rows, strict=True)))
    fit = cox(strata)
    on_intervals = any(stratum[0][0].regrouped for stratum in strata)
    terms = list(map(CoxTerm, columns, fit.terms))
    return CoxModel(terms, is_stratified, on_intervals, fit.proportional_p)


def _trait(analysis: Analysis, trial: Trial, arm: Arm, covariate: str) -> str | float:
    traits = {"condition": analysis.name_of(arm.name), "trial": trial.name, **arm.traits}
    if covariate not in traits:
        raise InputError(
            f'{analysis.title(trial, arm)} has no "{covariate}" to use as a covariate. '
            f"It has {list_some(list(traits), 8)}"
        )
    return traits[covariate]


def _columns(covariate: str, values: Sequence[str | float], reference: int) -> Columns:
    """A number is one term. Each other kind of value is a term, set against the control's."""
    numbers = [value for value in values if not isinstance(value, str)]
    keys = [names.key(str(value)) for value in values]
    if len(set(keys)) < 2:
        raise InputError(f"Every condition has the same {covariate}, so it cannot be a covariate")
    if len(numbers) == len(values):
        return {f"{covariate}, per unit": [number - numbers[reference] for number in numbers]}
    spellings = dict(zip(keys[::-1], values[::-1], strict=True))
    return {
        f"{covariate}: {spellings[level]} vs {values[reference]}": [key == level for key in keys]
        for level in dict.fromkeys(keys)
        if level != keys[reference]
    }


def _with_interaction(main: Sequence[Columns], interaction: bool) -> Columns:
    terms = sum(map(len, main)) + (len(main[0]) * len(main[1]) if interaction else 0)
    if terms > limits.MAX_COX_TERMS:
        raise TooLargeError(
            f"That Cox model has {terms:,} terms, of {limits.MAX_COX_TERMS} allowed"
        )
    columns = {name: column for one in main for name, column in one.items()}
    for first, second in product(*main[:2]) if interaction else ():
        columns[f"({first}) × ({second})"] = [
            a * b for a, b in zip(columns[first], columns[second], strict=True)
        ]
    return columns

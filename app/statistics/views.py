"""What the statistics pages show. Each view works out only its own results."""

import math
from enum import StrEnum
from typing import Any
from urllib.parse import urlencode

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app import names
from app.accounts.models import User
from app.assays import studies
from app.errors import InputError
from app.reports import charts
from app.statistics import detail_tables, paper, tables
from app.statistics.analysis import Analysis
from app.statistics.choices import (
    CORRECTION_NAMES,
    METHOD_NAMES,
    Choices,
    FigureChoices,
    Look,
    PlotKind,
)
from app.statistics.outliers import far_older
from app.statistics.subjects import Subject
from app.survival.planner import Design, plan
from app.wording import list_some

COVARIATES = ("condition", "strain", "treatment", "temperature", "trial")
MOST_CHARTS = 12
MOST_TREND_PICKERS = 10


class View(StrEnum):
    SUMMARY = "summary"
    CURVES = "curves"
    TESTS = "tests"
    HAZARDS = "hazards"
    PAPER = "paper"


VIEW_NAMES = {
    View.SUMMARY: "Summary",
    View.CURVES: "Ages and mortality",
    View.TESTS: "More tests",
    View.HAZARDS: "Hazard ratios",
    View.PAPER: "For a paper",
}


class PageChoices(FigureChoices):
    view: View = View.SUMMARY

    def changed(self, *parts: type[BaseModel]) -> dict[str, Any]:
        """The fields of those parts that are not at their default."""
        fields = {name for part in parts for name in part.model_fields}
        return self.model_dump(mode="json", include=fields, exclude_defaults=True)


def page(db: Session, user: User, subject: Subject, choices: PageChoices) -> dict[str, Any]:
    """A choice that cannot be met is named above the form, so that it can be put right."""
    try:
        analysis = subject.analyse(choices)
        shown, problem = _view(db, user, subject, analysis, choices), None
    except InputError as error:
        analysis, shown, problem = subject.analyse(Choices()), {}, str(error)
    return {
        "subject": subject,
        "study": subject.study or studies.of(db, subject.assays[0]),
        "analysis": analysis,
        "choices": choices,
        "problem": problem,
        "far_older": list_some(far_older(analysis), 8),
        "chosen": choices.changed(Choices),
        "look": choices.changed(Look),
        "query": urlencode(choices.changed(Choices), doseq=True),
        "figure_query": urlencode(choices.changed(Choices, Look), doseq=True),
        "covariates": _covariates(subject),
        "trend_pickers": min(len(analysis.every_name), MOST_TREND_PICKERS),
        "view_names": VIEW_NAMES,
        "method_names": METHOD_NAMES,
        "correction_names": CORRECTION_NAMES,
        "tables": [],
        "charts": [],
    } | shown


def _view(
    db: Session, user: User, subject: Subject, analysis: Analysis, choices: PageChoices
) -> dict[str, Any]:
    if choices.view is View.PAPER:
        made = paper.paper(db, subject, analysis, choices)
        return {"paper": made, "reports": paper.reports(db, user, subject.path)}
    if choices.view is View.SUMMARY:
        return {
            "tables": tables.first(analysis),
            "charts": _charts(analysis, PlotKind.SURVIVAL, bands=False),
            "plan_query": _plan_query(analysis),
        }
    if choices.view is View.TESTS:
        return {"tables": detail_tables.tests(analysis)}
    if choices.view is View.HAZARDS:
        return {"tables": detail_tables.hazards(analysis)}
    return {
        "tables": detail_tables.ages_and_fits(analysis),
        "charts": _charts(analysis, choices.plot, bands=True),
        "caption": paper.caption(Look(plot=choices.plot, bands=True)),
    }


def _charts(analysis: Analysis, kind: PlotKind, bands: bool) -> list[tuple[str, charts.Figure]]:
    """A condition keeps the colour that it has on its assay's page."""
    place = {name: at for at, name in enumerate(analysis.every_name)}
    figures = []
    for trial in analysis.trials[:MOST_CHARTS]:
        arms = [(place[analysis.name_of(arm.name)], arm) for arm in trial.arms]
        figures.append((trial.name, charts.statistics_chart(arms, kind, trial.day_axis, bands)))
    return figures


def _covariates(subject: Subject) -> list[str]:
    """Those that differ between conditions, and that every condition has."""
    traits = [
        {"condition": arm.name, "trial": trial.name, **arm.traits}
        for trial in subject.trials
        for arm in trial.arms
    ]
    return [
        covariate
        for covariate in COVARIATES
        if all(covariate in one for one in traits)
        and len({names.key(str(one[covariate])) for one in traits}) > 1
    ]


def _plan_query(analysis: Analysis) -> str:
    """The planner's inputs from a control that ran to its end."""
    for row in analysis.conditions:
        if analysis.name_of(row.name) == analysis.reference and row.mean_se and not row.cut_short:
            design = {
                "mean_days": round(row.mean, 1),
                "sd_days": round(row.mean_se * math.sqrt(row.dead), 1),
                "censored_percent": min(round(100 * row.censored / row.n), 90),
            }
            return urlencode(design) if design["sd_days"] and design["mean_days"] else ""
    return ""


def planner(design: Design) -> dict[str, Any]:
    try:
        return {"design": design, "plan": plan(design), "problem": None}
    except InputError as error:
        return {"design": design, "plan": None, "problem": str(error)}

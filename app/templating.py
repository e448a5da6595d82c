"""The Jinja2 environment of pages and mail."""

from datetime import date, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from app import limits, wording
from app.accounts.models import Role
from app.assays.models import DAY_ZERO_WORDS
from app.db import local, today
from app.forecasts.result import DEFAULT_TOLERANCE, PUBLISHED_RECORD, Interval
from app.survival.ledger import CensorReason
from app.survival.summary import ASSUMED_DEAD_NOTE

HALT_GIVES_UP = (
    "A halt gives up maximal lifespan, any percentile not yet reached and the tests on them. "
    "The observed mean then covers only the days up to the halt."
)


def _number(value: float) -> str:
    return f"{value:g}"


def _date(value: date) -> str:
    return f"{value:%a} {value.day} {value:%b %Y}"


def _moment(utc: datetime) -> str:
    moment = local(utc)
    return f"{_date(moment)}, {moment:%H:%M}"


def _span(interval: Interval, spec: str = ".1f") -> str:
    return f"{interval.lower:{spec}} to {interval.upper:{spec}}"


def _chance(share: float) -> str:
    """A sampled chance is never certain."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"


templates = Environment(
    loader=PackageLoader("frontend"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    number=_number,
    date=_date,
    moment=_moment,
    span=_span,
    chance=_chance,
    plural=wording.plural,
    list_some=wording.list_some,
    p_value=wording.p_value,
)
templates.globals.update(
    limits=limits,
    today=today,
    ASSUMED_DEAD_NOTE=ASSUMED_DEAD_NOTE,
    HALT_GIVES_UP=HALT_GIVES_UP,
    CENSOR_REASONS=list(CensorReason),
    ROLES=list(Role),
    DAY_ZERO_WORDS=DAY_ZERO_WORDS,
    DEFAULT_TOLERANCE=DEFAULT_TOLERANCE,
    PUBLISHED_RECORD=PUBLISHED_RECORD,
)

"""What goes into a paper, and reports that keep it as it was on one day."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from pydantic import Field, TypeAdapter
from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays.models import Assay
from app.audit import service as audit
from app.errors import InputError, NotFoundError
from app.schemas import Input, Name
from app.statistics import detail_tables, details
from app.statistics.analysis import Analysis
from app.statistics.choices import Choices, FigureFormat, Look, PlotKind
from app.statistics.drawing import draw_apart
from app.statistics.methods import methods
from app.statistics.models import FrozenFile, FrozenReport, FrozenSource
from app.statistics.results import FullResults
from app.statistics.subjects import Subject
from app.statistics.tables import Table
from app.statistics.workbook import workbook

CAPTIONS = {
    PlotKind.SURVIVAL: "Kaplan-Meier survival. Ticks mark censored worms.",
    PlotKind.MORTALITY: "Mortality by age, on a log scale. Lines are Gompertz fits.",
    PlotKind.CUMULATIVE_HAZARD: "Cumulative hazard by age, on log scales. Lines are Weibull fits.",
}


@dataclass(frozen=True)
class Paper:
    caption: str
    tables: list[Table]
    methods: str


class FreezeIn(Input):
    title: Name = Field(description="Such as the journal that it goes to.")
    choices: Choices = Choices()
    look: Look = Look()


def caption(look: Look) -> str:
    shaded = look.bands and look.plot is PlotKind.SURVIVAL
    return CAPTIONS[look.plot] + " Shading is the 95% interval." * shaded


def paper(db: Session, subject: Subject, analysis: Analysis, look: Look) -> Paper:
    return Paper(caption(look), detail_tables.for_paper(analysis), methods(db, subject, analysis))


def freeze(db: Session, subject: Subject, wanted: FreezeIn, user: User) -> FrozenReport:
    analysis = subject.analyse(wanted.choices)
    if not analysis.trials:
        raise InputError("There are no counts to report yet")
    made = paper(db, subject, analysis, wanted.look)
    drawn = draw_apart(analysis, wanted.look, list(FigureFormat))
    files = {f"figure.{suffix}": data for suffix, data in zip(FigureFormat, drawn, strict=True)}
    files["table.xlsx"] = workbook(made.tables)
    files["results.json"] = TypeAdapter(FullResults).dump_json(details.full_results(analysis))
    report = FrozenReport(
        title=wanted.title,
        source_name=subject.name,
        source_path=subject.path,
        user_id=user.id,
        content=asdict(made),
    )
    db.add(report)
    db.flush()
    db.add_all(
        FrozenFile(report_id=report.id, name=name, data=data) for name, data in files.items()
    )
    for assay in subject.assays:
        db.add(FrozenSource(report_id=report.id, assay_id=assay.id))
        audit.record(db, f'froze the report "{report.title}"', assay)
    return report


def _open_to(user: User) -> Select[FrozenReport]:
    """A report outlives its assays' deletion, but is hidden from anyone blind to one of them."""
    blinded = exists().where(
        FrozenSource.report_id == FrozenReport.id,
        FrozenSource.assay_id == Assay.id,
        Assay.key_holder_id != user.id,
    )
    return select(FrozenReport).where(~blinded)


def reports(db: Session, user: User, source_path: str | None = None) -> Sequence[FrozenReport]:
    """Newest first."""
    query = _open_to(user).order_by(FrozenReport.id.desc())
    return db.scalars(query.filter_by(source_path=source_path) if source_path else query).all()


def load(db: Session, user: User, report_id: int) -> FrozenReport:
    report = db.scalar(_open_to(user).where(FrozenReport.id == report_id))
    if report is None:
        raise NotFoundError(f"There is no report number {report_id} that you can see")
    return report


def file_of(db: Session, report: FrozenReport, name: str) -> bytes:
    names = db.scalars(select(FrozenFile.name).filter_by(report_id=report.id)).all()
    if name not in names:
        raise NotFoundError(f"That report has these files: {', '.join(sorted(names))}")
    return db.get_one(FrozenFile, (report.id, name)).data

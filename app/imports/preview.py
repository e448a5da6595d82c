"""What confirming an import would do, and the ways in which its table can be read."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app import names
from app.assays.models import DAY_ZERO_WORDS, Assay, DayZero
from app.errors import InputError
from app.imports import service as imports
from app.imports.reading import ColumnUse, Layout, Reading, Remark, choice
from app.observations import standing
from app.reports import curves
from app.survival.ledger import ConditionCounts, Method, PlateCounts
from app.survival.summary import Summary, observe

MOST_CURVE_POINTS = 400


class ChoiceOut(BaseModel):
    label: str
    reading: Reading = Field(description="Put this as the import's reading to make the choice.")


class RemarkOut(BaseModel):
    text: str
    is_warning: bool
    choices: list[ChoiceOut]
    takes: str | None = Field(description="The field of the reading for a typed answer.")


class ConditionPreview(BaseModel):
    assay: str
    name: str
    is_new: bool
    is_control: bool  # as the table marks it
    plates: int
    new_plates: list[str]
    counts: int
    replaced: int  # typed counts of the same plate and day that the table differs from
    summary: Summary  # as it will stand, with the counts already stored
    curve: curves.Line
    warnings: list[str]


class Preview(BaseModel):
    reading: Reading
    sheets: list[str]
    sheet: str | None
    header_line: int | None
    layout: Layout | None
    columns: list[ColumnUse]
    question: RemarkOut | None = Field(description="Nothing can be imported until it is answered.")
    problem: str | None
    remarks: list[RemarkOut] = []
    table_assays: list[str] = []
    table_assay: str = ""
    start_date: date | None = None
    day_zero: DayZero | None = Field(None, description="What day 0 means, if the table says.")
    conditions: list[ConditionPreview] = []


def preview(
    db: Session,
    tried: imports.Attempt,
    reading: Reading,
    assay: Assay | None,
    table_assay: str | None,
    *,
    as_study: bool,
) -> Preview:
    findings, question = tried.findings, tried.question
    if assay and question and question.takes == "day_zero":
        own = choice(f"That of {assay.name}, {assay.start_date}", day_zero=assay.start_date)
        question = replace(question, choices=[own])
    shown = Preview(
        reading=reading,
        sheets=findings.sheets,
        sheet=findings.sheet,
        header_line=findings.header_line,
        layout=findings.layout,
        columns=findings.columns,
        question=_shown(question, reading) if question else None,
        problem=tried.problem,
    )
    if question or tried.problem:
        return shown
    shown.table_assays = imports.assays_in(findings)
    shown.table_assay = shown.table_assays[0] if table_assay is None else table_assay
    shown.start_date = findings.start_dates.get(shown.table_assay)
    shown.day_zero = imports.day_zero_of(findings, shown.table_assay)
    try:
        wanted = findings.conditions if as_study else imports.of_assay(findings, shown.table_assay)
        shown.conditions = _conditions(db, wanted, assay)
    except InputError as error:
        shown.problem = str(error)
    remarks = list(findings.remarks)
    if not any(condition.is_new for condition in shown.conditions):  # plates have their starts
        remarks = [remark for remark in remarks if remark.takes != "worms_per_plate"]
    if assay and shown.start_date not in (None, assay.start_date):
        text = f"The table's day 0 is {shown.start_date}, but the assay's is {assay.start_date}."
        remarks.append(Remark(text, is_warning=True))
    if assay and shown.day_zero and shown.day_zero != assay.day_zero:
        theirs, ours = DAY_ZERO_WORDS[shown.day_zero], DAY_ZERO_WORDS[assay.day_zero]
        text = f"The table counts days from {theirs}, but the assay from {ours}."
        remarks.append(Remark(text, is_warning=True))
    shown.remarks = [_shown(remark, reading) for remark in remarks]
    return shown


def _shown(remark: Remark, reading: Reading) -> RemarkOut:
    choices = [ChoiceOut(label=c.label, reading=reading.changed(c.changes)) for c in remark.choices]
    return RemarkOut(
        text=remark.text, is_warning=remark.is_warning, choices=choices, takes=remark.takes
    )


def _conditions(
    db: Session, conditions: Sequence[ConditionCounts], assay: Assay | None
) -> list[ConditionPreview]:
    existing = imports.conditions_by_name(assay) if assay else {}
    stored = standing.counts(db, assay.plates) if assay else {}
    previews = []
    for incoming in imports.fitted(conditions, existing):
        condition = existing.get(names.key(incoming.name))
        plates = condition.included_plates if condition else []
        before = {names.key(plate.label): stored[plate.id] for plate in plates}
        previews.append(_condition(incoming, before, is_new=condition is None))
    return previews


def _condition(
    incoming: ConditionCounts, before: dict[str, PlateCounts], *, is_new: bool
) -> ConditionPreview:
    ledgers = {label: plate.ledger() for label, plate in before.items()}
    new_plates, warnings, replaced = [], [], 0
    for plate in incoming.plates:
        label = names.key(plate.label)
        old = before.get(label)
        merged = plate
        if old is None:
            new_plates.append(plate.label)
        else:
            days = {count.day: count for count in plate.counts}
            kept = [one for one in old.counts if one.method is Method.PHOTO or one.day not in days]
            typed = (one for one in old.counts if one.method is Method.HAND)
            replaced += sum(count != days.get(count.day, count) for count in typed)
            merged = replace(old, counts=[*kept, *plate.counts])
            first = plate.counts[0]
            if not kept and plate.start < old.start and first.day and first.dead is None:
                warnings.append(
                    f"Plate {old.label} started with {old.start} worms but the table accounts for "
                    f"{plate.start}: the rest will count as dead by day {first.day:g}."
                )
        ledgers[label] = merged.ledger()
        warnings += [
            f"Plate {plate.label}, day {doubt.day:g}: {doubt.reason}."
            + (" It will wait for confirmation." if doubt.confirmable else "")
            for doubt in ledgers[label].doubts
        ]
    observed = observe(list(ledgers.values()))
    return ConditionPreview(
        assay=incoming.assay,
        name=incoming.name,
        is_new=is_new,
        is_control=incoming.is_control,
        plates=len(incoming.plates),
        new_plates=new_plates,
        counts=sum(len(plate.counts) for plate in incoming.plates),
        replaced=replaced,
        summary=observed.summary,
        curve=_thinned(curves.steps(observed.table)),
        warnings=warnings,
    )


def _thinned(line: curves.Line) -> curves.Line:
    """A scanner dates every death apart, which is more steps than a screen can show."""
    step = len(line.days) // MOST_CURVE_POINTS + 1
    return curves.Line(*([*run[:-1:step], run[-1]] for run in (line.days, line.percent)))

"""Grouping repeats of an experiment as the trials of one study."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app import names
from app.assays.models import Assay, Study
from app.assays.permissions import NOT_DELETED
from app.audit import service as audit


def assign(db: Session, assay: Assay, name: str) -> Study | None:
    """Join the study of that name, making it if need be. An empty name leaves the study."""
    study = _find_or_create(db, name) if name else None
    study_id = study.id if study else None
    if study_id != assay.study_id:
        assay.study_id = study_id
        change = f'made it a trial of "{study.name}"' if study else "took it out of its study"
        audit.record(db, change, assay)
    return study


def _find_or_create(db: Session, name: str) -> Study:
    study = db.scalar(select(Study).filter_by(name_key=names.key(name)))
    if study is None:
        study = Study(name=name, name_key=names.key(name))
        db.add(study)
        db.flush()
    return study


def of(db: Session, assay: Assay) -> Study | None:
    return db.get(Study, assay.study_id) if assay.study_id else None


def with_trials(db: Session) -> list[tuple[int, str, int]]:
    """Each study's id, name and number of trials, the most recently added to first."""
    rows = db.execute(
        select(Study.id, Study.name, func.count())
        .join(Assay)
        .where(NOT_DELETED)
        .group_by(Study.id)
        .order_by(func.max(Assay.id).desc())
    )
    return [(study_id, name, trials) for study_id, name, trials in rows]

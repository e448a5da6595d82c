"""An assay's data, tables and figure as files."""

from io import BytesIO

from sqlalchemy.orm import Session

from app.dose_response import export, plots, tables
from app.dose_response.analysis import Analysis
from app.dose_response.drawing import draw_apart
from app.errors import InputError
from app.exports.formats import write_csv
from app.statistics.workbook import workbook
from app.zebrafish import results
from app.zebrafish.models import FishAssay


def data(db: Session, assay: FishAssay) -> bytes:
    write_csv(export.rows(results.experiment(db, assay), assay.hours[-1]), file := BytesIO())
    return file.getvalue()


def excel_tables(analysis: Analysis) -> bytes:
    return workbook(tables.details(analysis.result))


def figure(analysis: Analysis, suffix: str) -> bytes:
    if not (panels := plots.panels(analysis)):
        raise InputError("There are no scores to draw yet")
    return draw_apart(panels, plots.figure_title(analysis), suffix)

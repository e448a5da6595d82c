"""What the pages show that takes working out."""

import html
import math
from collections import defaultdict
from dataclasses import asdict, dataclass

from sqlalchemy.orm import Session

from app.db import Json
from app.dose_response import plots, tables
from app.dose_response.analysis import Analysis, analyse
from app.dose_response.methods import methods
from app.dose_response.plots import Panel, Series
from app.dose_response.records import Tally
from app.errors import InputError
from app.learning import batches, images
from app.reports.charts import CURVE_PX
from app.reports.curves import COLOURS
from app.zebrafish import calls, imports, photos, results, scores
from app.zebrafish.imports import Attempt
from app.zebrafish.models import FishAssay, Well

WELLS_ON_A_PAGE = 384
PHOTOS_ON_A_PAGE = 120
MOST_PREVIEWED = 30


def dashboard(analysis: Analysis) -> Json:
    result = analysis.result
    measures = [("LC50", result.lc50, result.unit)]
    if tables.has_malformation(result):
        measures += [("EC50 among survivors", result.ec50, result.unit)]
        measures += [("Teratogenic index", result.teratogenic_index, "")]
    return {
        "result": result,
        "is_scored": any(row.dead.of for row in result.doses),
        "is_begun": result.hours in analysis.experiment.scored_hours,
        "headlines": [
            (name, tables.value(one, unit), one.reason or f"95% interval: {tables.interval(one)}")
            for name, one, unit in measures
        ],
        "charts": [
            (panel, _chart(panel, ink))
            for panel, ink in zip(plots.panels(analysis), COLOURS, strict=False)
        ],
        "tables": tables.details(result),
        "methods": methods(analysis),
    }


def _chart(panel: Panel, ink: str) -> Json:
    curve, (red, green, blue) = panel.curve, bytes.fromhex(ink[1:])
    band: Json = {
        "x": curve.x + curve.x[::-1],
        "y": curve.upper + curve.lower[::-1],
        "mode": "none",
    }
    band |= {"fill": "toself", "fillcolor": f"rgba({red},{green},{blue},0.17)"}
    line = {"x": curve.x, "y": curve.y, "mode": "lines", "line": {"color": ink}}
    traces: list[Json] = [
        band | {"name": "95% band", "hoverinfo": "skip"},
        line | {"name": "Fit", "hovertemplate": "%{x:.4g}: %{y:.1f}%"},
        _points(panel.points, "Observed", ink, "circle", "%{x:.4g}: "),
        _points(panel.controls, "Controls", ink, "circle-open", ""),
    ]
    if half := panel.half.estimate:
        drop = {"x": [half, half], "y": [-3, panel.half_y], "mode": "lines", "hoverinfo": "skip"}
        traces.append(drop | {"name": "Half", "line": {"color": ink, "dash": "dot", "width": 1}})
    x_axis = {
        "title": {"text": html.escape(panel.x_title, quote=False)},
        "type": "log",
        "tickvals": list(panel.ticks),
        "ticktext": list(panel.ticks.values()),
        "range": [
            math.log10(min(*panel.ticks, *panel.points.x)) - 0.1,
            math.log10(max(panel.ticks)) + 0.1,
        ],
    }
    y_axis = {"title": {"text": panel.y_title}, "range": [-3, 103]}
    layout = {"xaxis": x_axis, "yaxis": y_axis, "height": CURVE_PX, "showlegend": False}
    return {"data": [trace for trace in traces if trace["x"]], "layout": layout}


def _points(points: Series, name: str, ink: str, symbol: str, label: str) -> Json:
    bars = {
        "array": [upper - y for y, upper in zip(points.y, points.upper, strict=True)],
        "arrayminus": [y - lower for y, lower in zip(points.y, points.lower, strict=True)],
    }
    return {
        "x": points.x,
        "y": points.y,
        "name": name,
        "mode": "markers",
        "marker": {"color": ink, "size": 8, "symbol": symbol},
        "error_y": bars | {"color": "#8b9b9e", "thickness": 1, "width": 0},
        "hovertemplate": label + "%{y:.1f}%",
    }


@dataclass(frozen=True)
class Cell:
    well: Well
    replaces: int
    typed: Tally | None
    otherwise: Tally | None  # from its photos, or because all died earlier

    @property
    def state(self) -> Json:
        shown = {"typed": self.typed, "otherwise": self.otherwise}
        tallies = {name: tally and asdict(tally) for name, tally in shown.items()}
        return {"well_id": self.well.id, "replaces": self.replaces, **tallies}


def scoring(db: Session, assay: FishAssay, hours: float | None, page: int) -> Json:
    """By default, the first time that is not all scored."""
    records, stands = results.experiment(db, assay).wells, scores.standing(db, assay)
    if hours is None:
        kept = [one for one in records if not one.excluded]
        begun = [when for when in assay.hours if any(when in one.tallies for one in kept)]
        later = [when for when in assay.hours if when >= max(begun, default=0)]
        hours = next((when for when in later if any(one.unscored(when) for one in kept)), later[-1])
    scores.check_time(assay, hours)
    shown = slice((page - 1) * WELLS_ON_A_PAGE, page * WELLS_ON_A_PAGE)
    rows: list[Cell] = []
    plates: dict[str, list[Cell]] = defaultdict(list)
    for well, record in zip(assay.wells[shown], records[shown], strict=True):
        score = stands.get((well.id, hours))
        typed = score.tally if score else None
        cell = Cell(well, score.id if score else 0, typed, None if typed else record.at(hours))
        (plates[well.plate] if well.embryos == 1 else rows).append(cell)
    return {
        "hours": hours,
        "rows": rows,
        "plates": {plate: (cells, _columns(cells)) for plate, cells in plates.items()},
        "has_more": len(assay.wells) > shown.stop,
    }


def _columns(cells: list[Cell]) -> int:
    """As many as the plate's first row has, if its wells are in order."""
    first_row = [one for one in cells if one.well.position[:1].upper() == "A"]
    return len(first_row) if len(first_row) in (3, 4, 6, 8, 12) else 6 if len(cells) <= 24 else 12


def gallery(db: Session, assay: FishAssay, page: int) -> Json:
    filings, called = photos.filings(db, assay), photos.standing_calls(db, assay)
    model, wells = photos.model(db, assay), {well.id: well for well in assay.wells}
    named = {one.id: one for one in images.of_set(db, assay.batch_id)} if assay.batch_id else {}
    words = calls.learned_by(model)
    tiles = [
        {
            "image": named[one.image_id],
            "filing": one,
            "well": wells.get(one.well_id or 0),
            "call": calls.in_words(call),
            "reviewed": call.reviewed,
            "doubt": call.doubt,
            "counts": one.well_id and calls.counts_as(call, one.hours, words, assay.defects),
        }
        for one in filings
        if (call := called.get(one.image_id)) and one.image_id in named
    ]
    tiles.sort(key=lambda tile: (bool(tile["counts"]), not tile["doubt"]))
    return {
        "tiles": tiles[(page - 1) * PHOTOS_ON_A_PAGE : page * PHOTOS_ON_A_PAGE],
        "has_more": len(tiles) > page * PHOTOS_ON_A_PAGE,
        "total": len(tiles),
        "uncounted": sum(not tile["counts"] for tile in tiles),
        "model": model,
        "models": photos.usable_models(db),
        "review_path": batches.review_path(assay.batch_id) if assay.batch_id else None,
        "groups": {assay.group_of(well): well.id for well in assay.wells},
    }


def preview(db: Session, tried: Attempt, assay: FishAssay | None, hours: float | None) -> Json:
    """What confirming would store, for the API and the page alike."""
    shown: Json = asdict(tried.seen) | {"problem": tried.problem, "needs_hours": tried.needs_hours}
    shown["compounds"] = len(tried.experiments)
    shown["results"] = [analyse(one).result for one in tried.experiments[:MOST_PREVIEWED]]
    if assay and not tried.problem:
        stands, hours = scores.standing(db, assay), assay.hours[-1] if hours is None else hours
        try:
            changed = scores.changes(assay, stands, imports.entries_for(assay, tried, hours))
        except InputError as error:
            return shown | {"problem": str(error)}
        shown |= {"scores": len(changed), "last_score_id": imports.last_score_id(stands)}
        shown["replaced"] = [
            f"{assay.title_of(well)} at {when:g} h: {scores.in_words(old.tally)} becomes "
            f"{scores.in_words(tally)}"
            for well, when, tally in changed
            if (old := stands.get((well.id, when))) and old.tally
        ]
    return shown

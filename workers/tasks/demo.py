"""Fills the simulated assay: each condition's first plate is photographed, the rest typed."""

from io import BytesIO

import numpy as np
from PIL import Image
from sqlalchemy.orm import Session

from app.assays import service as assays
from app.assays.demo import DAYS_RUN
from app.captures import service as captures
from app.captures import uploads
from app.captures.schemas import FilingIn, FilingsIn
from app.lab.service import Lab
from app.observations import service as observations
from app.survival.estimates import Floats
from app.survival.ledger import Count
from workers.counting.simulate import draw_plate_series

SEED = 1
VISIT_DAYS = range(2, DAYS_RUN + 1, 2)
WEIBULL_SCALES_DAYS = (19.5, 26.5)
WEIBULL_SHAPE = 5
CENSORED_SHARE = 0.08


def fill_demo(lab: Lab, db: Session, assay_id: int) -> None:
    random = np.random.default_rng(SEED)
    typed, photos = {}, []
    conditions = assays.load(db, assay_id).conditions
    for condition, scale_days in zip(conditions, WEIBULL_SCALES_DAYS, strict=False):
        for plate in condition.plates:
            death_days = scale_days * random.weibull(WEIBULL_SHAPE, plate.worms)
            if plate is not condition.plates[0]:
                typed[plate.id] = _counts(death_days, random)
                continue
            seed = int(random.integers(2**31))
            for day, grey in draw_plate_series(death_days.tolist(), VISIT_DAYS, seed):
                png = BytesIO()
                Image.fromarray(grey).save(png, "PNG", compress_level=1)
                name = f"simulated/{condition.name}/plate_{plate.label}_day_{day}.png"
                photos.append(
                    (plate.id, day, uploads.receive(lab.store, BytesIO(png.getvalue()), name))
                )

    assay = assays.load(db, assay_id, for_writing=True)
    counts = {plate: typed[plate.id] for plate in assay.plates if plate.id in typed}
    observations.record_many(db, counts, user_id=None)
    filings = [
        FilingIn(photo_id=uploads.stage(db, assay, photo, None)[0].id, plate_id=plate_id, day=day)
        for plate_id, day, photo in photos
    ]
    captures.file_photos(db, assay, FilingsIn(photos=filings))


def _counts(death_days: Floats, random: np.random.Generator) -> list[Count]:
    is_censored = random.random(len(death_days)) < CENSORED_SHARE
    end_days = np.where(is_censored, death_days * random.random(len(death_days)), death_days)
    visit = np.searchsorted(VISIT_DAYS, end_days)
    return [
        Count(
            day,
            dead=int(np.sum((visit == at) & ~is_censored)),
            censored=int(np.sum((visit == at) & is_censored)),
        )
        for at, day in enumerate(VISIT_DAYS)
    ]

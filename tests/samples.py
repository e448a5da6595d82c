"""Simulated counts and pictures for tests."""

import csv
from io import BytesIO, StringIO

import numpy as np
from PIL import Image

PLATES, WORMS = 4, 30


def weibull_counts(scale_days, seed):
    """Live counts by day, then plate, up to the last death."""
    death_days = scale_days * np.random.default_rng(seed).weibull(6, (PLATES, WORMS))
    return {
        day: {str(plate + 1): int((ages > day).sum()) for plate, ages in enumerate(death_days)}
        for day in range(int(death_days.max()) + 2)
    }


def until_alive(counts, worms):
    """The counts up to the first day with no more than this many worms alive."""
    last = next(day for day, plates in counts.items() if sum(plates.values()) <= worms)
    return {day: plates for day, plates in counts.items() if day <= last}


def as_table(conditions):
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(["condition", "plate", "day", "alive"])
    for name, days in conditions.items():
        for day, plates in days.items():
            writer.writerows([name, plate, day, alive] for plate, alive in plates.items())
    return text.getvalue().encode()


def encode(pixels, kind="PNG", **options):
    data = BytesIO()
    Image.fromarray(pixels).save(data, kind, **options)
    return data.getvalue()

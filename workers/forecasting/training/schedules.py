"""Simulated counting schedules."""

import numpy as np

from app.survival.estimates import Floats

WEEKS = {
    7: [[0, 1, 2, 3, 4, 5, 6]],
    6: [[0, 1, 2, 3, 4, 5]],
    5: [[0, 1, 2, 3, 4]],
    4: [[0, 1, 3, 4], [0, 2, 4, 5], [0, 2, 3, 4]],
    3: [[0, 2, 4]],
    2: [[0, 3], [0, 4]],
    1: [[0]],
}


def draw_schedule(
    gap_days: float, growth: float, median_days: float, end_day: float, random: np.random.Generator
) -> Floats:
    """Visit days that run past `end_day`, about `gap_days` apart near the median lifespan."""
    style = random.random()
    if gap_days < 0.7:
        step = 0.5 if gap_days > 0.35 else 0.25
        days = step * np.arange(1, end_day / step + 12)
    elif gap_days > 7 or (gap_days > 1.2 and style < 0.2 + 1.5 * np.log(max(growth, 1))):
        days = _irregular(gap_days, growth, median_days, end_day, random)
    elif style > 0.85:
        step = max(round(gap_days), 1)
        days = np.arange(random.integers(1, step + 1), end_day + 4 * step, step)
    else:
        patterns = WEEKS[int(np.clip(round(7 / gap_days), 1, 7))]
        days = np.arange(1, end_day + 15)
        days = days[np.isin((days + random.integers(7)) % 7, random.choice(patterns))]
    kept = random.random(len(days)) > random.choice([0, 0, 0.03, 0.1])
    if random.random() < 0.15:
        holiday = random.uniform(0, end_day)
        kept &= (days < holiday) | (days > holiday + random.uniform(2, 3 + 0.15 * median_days))
    if random.random() < 0.6:
        kept &= days > random.uniform(0, 0.6) * median_days
    kept[-1] = True
    return np.asarray(days[kept], dtype=float)


def _irregular(
    gap_days: float, growth: float, median_days: float, end_day: float, random: np.random.Generator
) -> Floats:
    days = [0.0]
    unevenness, power = random.uniform(0.05, 0.4), np.clip(np.log(growth) / 0.35, -0.5, 2)
    while days[-1] <= end_day:
        gap = gap_days * min(max(days[-1] / median_days / 0.85, 0.7), 2) ** power
        days.append(days[-1] + max(round(gap * random.lognormal(0, unevenness)), 1))
    return np.array(days[1:])

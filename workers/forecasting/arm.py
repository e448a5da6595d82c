"""One condition of an assay, with everything that can be worked out from it alone."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from app.forecasts.result import Cohort
from app.survival.estimates import Floats
from app.survival.ledger import Method, PlateLedger
from app.survival.steep_falls import steep_falls
from app.wording import list_some, plural
from workers.forecasting.count_features import digest, encode_counts
from workers.forecasting.futures import FUTURES, Futures, draw_futures
from workers.forecasting.model import Model
from workers.forecasting.outlook import Outlook
from workers.forecasting.position_features import Stillness, encode_positions, measure_plate
from workers.forecasting.tally import Tally, tally_so_far

FORECAST_AGES = 0.1, 400  # days; far outside anything simulated, a curve would be a guess


class Arm:
    def __init__(self, cohort: Cohort, model: Model) -> None:
        self.cohort = cohort
        self.model = model
        self.is_control = cohort.is_control
        self.plates = [_until(plate, cohort.as_of) for plate in cohort.plates if plate.start]
        self.counted = [plate for plate in self.plates if plate.visits]
        self.last_day = max((plate.last_day for plate in self.plates), default=0)
        self.as_of = self.last_day if cohort.as_of is None else cohort.as_of
        self.alive = sum(plate.alive for plate in self.plates)
        self._earlier: dict[float, Arm] = {}

    @cached_property
    def tally(self) -> Tally:
        return tally_so_far(self.counted)

    @cached_property
    def stillness(self) -> list[Stillness]:
        found = (
            measure_plate(row, self.cohort.positions.get(plate.label, {}), self.tally.age_days)
            for row, plate in enumerate(self.counted)
        )
        return [plate for plate in found if plate]

    @cached_property
    def has_futures(self) -> bool:
        """True before the first death too: too vague to show, but enough to hold another arm."""
        youngest, oldest = FORECAST_AGES
        if not self.counted or not self.tally.left_alive:
            return False
        return youngest <= self.tally.age_days <= oldest

    @cached_property
    def why_no_forecast(self) -> str | None:
        if not self.cohort.plates:
            return "No plate had been counted by this day."
        if not self.plates:
            return "There are no worms to count."
        if not self.alive:
            return "No worm is left to count."
        if not self.counted:
            return "No plate has been counted yet."
        if not self.tally.left_alive:
            return "No worm is left on the plates that are still being counted."
        if not self.tally.deaths:
            return "A forecast can be made once a full visit has found the first death."
        if not self.has_futures:
            return (
                f"Day {self.last_day:g} is far outside the lifespans of 3 to 100 days that the "
                "model knows, so there is no forecast."
            )
        return None

    @cached_property
    def futures(self) -> Futures:
        return self._draw_futures()

    def futures_to_compare(self) -> Futures:
        """A control's are kept, as every arm needs them. Those of its hundreds of arms are not."""
        return self.futures if self.is_control or "futures" in vars(self) else self._draw_futures()

    def release(self) -> None:
        """Let go of the futures, which take megabytes. They are drawn alike if needed again."""
        for name in ("futures", "outlook"):
            vars(self).pop(name, None)
        self._earlier.clear()

    def _draw_futures(self) -> Futures:
        if not self.has_futures:
            shape, tally = (FUTURES, 1), self.tally
            alive, survival = np.full(shape, tally.left_alive), np.full(shape, tally.survival[-1])
            return Futures(tally.days[-1:], alive, np.zeros(shape), survival)
        counts: Floats = encode_counts(digest(self.tally)[None])[0]
        positions = encode_positions(self.stillness, self.tally)
        return draw_futures(self.tally, self.model.paces(counts, positions))

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.tally, self.futures)

    @cached_property
    def under_review(self) -> str | None:
        """What a person must settle before these counts can be relied on."""
        doubted = [plate for plate in self.plates if plate.doubts]
        if doubted:
            return f"correct or confirm the doubtful count on {name_plates(doubted)}"
        if not self.cohort.halted and (falls := steep_falls(self.plates)):
            fallen = [plate for plate in self.plates if plate.label in falls]
            return f"correct or confirm the steep fall in the live count of {name_plates(fallen)}"
        if self.cohort.awaiting_review:
            return f"review {plural(self.cohort.awaiting_review, 'held photo')}"
        return None

    @cached_property
    def half_entered(self) -> str | None:
        """What a person must do to finish the newest visit."""
        behind = [
            plate
            for plate in self.plates
            if plate.alive and (plate.last_day < self.last_day or not plate.visits)
        ]
        if not behind or not self.counted or self.cohort.halted:
            return None
        return (
            f"enter day {self.last_day:g} for {name_plates(behind)} (a halt needs all plates "
            "counted on one day, so censor the worms of any that you no longer follow)"
        )

    def on_day(self, day: float) -> "Arm":
        """As it stood then. Kept, since every arm of an assay asks the same of its control."""
        if day >= self.last_day:
            return self
        if day not in self._earlier:
            arm = self._earlier[day] = Arm(replace(self.cohort, as_of=day, missing={}), self.model)
            if len(arm.counted) == len(self.counted):
                arm.stillness = self.stillness
        return self._earlier[day]

    def if_deaths_prove_alive(self) -> "Arm | None":
        """None where the newest photos show no death."""
        return self._with_newest_deaths(
            [
                -plate.visits[-1].dead if plate.visits[-1].method is Method.PHOTO else 0
                for plate in self.counted
            ]
        )

    def if_missing_prove_dead(self) -> "Arm | None":
        """None where no worm is missing."""
        missing = self.cohort.missing
        return self._with_newest_deaths(
            [min(missing.get(plate.label, plate.missing), plate.alive) for plate in self.counted]
        )

    def _with_newest_deaths(self, changes: list[int]) -> "Arm | None":
        plates = []
        for plate, more in zip(self.counted, changes, strict=True):
            *visits, last = plate.visits
            if last.day == self.last_day:
                last = replace(last, dead=last.dead + more, alive=last.alive - more)
            plates.append(replace(plate, visits=[*visits, last]))
        if plates == self.counted:
            return None
        arm = Arm(replace(self.cohort, plates=plates), self.model)
        arm.stillness = self.stillness
        return arm


def name_plates(plates: list[PlateLedger]) -> str:
    return f"plate{'s' * (len(plates) > 1)} {list_some([plate.label for plate in plates])}"


def _until(plate: PlateLedger, day: float | None) -> PlateLedger:
    if day is None:
        return plate
    return replace(
        plate,
        visits=[visit for visit in plate.visits if visit.day <= day],
        doubts=[doubt for doubt in plate.doubts if doubt.day <= day],
    )

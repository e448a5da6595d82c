"""The costly work between two photos, remembered from one count of a plate to the next."""

import json
import zlib
from collections.abc import MutableMapping

import numpy as np

from workers.counting import posture
from workers.counting.contrast import Points
from workers.counting.posture import Match
from workers.counting.registration import register
from workers.counting.sighting import Sighting

PREFIX = "pairs1:"  # change it whenever `register` or `compare` would answer differently


class Comparisons:
    """Keeps one entry of `cache` for each photo: all that was looked for in it."""

    def __init__(self, cache: MutableMapping[str, bytes]) -> None:
        self.cache = cache
        self.answers: dict[str, dict[str, list[float]]] = {}
        self.changed: set[str] = set()

    def layers(self, source: Sighting, target: Sighting) -> list[Points]:
        answers = self._about(target)
        if source.key not in answers:
            answers[source.key] = np.ravel(register(source, target)).tolist()
            self.changed.add(target.key)
        return list(np.reshape(answers[source.key], (-1, 3, 3)))

    def match(
        self,
        source: Sighting,
        midline: Points,
        target: Sighting,
        move: Points,
        turns: tuple[int, ...] = posture.SLIGHT_TURNS,
    ) -> Match:
        answers = self._about(target)
        question = f"{source.key}{zlib.crc32(midline.tobytes() + move.tobytes()):x}/{len(turns)}"
        if question not in answers:
            match = posture.compare(source, midline, target, move, turns)
            found = [match.likeness, *match.move[:2].ravel()] if match.likeness else []
            answers[question] = [round(float(value), 5) for value in found]
            self.changed.add(target.key)
        if not (answer := answers[question]):
            return Match(0, move)
        return Match(answer[0], np.array([answer[1:4], answer[4:], (0, 0, 1)]))

    def store(self, photos: set[str]) -> None:
        """Write what is new, and forget photos that the plate no longer has."""
        for key in [key for key in self.cache if key.removeprefix(PREFIX) not in photos]:
            del self.cache[key]
        for key in self.changed:
            self.cache[PREFIX + key] = zlib.compress(json.dumps(self.answers[key]).encode())

    def _about(self, target: Sighting) -> dict[str, list[float]]:
        if target.key not in self.answers:
            stored = self.cache.get(PREFIX + target.key)
            self.answers[target.key] = json.loads(zlib.decompress(stored)) if stored else {}
        return self.answers[target.key]

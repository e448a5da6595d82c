"""The costly work between two photos, remembered from one count of a plate to the next."""

import hashlib
import json
import zlib
from collections.abc import Callable, MutableMapping

import numpy as np
from numpy.typing import ArrayLike

from workers.counting import posture
from workers.counting.contrast import Points
from workers.counting.posture import Match
from workers.counting.registration import register
from workers.counting.sighting import Sighting

PREFIX = "pairs2:"  # change it whenever `registration` or `posture` would answer differently


class Comparisons:
    """Keeps one entry of `cache` for each photo: all that was looked for in it."""

    def __init__(self, cache: MutableMapping[str, bytes]) -> None:
        self.cache = cache
        self.answers: dict[str, dict[str, list[float]]] = {}
        self.changed: set[str] = set()

    def layers(self, source: Sighting, target: Sighting) -> list[Points]:
        answer = self._recall(target, source.key, lambda: register(source, target))
        return list(answer.reshape(-1, 3, 3))

    def match(
        self,
        source: Sighting,
        midline: Points,
        target: Sighting,
        move: Points,
        turns: tuple[int, ...] = posture.SLIGHT_TURNS,
    ) -> Match:
        def work() -> list[float]:
            match = posture.compare(source, midline, target, move, turns)
            return [match.likeness, *match.move.ravel()] if match.likeness else []

        answer = self._recall(target, f"{_name(source, midline, move)}/{len(turns)}", work)
        return Match(float(answer[0]), answer[1:].reshape(3, 3)) if len(answer) else Match(0, move)

    def remains(self, source: Sighting, midline: Points, target: Sighting, move: Points) -> Points:
        question = f"{_name(source, midline, move)}/remains"
        answer = self._recall(
            target, question, lambda: posture.remains(source, midline, target, move)
        )
        return answer.reshape(-1, 2)

    def store(self, photos: set[str]) -> None:
        """Write what is new, and forget photos that the plate no longer has."""
        for key in [key for key in self.cache if key.removeprefix(PREFIX) not in photos]:
            del self.cache[key]
        for key in self.changed:
            self.cache[PREFIX + key] = zlib.compress(json.dumps(self.answers[key]).encode())

    def _recall(self, target: Sighting, question: str, work: Callable[[], ArrayLike]) -> Points:
        if target.key not in self.answers:
            stored = self.cache.get(PREFIX + target.key)
            self.answers[target.key] = json.loads(zlib.decompress(stored)) if stored else {}
        answers = self.answers[target.key]
        if question not in answers:
            answers[question] = np.ravel(work()).astype(float).round(6).tolist()
            self.changed.add(target.key)
        return np.array(answers[question])


def _name(source: Sighting, midline: Points, move: Points) -> str:
    return (
        source.key + hashlib.blake2b(midline.tobytes() + move.tobytes(), digest_size=8).hexdigest()
    )

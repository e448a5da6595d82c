"""Call the 28 published crops alive or dead, from the day itself and the days either side.

    python benchmarks/count_live_dead.py DATA

The crops are too small to register or to give a scale, so they are taken as lined up, at the
rig's worm length. The rest is the counter's own finding and tracking. As in the counter, a worm
is dead if it lies as it did the day before and does not plainly move the day after. A worm that
the detector overlooks is scored as a wrong call.
"""

import sys
from pathlib import Path

import numpy as np

from app.images.frames import read_frames
from workers.counting.comparisons import Comparisons
from workers.counting.sighting import look
from workers.counting.tracking import UNMOVED, Tracker, Visit

WORM_LENGTH_PX = 44
MIDDLE = np.array([40.0, 40.0])


def call(today: Path) -> str:
    days = [today.with_name(today.name.replace("_1.jpg", f"_{day}.jpg")) for day in range(3)]
    frames = [[look(read_frames(path)[0], WORM_LENGTH_PX)] for path in days]
    visits = [Visit(frames[0]), Visit(frames[1], 0, [UNMOVED]), Visit(frames[2], 1, [UNMOVED])]
    tracker = Tracker(visits, Comparisons({}))
    for at in range(3):
        tracker.add_visit(at)
    things = tracker.nearest(1, MIDDLE, worm_lengths=0.6)
    if not things:
        return "not found"
    end = max(things, key=lambda thing: thing.places[1].belief).end
    return "dead" if end == 1 else "alive"


def main() -> None:
    crops = sorted(Path(sys.argv[1], "live_dead_crops").glob("*/*_1.jpg"))
    calls = {path: call(path) for path in crops}
    wrong = {path: said for path, said in calls.items() if said != path.parent.name}
    for path, said in wrong.items():
        print(f"{path.parent.name}/{path.name}: {said}")
    print(f"{len(calls) - len(wrong)} of {len(calls)} right")


if __name__ == "__main__":
    main()

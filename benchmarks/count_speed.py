"""Time a photo from file to live/dead calls, beside the published method's detector.

    python benchmarks/count_speed.py DATA [--peer-python PYTHON]

PYTHON belongs to an environment with torchvision. Run it on an otherwise idle machine.
"""

import argparse
import resource
import subprocess
import time
from pathlib import Path
from statistics import median

import cv2

from app.captures.naming import day_in
from app.images.frames import read_frames
from workers.counting.plate import Capture, count_plate
from workers.counting.sighting import Sighting, look
from workers.counting.simulate import draw_plate_series

PEER = """
import os
os.environ.pop("OMP_WAIT_POLICY", None)  # torch's default, as its users would run it
import statistics, sys, time, torch
from torchvision.io import ImageReadMode, decode_image
from torchvision.models.detection import fasterrcnn_resnet50_fpn
model = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, num_classes=2).eval()
photo = decode_image(sys.argv[1], ImageReadMode.RGB) / 255
seconds = []
with torch.inference_mode():
    for _ in range(4):
        start = time.perf_counter()
        model([photo])
        seconds.append(time.perf_counter() - start)
print(statistics.median(seconds[1:]))
"""


def real_plate(photos: list[Path]) -> None:
    """Each photo arrives alone, and is counted with the plate's earlier days."""
    look(read_frames(photos[0])[0])
    captures, cache, stages = [], {}, []
    for path in photos:
        clock = [time.perf_counter()]
        grey = read_frames(path)[0]
        clock.append(time.perf_counter())
        captures.append(Capture(day_in(path.name), [look(grey)]))
        clock.append(time.perf_counter())
        count_plate(captures, cache)
        stages.append([clock[1] - clock[0], clock[2] - clock[1], time.perf_counter() - clock[2]])
    decode, find, call = (median(stage) for stage in zip(*stages, strict=True))
    print(
        f"1944 × 1944, file to calls: median {median(map(sum, stages)):.3f} s "
        f"(decode {decode:.3f}, find {find:.3f}, call {call:.3f})"
    )


def long_assay() -> None:
    """Includes reading every earlier day back from its stored bytes, as the worker does."""
    stored, cache, seconds = {}, {}, []
    for day, grey in draw_plate_series(range(45, 65), range(1, 61), seed=0):
        start = time.perf_counter()
        stored[day] = look(grey).to_bytes()
        count_plate([Capture(d, [Sighting.from_bytes(b)]) for d, b in stored.items()], cache)
        seconds.append(time.perf_counter() - start)
    early, late = median(seconds[1:6]), median(seconds[-5:])
    print(f"A new simulated photo: {early:.3f} s on days 2-6, {late:.3f} s on days 56-60")


def largest_photo(path: Path) -> None:
    look(cv2.resize(read_frames(path)[0], (6928, 6928)))
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Peak memory, with a 48-megapixel photo: {peak_gb:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python")
    options = parser.parse_args()
    photos = sorted((options.data / "plate_series" / "photos").glob("*.png"))
    real_plate(photos)
    long_assay()
    largest_photo(photos[0])
    if options.peer_python:
        seconds = float(subprocess.check_output([options.peer_python, "-c", PEER, photos[0]]))
        print(f"Faster R-CNN ResNet-50 at 800 px, untrained, detection alone: {seconds:.3f} s")


if __name__ == "__main__":
    main()

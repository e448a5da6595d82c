import cv2
import pytest
import torch

from workers.counting.plate import Capture
from workers.counting.sighting import look
from workers.counting.simulate import draw_plate_series

DEATH_DAYS = [3, 4, 4, 5, 6, 6, 6.5, 7]


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Threads that wait on each other crawl on a busy machine."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


@pytest.fixture(scope="session")
def photos():
    return dict(draw_plate_series(DEATH_DAYS, range(1, 9), seed=3))


@pytest.fixture(scope="session")
def captures(photos):
    return [Capture(day, [look(grey)]) for day, grey in photos.items()]

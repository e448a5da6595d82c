"""The training loop, shared by the shipped detector and a lab's tuning."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.distance import cdist
from torch import Tensor
from torch.nn import functional

from workers.counting import network
from workers.counting.contrast import WORM_PX, Points, lengths
from workers.counting.learning.photos import RIGS, read_rig
from workers.counting.learning.scenes import SIDE_PX, Scene, draw_scene
from workers.counting.network import MIDLINE_POINTS, STRIDE_PX, Detector

CROP_PX = 112
CROPS_PER_STEP = 20
POOL_SCENES = 1200  # drawing costs as much as learning, so each scene is cropped many times
REAL_SHARE = 0.2
CHECKPOINT_STEPS = 1000
_CELLS = np.arange(CROP_PX // STRIDE_PX) * STRIDE_PX + (STRIDE_PX - 1) / 2
CELL_CENTRES = np.stack(np.meshgrid(_CELLS, _CELLS), -1).reshape(-1, 2)


def train(data: Path, out: Path, seed: int, steps: int) -> Iterator[float]:
    """Train from nothing, yielding each step's loss. `out` holds the latest checkpoint."""
    rigs = [read_rig(data, rig) for rig in RIGS]

    def next_scene(random: Generator) -> Scene:
        if random.random() > REAL_SHARE:
            return draw_scene(random)
        photos = rigs[random.choice(len(RIGS), p=[rig.share for rig in RIGS])]
        return photos[random.integers(len(photos))].scene(random)

    torch.manual_seed(seed)
    detector = Detector().train()
    for step, loss in enumerate(fit(detector, next_scene, seed, steps, rate=0.012), 1):
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            network.save(detector, out)
        yield loss


def fit(
    detector: Detector, next_scene: Callable[[Generator], Scene], seed: int, steps: int, rate: float
) -> Iterator[float]:
    random, device = np.random.default_rng(seed), network.device()
    detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [weight for weight in detector.parameters() if weight.dim() > 1][:-1]
    rest = [weight for weight in detector.parameters() if all(weight is not k for k in kernels)]
    adam = torch.optim.AdamW(rest, weight_decay=0)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    pool = [next_scene(random) for _ in range(min(steps, 40))]
    for step in range(steps):
        pool = [*pool[-POOL_SCENES:], next_scene(random)]
        crops = [_crop(pool[i], random) for i in random.integers(len(pool), size=CROPS_PER_STEP)]
        pictures = torch.from_numpy(np.stack([crop.darkness for crop in crops]))[:, None]
        with torch.autocast("cpu", enabled=network.has_quick_bfloat16()):
            cells = detector(pictures.to(device))
        loss = _loss(cells.float().cpu().permute(0, 2, 3, 1).flatten(1, 2), crops)
        detector.zero_grad()
        loss.backward()
        pace = rate * min((step + 1) / 30, 1, 1.5 * (1 - step / steps))
        adam.param_groups[0]["lr"] = pace / 3
        adam.step()
        _muon_step(kernels, momenta, pace)
        yield loss.item()


@torch.no_grad()
def _muon_step(kernels: Sequence[Tensor], momenta: Sequence[Tensor], pace: float) -> None:
    """Muon needs far fewer steps than Adam. Torch's own takes no convolution kernels."""
    for kernel, momentum in zip(kernels, momenta, strict=True):
        assert kernel.grad is not None
        momentum.lerp_(kernel.grad, 0.07)
        update = kernel.grad.lerp(momentum, 0.93).flatten(1)
        update /= update.norm() + 1e-7
        update = update.bfloat16() if network.has_quick_bfloat16() else update
        for _ in range(5):  # Newton-Schulz steps towards the nearest orthogonal matrix
            gram = update @ update.T
            update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
        kernel.mul_(1 - 0.03 * pace).sub_(update.view(kernel.shape), alpha=pace)


def _crop(scene: Scene, random: Generator) -> Scene:
    left, top = corner = random.integers(SIDE_PX - CROP_PX + 1, size=2)
    window = np.s_[top : top + CROP_PX, left : left + CROP_PX]
    dark, known = scene.darkness[window], scene.known[window]
    midlines, marks = scene.midlines - corner, scene.marks - corner
    for mirror in range(random.integers(8)):  # alternate mirrors reach all eight symmetries
        if mirror % 2:
            dark, known, midlines, marks = dark.T, known.T, midlines[..., ::-1], marks[:, ::-1]
        else:
            dark, known = dark[::-1], known[::-1]
            midlines, marks = (at * (1, -1) + (0, CROP_PX - 1) for at in (midlines, marks))
    return Scene(dark * np.float32(random.uniform(0.85, 1.2)), midlines, known, marks)


def _loss(cells: Tensor, crops: Sequence[Scene]) -> Tensor:
    logits = cells[..., 0]
    heat = np.zeros(logits.shape, np.float32)
    weight = np.zeros(logits.shape, np.float32)
    owned, wanted = [], []
    for index, (crop, guess) in enumerate(zip(crops, logits.detach().numpy(), strict=True)):
        middles = np.concatenate(
            [crop.midlines[:, MIDLINE_POINTS // 2], _mid_bodies(crop.marks, guess)]
        )
        weight[index] = crop.known[2::STRIDE_PX, 2::STRIDE_PX].ravel()
        if not len(middles):
            continue
        away = cdist(CELL_CENTRES, middles, "sqeuclidean")
        owner = away.argmin(1)
        heat[index] = np.exp(-np.minimum(away.min(1) / (2 * network.PEAK_SPREAD_PX**2), 30))
        traced = np.flatnonzero((heat[index] > 0.15) & (owner < len(crop.midlines)))
        owned.append(traced + index * len(CELL_CENTRES))
        wanted.append(crop.midlines[owner[traced]] - CELL_CENTRES[traced, None])
    target = torch.from_numpy(heat)
    # Weigh up the cells that it gets wrong: nearly all are plain agar.
    weights = torch.from_numpy(weight) * (1 + 2 * (logits.detach().sigmoid() - target).abs())
    loss = functional.binary_cross_entropy_with_logits(logits, target, weights, reduction="sum")
    if owned:
        rows = torch.from_numpy(np.concatenate(owned))
        lines = cells.flatten(0, 1)[rows, 2:].view(-1, MIDLINE_POINTS, 2)
        truth = torch.from_numpy(np.concatenate(wanted) / network.MIDLINE_UNIT_PX).float()
        # Head and tail look alike at this size, so either order will do.
        errors = [(lines - way).abs().mean((1, 2)) for way in (truth, truth.flip(1))]
        size = torch.from_numpy(np.log(lengths(np.concatenate(wanted)) / WORM_PX)).float()
        error = 2 * torch.minimum(*errors) + 2 * (cells.flatten(0, 1)[rows, 1] - size).abs()
        loss = loss + (error * target.flatten()[rows]).sum()
    return loss / len(crops)


def _mid_bodies(marks: Points, logits: np.ndarray[tuple[int], np.dtype[np.float32]]) -> Points:
    """A mark is only near the mid-body, so move it to where the network would put that."""
    middles, free = [], np.minimum(logits, 0).astype(float)
    for mark in marks[(np.abs(marks - CROP_PX / 2) < CROP_PX / 2 + 4).all(1)]:
        away = ((CELL_CENTRES - mark) ** 2).sum(1)
        belief = free - away / (2 * (WORM_PX / 8) ** 2)
        around = ((CELL_CENTRES - CELL_CENTRES[belief.argmax()]) ** 2).sum(1) < 2.1 * STRIDE_PX**2
        middles.append(np.average(CELL_CENTRES[around], 0, np.exp(belief[around] - belief.max())))
        free[around] -= 4  # two worms do not share a peak
    return np.reshape(middles, (-1, 2))

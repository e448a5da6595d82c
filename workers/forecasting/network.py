"""The bimodal network: a branch for counts, a branch for positions, and a head that joins them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from workers.forecasting.count_features import COUNT_FEATURES
from workers.forecasting.pace import STRETCHES
from workers.forecasting.position_features import POSITION_FEATURES

WIDTH = 192
COMPONENTS = 4
RANK = 3


class Paces(NamedTuple):
    """A batch of `PaceMixture`s, as tensors."""

    log_weights: Tensor
    centres: Tensor
    factors: Tensor
    scatter: Tensor


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH)
        )

    def forward(self, state: Tensor) -> Tensor:
        change: Tensor = self.layers(state)
        return state + change


class Forecaster(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.counts = nn.Sequential(nn.Linear(COUNT_FEATURES, WIDTH), Block())
        self.positions = nn.Sequential(nn.Linear(POSITION_FEATURES, WIDTH), Block())
        last = nn.Linear(WIDTH, COMPONENTS * (1 + (2 + RANK) * STRETCHES))
        last.weight.data *= 0.2
        self.head = nn.Sequential(Block(), Block(), Block(), nn.LayerNorm(WIDTH), last)

    def forward(self, counts: Tensor, positions: Tensor) -> Paces:
        """A row of `positions` that ends in zero has none, and its branch adds nothing."""
        state = self.counts(counts)
        photographed = positions[:, -1].nonzero()[:, 0]
        state = state.index_add(0, photographed, self.positions(positions[photographed]))
        output = self.head(state).float().unflatten(1, (COMPONENTS, -1))
        curves = output[..., 1:].unflatten(2, (-1, STRETCHES))
        return Paces(
            output[..., 0].log_softmax(dim=1),
            curves[:, :, 0] - 1.5,
            0.5 * curves[:, :, 2:],
            0.02 + 0.5 * nn.functional.softplus(curves[:, :, 1]),
        )


def log_density(paces: Paces, measured: Tensor, noise: Tensor) -> Tensor:
    """Of paces measured with the given variance. An infinite variance marks a gap."""
    known = noise.isfinite()[:, None]
    variance = paces.scatter**2 + torch.where(known, noise[:, None], 1)
    scale = known * variance.rsqrt()
    miss = (measured[:, None] - paces.centres) * scale
    factors = list((paces.factors * scale[:, :, None]).unbind(dim=2))
    log_det = (known * variance.log()).sum(dim=-1)
    # Whitening one factor at a time is several times quicker on a CPU than batched Cholesky.
    while factors:
        factor = factors.pop()
        stretch = 1 + (factor * factor).sum(dim=-1, keepdim=True)
        pull = factor / (stretch + stretch.sqrt())
        miss, *factors = (
            vector - pull * (factor * vector).sum(dim=-1, keepdim=True)
            for vector in (miss, *factors)
        )
        log_det = log_det + stretch[..., 0].log()
    return (paces.log_weights - 0.5 * (log_det + (miss * miss).sum(dim=-1))).logsumexp(dim=1)

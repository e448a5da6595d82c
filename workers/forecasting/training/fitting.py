"""Fit the network to simulated examples."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch

from workers.forecasting.network import Forecaster, log_density
from workers.forecasting.position_features import POSITION_FEATURES, USES_COUNTS
from workers.forecasting.training.examples import Examples

BATCH = 512
BLIND_EVERY = 16  # one photographed example in so many hides its counts, for the ablation

Progress = Callable[[Iterable[int], str, int], Iterable[int]]


def fit_network(
    examples: Sequence[Examples], passes: int, seed: int, device: torch.device, progress: Progress
) -> Forecaster:
    torch.manual_seed(seed)
    network = Forecaster().to(device)
    ordered = sorted(examples, key=lambda part: -part.positions.shape[1])
    counts, paces, noise = (
        torch.from_numpy(np.concatenate([getattr(part, name) for part in ordered])).to(device)
        for name in ("counts", "paces", "noise")
    )
    # Photographed examples come first. The others all read the one row of zeros after them.
    photographed = [part.positions for part in ordered if part.positions.size]
    none = np.zeros((1, POSITION_FEATURES), np.float16)
    positions = torch.from_numpy(np.concatenate([*photographed, none])).to(device)
    uses_counts = torch.from_numpy(USES_COUNTS).to(device)

    steps = max(passes * len(counts) // BATCH, 20)
    optimiser = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 2e-3, steps, pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    for _ in progress(range(steps), "Training", steps):
        rows = torch.randint(len(counts), (BATCH,)).to(device)
        seen = positions[rows.clamp(max=len(positions) - 1)].float()
        blind = ((rows % BLIND_EVERY == 0) & (seen[:, -1] > 0))[:, None]
        guess = network(counts[rows].float() * ~blind, seen * ~(blind & uses_counts))
        loss = -log_density(guess, paces[rows].float(), noise[rows].float()).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2, foreach=True)
        optimiser.step()
        schedule.step()
    return network.eval()

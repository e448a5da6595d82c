"""The trained network with its calibration, and the file that holds both."""

import hashlib
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from app.errors import InputError
from app.survival.estimates import Floats
from workers.forecasting.network import Forecaster
from workers.forecasting.pace import PaceMixture
from workers.forecasting.position_features import POSITION_FEATURES

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights" / "forecaster.safetensors"


@dataclass(frozen=True)
class Calibration:
    """Set on real cohorts, so that what is promised 95 times in 100 happens that often."""

    band_tail: float = 0.025  # the share of futures left outside each edge of the band
    halt_chance: float = 0.95  # the odds of keeping its promise that a halt needs


@dataclass(frozen=True)
class Model:
    network: Forecaster
    calibration: Calibration
    version: str = "untitled"

    def paces(self, counts: Floats, positions: Floats | None = None) -> PaceMixture:
        """Takes one cohort's features, or a batch of them."""
        if positions is None:
            positions = np.zeros((*counts.shape[:-1], POSITION_FEATURES), np.float32)
        device = next(self.network.parameters()).device
        with torch.inference_mode():
            inputs = (torch.tensor(np.atleast_2d(x), device=device) for x in (counts, positions))
            outputs = [output.cpu().numpy().astype(float) for output in self.network(*inputs)]
        log_weights, centres, factors, scatter = (
            output if counts.ndim > 1 else output[0] for output in outputs
        )
        return PaceMixture(np.exp(log_weights), centres, factors, scatter)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def weights_version(path: Path = SHIPPED_WEIGHTS) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


@cache
def load_model(path: Path = SHIPPED_WEIGHTS) -> Model:
    """Called on first use and not on import, so that a worker asks for a GPU after its fork."""
    network = Forecaster()
    try:
        tensors = load(path.read_bytes())
        settings = {field.name: float(tensors.pop(field.name)) for field in fields(Calibration)}
        network.load_state_dict(tensors)
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise InputError(f"{path} does not hold weights of this forecaster") from error
    return Model(network.to(best_device()).eval(), Calibration(**settings), weights_version(path))


def save_model(model: Model, path: Path) -> None:
    tensors = {name: values.cpu().half() for name, values in model.network.state_dict().items()}
    for name, value in asdict(model.calibration).items():
        tensors[name] = torch.tensor(value, dtype=torch.float64)
    path.write_bytes(save(tensors))

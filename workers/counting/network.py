"""The detector: a small fully convolutional network that marks mid-bodies and traces midlines."""

import functools
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from workers.counting.contrast import Floats

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights" / "detector.safetensors"
STRIDE_PX = 4
MIDLINE_POINTS = 9
MIDLINE_UNIT_PX = 8
PEAK_SPREAD_PX = 2.6
COARSEST_PX = 16
STRIP_PX = 1024  # with its margins, bounds the memory that one pass takes
MARGIN_PX = 64


def _layer(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Detector(nn.Module):
    """For each 4 × 4 cell: the logit of a mid-body there, then that worm's length and midline.

    The length is the log of its ratio to `WORM_PX`. It has its own channel because an unsure
    midline, like a coiled worm's, comes out short.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_layer(4, 16), _layer(16, 32, 2), _layer(32, 32))
        self.to_middle = _layer(32, 64, 2)
        self.middle = nn.Sequential(_layer(64, 64), _layer(64, 64))
        self.coarse = nn.Sequential(_layer(64, 96, 2), _layer(96, 96), _layer(96, 64, size=1))
        self.from_coarse = _layer(64, 64)
        self.from_middle = nn.Conv2d(64, 4 * 32, 1)
        self.joined = nn.Sequential(_layer(32, 32), _layer(32, 64, size=1))
        self.head = nn.Conv2d(64, 2 + 2 * MIDLINE_POINTS, 1)
        nn.init.constant_(self.head.bias[:1], -5)  # type: ignore[index]

    def forward(self, darkness: Tensor) -> Tensor:
        squeezed = darkness * torch.rsqrt(9 + 2 * darkness.abs())
        folded = functional.pixel_unshuffle(squeezed, 2)
        fine = self.fine(folded.contiguous(memory_format=torch.channels_last))
        middle = self.to_middle(fine)
        middle = middle + self.middle(middle)
        middle = middle + self.from_coarse(middle + _doubled(self.coarse(middle)))
        cells: Tensor = self.head(
            self.joined(fine + functional.pixel_shuffle(self.from_middle(middle), 2))
        )
        return cells


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2)


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_quick_bfloat16() -> bool:
    """Elsewhere bfloat16 is emulated, and slower than float32."""
    return device().type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def save(detector: Detector, path: Path) -> None:
    """Write beside the target and rename, so that a worker never reads half a file."""
    tensors = {
        name: (tensor.half() if tensor.dim() > 1 else tensor).cpu().contiguous()
        for name, tensor in detector.state_dict().items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file(tensors, partial)
    partial.chmod(0o644)
    partial.replace(path)


def load(weights: Path | None) -> Detector:
    detector = Detector()
    detector.load_state_dict(load_file(weights or SHIPPED_WEIGHTS))
    return detector.eval()


class Finder:
    """A detector made ready for use. Takes over the detector that it is given."""

    def __init__(self, detector: Detector) -> None:
        for layer in list(detector.eval().modules()):
            if isinstance(layer, nn.Sequential) and isinstance(layer[0], nn.Conv2d):
                layer[0], layer[1] = fuse_conv_bn_eval(layer[0], layer[1]), nn.Identity()  # type: ignore[arg-type]
        self.dtype = torch.bfloat16 if has_quick_bfloat16() else torch.float32
        self.detector = detector.to(device(), self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def cells(self, darkness: Floats) -> Floats:
        """The network's output, as rows × columns × channels."""
        height, width = darkness.shape
        picture = torch.from_numpy(darkness).to(device(), self.dtype)[None, None]
        picture = functional.pad(picture, (0, -width % COARSEST_PX, 0, -height % COARSEST_PX))
        strips = []
        for top in range(0, height, STRIP_PX):
            start = max(top - MARGIN_PX, 0)
            cells = self.detector(picture[:, :, start : top + STRIP_PX + MARGIN_PX])[0]
            strips.append(
                cells.permute(1, 2, 0)[(top - start) // STRIDE_PX :][: STRIP_PX // STRIDE_PX]
            )
        return np.asarray(torch.cat(strips).float().cpu().numpy())


def stamp(weights: Path | None) -> tuple[Path, int, int]:
    """Tells a file from an earlier one of the same name."""
    path = weights or SHIPPED_WEIGHTS
    status = path.stat()
    return path, status.st_mtime_ns, status.st_size


@functools.lru_cache(maxsize=2)
def finder(weights_stamp: tuple[Path, int, int]) -> Finder:
    return Finder(load(weights_stamp[0]))

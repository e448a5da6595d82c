"""EfficientNet-B0, pretrained on ImageNet, as a fixed description of an image.

It reads timm's weights. timm itself cannot be imported without torchvision, for which not every
build of torch has a match.
"""

from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file
from torch import Tensor
from torch.nn import functional

from app.errors import InputError
from workers.counting.network import device
from workers.learning.cropping import Pixels
from workers.learning.subwindows import Floats

REPOSITORY = "timm/efficientnet_b0.ra_in1k"
FILE = "model.safetensors"
FEATURES = 1280
STAGES = ((1, 1), (2, 2), (2, 2), (3, 2), (3, 1), (4, 2), (1, 1))  # blocks, and the first's stride
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Backbone:
    def __init__(self, weights: dict[str, Floats]) -> None:
        self.weights = weights
        self._on_device = {name: torch.tensor(one).to(device()) for name, one in weights.items()}

    def describe(self, pixels: Pixels) -> Floats:
        """The mean for an RGB image and its mirror image, as an animal may face either way."""
        levels = ((pixels / 255 - IMAGENET_MEAN) / IMAGENET_SPREAD).astype(np.float32)
        both = torch.from_numpy(np.stack([levels, levels[:, ::-1]])).permute(0, 3, 1, 2)
        with torch.inference_mode():
            return self.feature_maps(both.to(device())).mean(dim=(0, 2, 3)).cpu().numpy()

    def feature_maps(self, images: Tensor) -> Tensor:
        maps = functional.silu(self._layer(images, "conv_stem", "bn1", 2))
        for stage, (blocks, stride) in enumerate(STAGES):
            for block in range(blocks):
                maps = self._block(maps, f"blocks.{stage}.{block}.", 1 if block else stride)
        return functional.silu(self._layer(maps, "conv_head", "bn2"))

    def _block(self, given: Tensor, at: str, stride: int) -> Tensor:
        maps, norms, last = given, ("bn1", "bn2"), "conv_pw"
        if at + "conv_pwl.weight" in self.weights:  # all but the first block widen first
            maps = functional.silu(self._layer(maps, at + "conv_pw", at + "bn1"), inplace=True)
            norms, last = ("bn2", "bn3"), "conv_pwl"
        maps = self._layer(maps, at + "conv_dw", at + norms[0], stride)
        maps = functional.silu(maps, inplace=True)
        gate = self._convolve(maps.mean(dim=(2, 3), keepdim=True), at + "se.conv_reduce")
        maps *= self._convolve(functional.silu(gate), at + "se.conv_expand").sigmoid()
        maps = self._layer(maps, at + last, at + norms[1])
        return maps + given if maps.shape == given.shape else maps

    def _layer(self, maps: Tensor, convolution: str, norm: str, stride: int = 1) -> Tensor:
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, weight, bias = (self._on_device[f"{norm}.{part}"] for part in parts)
        maps = self._convolve(maps, convolution, stride)
        return functional.batch_norm(maps, mean, variance, weight, bias)

    def _convolve(self, maps: Tensor, name: str, stride: int = 1) -> Tensor:
        weight, bias = self._on_device[f"{name}.weight"], self._on_device.get(f"{name}.bias")
        groups = maps.shape[1] // weight.shape[1]
        return functional.conv2d(maps, weight, bias, stride, weight.shape[-1] // 2, groups=groups)


def weights_file(folder: Path | None) -> Path:
    """In `folder` if one is given, or else from the Hugging Face hub or its cache."""
    if folder:
        return folder / FILE
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # the client lets the errors of several libraries through
        raise InputError(
            f"{REPOSITORY} could not be downloaded ({type(error).__name__}). Without a network, "
            f"put its {FILE} in a folder and name that in WORMCAST_BACKBONE_DIR"
        ) from error


def load_backbone(folder: Path | None) -> Backbone:
    path = weights_file(folder)
    try:
        unused = ("classifier.weight", "classifier.bias", "num_batches_tracked")
        weights = {name: one for name, one in load_file(path).items() if not name.endswith(unused)}
        backbone = Backbone(weights)
        backbone.describe(np.zeros((32, 32, 3), np.uint8))
    except (OSError, SafetensorError, KeyError, RuntimeError, TypeError) as error:
        raise InputError(f"{path} is missing, or is not the weights of {REPOSITORY}") from error
    return backbone

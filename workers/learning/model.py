"""A trained model: calling a photo in two tiers, and its file of numbers and text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from scipy.special import softmax

from app.errors import InputError
from app.learning.report import Report
from app.learning.vocabulary import Answer, Vocabulary, doubt_of
from workers.learning import familiarity, subwindows, trees
from workers.learning.backbone import FEATURES, Backbone
from workers.learning.cropping import SIDE_PX, Square, read_square
from workers.learning.forests import SIZE_RANGES, SUBWINDOWS, Forest
from workers.learning.linear import Linear
from workers.learning.subwindows import Floats, SizeRange, Subwindows

CARD = "wormcast_image_model"
BACKBONE = "backbone."
CONTRADICTED = 0.5  # the most certainty of a call whose parts disagree


class HeadCard(BaseModel):
    sharpness: float = Field(gt=0, allow_inf_nan=False)
    sizes: SizeRange | None  # None for the pretrained classifier


class Card(BaseModel):
    format: Literal[1] = 1
    vocabulary: Vocabulary
    report: Report
    familiar: list[familiarity.Range]
    heads: dict[int, HeadCard]  # by finding, and only for those that beat the baseline


@dataclass(frozen=True)
class Verdict:
    answer: Answer
    certainty: float  # of the least certain of its parts


@dataclass(frozen=True)
class Model:
    card: Card
    heads: dict[int, Forest | Linear]
    backbone: Backbone | None

    def call_photo(self, path: Path, name: str) -> Verdict:
        square = read_square(path, name, self.card.report.options.crop)
        if strange := familiarity.strangeness(square, self.card.familiar):
            raise InputError(f"{name}: {strange}")
        return self.call(square)

    def call(self, square: Square) -> Verdict:
        findings, vocabulary = self.card.report.findings, self.card.vocabulary
        pyramids = subwindows.pyramid(square.pixels)[None]
        features = self.backbone.describe(square.pixels) if self.backbone else np.empty(0, "f")
        cuts: dict[SizeRange, Subwindows] = {}
        certainties = []

        def ask(at: int) -> int:
            head = self.heads[at]
            if isinstance(head, Linear):
                scores = head.scores(features)
            else:
                if head.sizes not in cuts:
                    cuts[head.sizes] = subwindows.cut(pyramids, head.sizes, SUBWINDOWS)
                scores = head.scores(cuts[head.sizes], np.arange(1))[0]
            certainties.append(float(softmax(scores * self.card.heads[at].sharpness).max()))
            return int(scores.argmax())

        class_name = findings[0].answers[ask(0)]
        asked = [at for at in self.heads if at and class_name == vocabulary.phenotypes_of]
        shown = {findings[at].phenotype or "": bool(ask(at)) for at in asked}
        if doubt_of(shown, vocabulary.normal):
            certainties.append(CONTRADICTED)
        return Verdict(Answer(class_name=class_name, phenotypes=shown), min(certainties))

    def save(self, path: Path) -> None:
        """With the backbone's weights where it uses them, so that calling needs no network."""
        weights = self.backbone.weights if self.backbone else {}
        arrays = {BACKBONE + name: one for name, one in weights.items()}
        for at, head in self.heads.items():
            parts = vars(head)
            if isinstance(head, Forest):
                parts = head.trees._asdict() | {"values": head.values, "bias": head.bias}
            arrays |= {f"{at}.{name}": np.ascontiguousarray(one) for name, one in parts.items()}
        save_file(arrays, path, {CARD: self.card.model_dump_json()})


def load_model(path: Path, name: str) -> Model:
    """Only one that is fit for results."""
    try:
        with safe_open(path, "np") as file:
            card = Card.model_validate_json(file.metadata()[CARD])
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if shortfall := card.report.findings[0].chosen.shortfall:
            raise InputError(f"{name} does not beat the baseline, so it is not used: {shortfall}")
        weights = {
            key.removeprefix(BACKBONE): one for key, one in arrays.items() if BACKBONE in key
        }
        heads = {at: _head(card, at, arrays) for at in card.heads}
        model = Model(card, heads, Backbone(weights) if weights else None)
        model.call(Square(np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8), 1))
    except (OSError, SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name} is missing or damaged, or is not an image model that this Wormcast can read"
        ) from error
    return model


def _head(card: Card, at: int, arrays: dict[str, Floats]) -> Forest | Linear:
    answers, sizes = len(card.report.findings[at].answers), card.heads[at].sizes
    values, bias = arrays[f"{at}.{'values' if sizes else 'weights'}"], arrays[f"{at}.bias"]
    head: Forest | Linear = Linear(values, bias)
    rows = FEATURES
    if sizes:
        grown = trees.Trees._make(arrays[f"{at}.{part}"] for part in trees.Trees._fields)
        if sizes not in SIZE_RANGES or not trees.is_sound(grown):
            raise ValueError("unsound trees")
        head, rows = Forest(sizes, grown, values, bias), len(grown.children)
    if (values.shape, bias.shape) != ((rows, answers), (answers,)):
        raise ValueError("weights of the wrong shape")
    if not np.isfinite(values + bias).all():
        raise ValueError("weights that are not numbers")
    return head

"""What a training is asked for, and what it found on the images that it held back."""

from enum import StrEnum

from pydantic import BaseModel, Field

from app.schemas import Input

YES_NO = ["no", "yes"]  # the answers of a phenotype


class Split(StrEnum):
    DAY = "day"
    ANIMAL = "animal"
    IMAGE = "image"  # where each shows a different animal


class Classifier(StrEnum):
    DIRECT = "direct"
    BAGS = "bags"
    PRETRAINED = "pretrained"

    @property
    def in_words(self) -> str:
        return {
            Classifier.DIRECT: "Random subwindows, direct",
            Classifier.BAGS: "Random subwindows, bag of leaves",
            Classifier.PRETRAINED: "Pretrained EfficientNet",
        }[self]


class Options(Input):
    split: Split | None = Field(
        default=None, description="By default by day where the days allow it, or else by animal."
    )
    crop: bool = Field(default=True, description="Crop each photo to the largest thing in it.")
    pretrained: bool = Field(default=True, description="Also try the pretrained backbone.")
    seed: int = Field(default=0, ge=0, lt=2**31)


class Recall(BaseModel):
    answer: str
    images: int
    animals: float  # how many independent ones those images are worth
    recall: float
    lower: float
    upper: float


class Score(BaseModel):
    """Of one classifier, on every image while it was held back."""

    classifier: Classifier
    balanced_accuracy: float  # the mean of the recalls
    lower: float
    upper: float
    accuracy: float
    recalls: list[Recall]
    confusion: list[list[int]]  # a row for each true answer
    shortfall: str | None  # why it does not beat the baseline
    setting: str = ""


class Finding(BaseModel):
    """On one question: which class an image is, or whether it shows a phenotype."""

    phenotype: str | None
    answers: list[str]
    baseline_answer: str
    baseline_accuracy: float
    scores: list[Score]  # the chosen one first
    through_both_tiers: float | None = None  # balanced accuracy with the first tier's mistakes

    @property
    def chosen(self) -> Score:
        return self.scores[0]

    @property
    def baseline_balanced_accuracy(self) -> float:
        return 1 / len(self.answers)


class Report(BaseModel):
    options: Options
    split: Split
    images: int
    groups: int
    findings: list[Finding]  # the classes first
    notes: list[str]

    @property
    def beats_baseline(self) -> bool:
        return self.findings[0].chosen.shortfall is None

    def uses(self, finding: Finding) -> bool:
        return self.beats_baseline and finding.chosen.shortfall is None

    @property
    def calls(self) -> list[str]:
        """The classes and phenotypes that the model can say."""
        used = [one for one in self.findings if self.uses(one)]
        return [
            word for one in used for word in ([one.phenotype] if one.phenotype else one.answers)
        ]

    @property
    def held_back(self) -> str:
        kind = {Split.DAY: "imaging days", Split.ANIMAL: "animals", Split.IMAGE: "images"}
        return f"a third of the {self.groups:,} {kind[self.split]} at a time"

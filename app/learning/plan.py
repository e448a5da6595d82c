"""What can be learned from labelled images, and which of them must be held back together."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from app import limits
from app.errors import InputError, TooLargeError
from app.learning.report import YES_NO, Split
from app.learning.vocabulary import Answer, Vocabulary
from app.wording import list_some, plural

FOLDS = 3  # two thirds to learn from and one to test on, as in the paper
FEWEST_IMAGES = 5
UNKNOWN = -1
IF_NOT = "If some show the same one, these figures are too high."


@dataclass(frozen=True)
class Example:
    answer: Answer
    animal: str | None = None
    day: str | None = None


@dataclass(frozen=True)
class Question:
    phenotype: str | None  # None for the class
    answers: list[str]
    truth: list[int]  # for each image, an index into `answers`, or UNKNOWN


@dataclass(frozen=True)
class Plan:
    split: Split
    animals: list[int]  # of each image
    groups: list[int]  # of each image: the images of a group are never parted
    questions: list[Question]
    notes: list[str]


def make_plan(examples: Sequence[Example], vocabulary: Vocabulary, split: Split | None) -> Plan:
    if len(examples) > limits.MAX_TRAINING_IMAGES:
        raise TooLargeError(
            f"A model learns from at most {limits.MAX_TRAINING_IMAGES:,} labelled images, "
            f"and there are {len(examples):,}"
        )
    classes = _class_question(examples, vocabulary)
    named = [None if split is Split.IMAGE else example.animal for example in examples]
    animals = _numbered([name or at for at, name in enumerate(named)])
    split, groups, notes = _choose_groups(examples, animals, classes, split)
    if lack := _lack(classes, groups, split):
        raise InputError(f"{lack}. Label more, or set those images aside")
    if unseen := [name for name in vocabulary.classes if name not in classes.answers]:
        notes.append(f"No image is labelled {list_some(unseen)}, so the model never says that.")
    questions, absent = [classes], []
    for name in vocabulary.phenotypes:
        truth = [int(example.answer.phenotypes.get(name, UNKNOWN)) for example in examples]
        question = Question(name, YES_NO, truth)
        if 1 not in truth:
            absent.append(name)
        elif lack := _lack(question, groups, split):
            notes.append(f"{lack}, so the model does not call it.")
        else:
            questions.append(question)
    if absent:
        notes.append(f"Not called, for want of any example: {', '.join(absent)}.")
    return Plan(split, animals, groups, questions, notes)


def _class_question(examples: Sequence[Example], vocabulary: Vocabulary) -> Question:
    said = [example.answer.class_name for example in examples]
    answers = [name for name in vocabulary.classes if name in said]
    if len(answers) < 2:
        found = f"all are {answers[0]}" if answers else "there are none"
        raise InputError(f"Training needs labelled images of at least two classes, and {found}")
    return Question(None, answers, [answers.index(name) for name in said])


def _choose_groups(
    examples: Sequence[Example], animals: list[int], classes: Question, wanted: Split | None
) -> tuple[Split, list[int], list[str]]:
    if wanted is Split.IMAGE:
        return wanted, animals, [f"As asked, each image was taken for a new animal. {IF_NOT}"]
    notes: list[str] = []
    if wanted in (None, Split.DAY):
        days = _days_joined_by_animals(examples, animals)
        undated = sum(example.day is None for example in examples)
        lack = _lack(classes, days, Split.DAY)
        if len(set(days)) < len({example.day for example in examples}) and lack:
            lack = "The same animals appear on several days"
        if undated:
            lack = f"The imaging day is not known for {plural(undated, 'image')}"
        if not lack:
            return Split.DAY, days, notes
        if wanted:
            raise InputError(f"Whole days cannot be held back. {lack}")
        notes.append(f"Whole days were not held back, so a new day may score lower. {lack}.")
    if unnamed := sum(example.animal is None for example in examples):
        notes.append(
            f"No animal is named for {plural(unnamed, 'image')}, so each was taken to show a "
            f"different one. {IF_NOT}"
        )
    return Split.IMAGE if unnamed == len(examples) else Split.ANIMAL, animals, notes


def _days_joined_by_animals(examples: Sequence[Example], animals: list[int]) -> list[int]:
    """Days that share an animal are one group, or the animal would be on both sides."""
    days = _numbered([example.day for example in examples])
    parent = list(range(len(days)))

    def root(day: int) -> int:
        while parent[day] != day:
            day = parent[day]
        return day

    first_day: dict[int, int] = {}
    for animal, day in zip(animals, days, strict=True):
        parent[root(day)] = root(first_day.setdefault(animal, day))
    return _numbered([root(day) for day in days])


def _numbered(keys: Sequence[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _lack(question: Question, groups: list[int], split: Split) -> str | None:
    """What keeps every answer from being both learned and tested."""
    unit = "day" if split is Split.DAY else "animal"
    images, seen_in = Counter(question.truth), defaultdict(set)
    for at, group in zip(question.truth, groups, strict=True):
        seen_in[at].add(group)
    for at, answer in enumerate(question.answers):
        what = f"labelled {answer}"
        if question.phenotype:
            what = f"{'with' if at else 'without'} {question.phenotype}"
        if images[at] < FEWEST_IMAGES:
            return f"It takes {FEWEST_IMAGES} images {what}, and the set has {images[at]}"
        if len(seen_in[at]) < 2:
            return f"All the images {what} are of one {unit}"
    if len(set(groups)) < FOLDS:
        return f"It takes {FOLDS} {unit}s, and the set has {len(set(groups))}"
    return None

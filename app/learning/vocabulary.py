"""What can be said of an image: one class and, within one of the classes, yes/no phenotypes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Self

from pydantic import Field, ValidationError, model_validator

from app import limits, names
from app.errors import InputError
from app.schemas import Input, Name
from app.wording import list_some


class Answer(Input):
    """A phenotype that is not listed is unknown, which is not the same as absent."""

    class_name: Name
    phenotypes: dict[Name, bool] = Field(default={})

    @property
    def present(self) -> list[str]:
        return [name for name, shown in self.phenotypes.items() if shown]

    @property
    def in_words(self) -> str:
        return ", ".join(self.present) or self.class_name


@lru_cache(4096)
def spelling(name: str) -> str:
    """What "Short_Tail" and "short tail" share. "Tail/fish" is "tail or fish", as a folder."""
    return names.key(name.replace("_", " ").replace("-", " ").replace("/", " or "))


def contradicts(phenotypes: dict[str, bool], normal: str | None) -> bool:
    return phenotypes.get(normal or "", False) and sum(phenotypes.values()) > 1


def doubt_of(phenotypes: dict[str, bool], normal: str | None) -> str | None:
    """A model answers for each phenotype apart, so its answers can disagree."""
    if contradicts(phenotypes, normal):
        return f"It is called both {normal} and not"
    if normal in phenotypes and len(phenotypes) > 1 and not any(phenotypes.values()):
        return f"It is called not {normal}, yet with no other phenotype"
    return None


class Vocabulary(Input):
    classes: list[Name] = Field(default=[], max_length=limits.MAX_CLASSES)
    phenotypes: list[Name] = Field(default=[], max_length=limits.MAX_PHENOTYPES)
    phenotypes_of: Name | None = Field(default=None, description="The class that has phenotypes.")
    normal: Name | None = Field(default=None, description="The phenotype that excludes the rest.")
    unions: dict[Name, list[Name]] = Field(
        default={}, description="Phenotypes that are present whenever one of several others is."
    )

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for name, times in Counter(map(spelling, self.classes + self.phenotypes)).items():
            if times > 1:
                raise ValueError(f'"{name}" is given twice')
        if self.phenotypes and self.phenotypes_of not in self.classes:
            raise ValueError("phenotypes must belong to one of the classes")
        mentioned = {*self.unions, *(part for parts in self.unions.values() for part in parts)}
        if unknown := (mentioned | {self.normal}) - {None, *self.phenotypes}:
            raise ValueError(f'"{unknown.pop()}" must be one of the phenotypes')
        return self

    def find(self, word: str) -> str | None:
        known = {spelling(name): name for name in self.classes + self.phenotypes}
        return known.get(spelling(word))

    def answer(self, words: Iterable[str]) -> Answer:
        """Of someone who named all that they saw, so that every other phenotype is absent."""
        named = set()
        for word in words:
            if (name := self.find(word)) is None:
                known = list_some(self.classes + self.phenotypes, 15)
                raise InputError(f'"{word}" is not a class or a phenotype. Choose from {known}')
            named.add(name)
        present = named & set(self.phenotypes)
        classes = (named - present) | ({self.phenotypes_of or ""} if present else set())
        if not classes:
            raise InputError("Name a class or a phenotype")
        if len(classes) > 1 or (self.normal in present and len(present) > 1):
            raise InputError(f"An image cannot be both {list_some(sorted(named))}")
        if (class_name := classes.pop()) != self.phenotypes_of:
            return Answer(class_name=class_name)
        phenotypes = {name: name in present for name in self.phenotypes}
        for union, parts in self.unions.items():
            if present & set(parts):
                phenotypes[union] = True
            elif union in present:  # one of its parts is there, but which was not said
                phenotypes = {name: phenotypes[name] for name in phenotypes if name not in parts}
        # The bare class says nothing of phenotypes, as with a folder of every living animal.
        return Answer(class_name=class_name, phenotypes=phenotypes if present else {})

    def checked(self, answer: Answer) -> Answer:
        """An answer given in full, with its unions worked out from their parts."""
        if answer.class_name not in self.classes:
            raise InputError(f'"{answer.class_name}" is not one of {list_some(self.classes, 15)}')
        asked = self.phenotypes if answer.class_name == self.phenotypes_of else []
        if unknown := answer.phenotypes.keys() - set(asked):
            raise InputError(f'"{min(unknown)}" is not a phenotype of {answer.class_name}')
        shown = dict(answer.phenotypes)
        for union, parts in self.unions.items():
            said = [shown.get(part) for part in parts]
            if any(said) or None not in said:
                shown[union] = any(said)
        if contradicts(shown, self.normal):
            raise InputError(f"An image cannot be {self.normal} and show another phenotype")
        return Answer(class_name=answer.class_name, phenotypes=shown)

    def restricted(self, answer: Answer) -> Answer | None:
        """Without the words that were removed since it was given."""
        shown = {name: one for name, one in answer.phenotypes.items() if name in self.phenotypes}
        is_known = answer.class_name in self.classes
        return answer.model_copy(update={"phenotypes": shown}) if is_known else None

    def changed(self, **fields: object) -> "Vocabulary":
        try:
            return Vocabulary.model_validate(self.model_dump() | fields)
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"The classes and phenotypes would not be sound: {cause}") from error

    def widened(self, words: Iterable[str]) -> "Vocabulary":
        """Where there are only classes, a new word is a new class. Otherwise it is a slip."""
        new = {spelling(word): word for word in words if not self.find(word)}
        if self.phenotypes or not new:
            return self
        return self.changed(classes=[*self.classes, *new.values()])


def majority(votes: Sequence[Answer]) -> Answer | None:
    """More than half must agree on the class, and of those who were asked, on a phenotype."""
    if not votes:
        return None
    class_name, agreeing = Counter(vote.class_name for vote in votes).most_common(1)[0]
    if 2 * agreeing <= len(votes):
        return None
    leads: Counter[str] = Counter()
    for vote in votes:
        if vote.class_name == class_name:
            leads.update({name: 1 if shown else -1 for name, shown in vote.phenotypes.items()})
    phenotypes = {name: lead > 0 for name, lead in leads.items() if lead}
    return Answer(class_name=class_name, phenotypes=phenotypes)

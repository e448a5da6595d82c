"""The images of a set as they stand, for pages, the API and export."""

from collections import Counter
from collections.abc import Callable, Iterator

from sqlalchemy.orm import Session

from app.accounts.models import User
from app.exports.formats import Row
from app.imports.headings import guarded
from app.learning import batches, images, sets
from app.learning.batches import CallState
from app.learning.models import ImageSet
from app.learning.schemas import ImageOut
from app.learning.vocabulary import Vocabulary, majority


def describe(db: Session, image_set: ImageSet, user: User) -> list[ImageOut]:
    listed = images.of_set(db, image_set.id)
    given = sets.votes(db, image_set)
    calls = batches.standing_calls(db, image_set.id) if image_set.is_batch else {}
    described = []
    for image in listed:
        votes = list(given[image.id].values())
        one = ImageOut(
            id=image.id,
            name=image.name,
            animal=image.animal,
            day=image.imaging_day,
            answer=majority(votes),
            mine=given[image.id].get(sets.voter_key(user)),
            votes=len(votes),
            disputed=len({(vote.class_name, *sorted(vote.present)) for vote in votes}) > 1,
        )
        if call := calls.get(image.id):
            one.answer, one.certainty = call.answer, call.certainty
            one.problem = call.problem or call.doubt
            one.pending = call.state is CallState.PENDING
        described.append(one)
    return described


def to_label(described: list[ImageOut], vocabulary: Vocabulary, is_batch: bool) -> list[ImageOut]:
    """In a batch, what nobody has reviewed, least certain first. Otherwise what this person has
    not labelled, or labelled before a phenotype was added, with the fewest votes first."""
    if is_batch:
        waiting = [one for one in described if not one.votes and not one.pending]
        return sorted(waiting, key=lambda one: (not one.problem, one.certainty or 0))

    def is_done(one: ImageOut) -> bool:
        if one.mine and one.mine.class_name == vocabulary.phenotypes_of:
            return len(one.mine.phenotypes) == len(vocabulary.phenotypes)
        return one.mine is not None

    # Scattered, since the order of upload is often that of class or dose.
    waiting = [one for one in described if not is_done(one)]
    return sorted(waiting, key=lambda one: (one.votes, one.id * 0.6180339887 % 1))


def words_of(one: ImageOut) -> list[str]:
    return [one.answer.class_name, *one.answer.present] if one.answer else []


def tally(described: list[ImageOut]) -> Counter[str]:
    return Counter(word for one in described for word in words_of(one))


STATES: dict[str, Callable[[ImageOut], bool]] = {
    "unlabelled": lambda one: one.answer is None,
    "disputed": lambda one: one.disputed,
}


def table_rows(described: list[ImageOut], vocabulary: Vocabulary, model: str) -> Iterator[Row]:
    """An empty phenotype is unknown."""
    facts = ("file", "label", "animal", "day", "class", "votes", "certainty", "model", "problem")
    yield (*facts, *map(guarded, vocabulary.phenotypes))
    for one in described:
        answer = one.answer
        label = (";".join(answer.present) or answer.class_name) if answer else None
        texts = (one.name, label, one.animal, one.day, answer.class_name if answer else None)
        shown = (answer.phenotypes.get(name) if answer else None for name in vocabulary.phenotypes)
        yield (
            *(text and guarded(text) for text in texts),
            *(one.votes, one.certainty and round(one.certainty, 3)),
            *(text and guarded(text) for text in (model if one.certainty else None, one.problem)),
            *(None if is_shown is None else int(is_shown) for is_shown in shown),
        )

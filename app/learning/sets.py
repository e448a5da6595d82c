"""Learning sets and the labels on images. A writer holds the set's lock."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.audit import service as audit
from app.captures.uploads import Received
from app.errors import ConflictError, InputError
from app.learning import batches, images, label_files
from app.learning.models import Image, ImageSet, Label
from app.learning.plan import Example
from app.learning.presets import PRESETS
from app.learning.schemas import SetChange, SetIn, TableOut
from app.learning.vocabulary import Answer, Vocabulary, majority
from app.wording import plural

MOST_NAMED = 10


def create(db: Session, wanted: SetIn) -> ImageSet:
    if wanted.model_id:
        batch = batches.create(db, wanted.name)
        batches.classify(db, batch, wanted.model_id)
        return batch
    if wanted.preset and wanted.preset not in PRESETS:
        raise InputError(f"The presets are {', '.join(PRESETS)}")
    vocabulary = PRESETS[wanted.preset] if wanted.preset else wanted.vocabulary
    image_set = ImageSet(name=wanted.name, words=vocabulary.model_dump())
    db.add(image_set)
    db.flush()
    audit.record(db, "created the learning set", image_set.place)
    return image_set


def vocabulary_of(db: Session, image_set: ImageSet) -> Vocabulary:
    """That of a batch is its model's."""
    model = batches.model_of(db, image_set)
    return model.vocabulary if model else Vocabulary.model_validate(image_set.words or {})


def check_is_learning_set(image_set: ImageSet) -> None:
    if image_set.is_batch:
        raise InputError(f"{image_set.name} holds images to be called, and is no learning set")


def check_stands_alone(image_set: ImageSet) -> None:
    if image_set.owner_path:
        raise ConflictError(f"These images belong to the assay {image_set.name}. Change them there")


def change(db: Session, image_set: ImageSet, wanted: SetChange) -> None:
    """Labels keep a word that is removed, so adding it again brings them back."""
    check_stands_alone(image_set)
    if wanted.name:
        audit.assign(db, image_set, "the set", [("name", wanted.name)], image_set.place)
    if wanted.model_id:
        if not image_set.is_batch:
            raise InputError(f"{image_set.name} is a learning set, which only people label")
        batches.classify(db, image_set, wanted.model_id)
    if wanted.add_class or wanted.add_phenotype or wanted.remove:
        check_is_learning_set(image_set)
        old = vocabulary_of(db, image_set)
        gone = (None, wanted.remove and old.find(wanted.remove))
        if wanted.remove and not gone[1]:
            raise InputError(f'"{wanted.remove}" is not a class or a phenotype')
        new = old.changed(
            classes=[one for one in (*old.classes, wanted.add_class) if one not in gone],
            phenotypes=[one for one in (*old.phenotypes, wanted.add_phenotype) if one not in gone],
            phenotypes_of=old.phenotypes_of if old.phenotypes else wanted.phenotypes_of,
            unions={name: parts for name, parts in old.unions.items() if name not in gone},
        )
        _store_vocabulary(db, image_set, old, new)


def _store_vocabulary(db: Session, image_set: ImageSet, old: Vocabulary, new: Vocabulary) -> None:
    before, after = ({*one.classes, *one.phenotypes} for one in (old, new))
    for verb, words in (("added", after - before), ("removed", before - after)):
        if words:
            audit.record(db, f"{verb} the label {', '.join(sorted(words))}", image_set.place)
    image_set.words = new.model_dump()


def voter_key(user: User) -> str:
    return f"user {user.id}"


def upload(
    db: Session, image_set: ImageSet, received: Received, user: User, words: list[str]
) -> tuple[Image, bool]:
    """`words` are the sender's label. From another folder, the same photo gains a phenotype."""
    image, is_repeat = images.add(db, image_set, received)
    if not is_repeat:
        image.animal, image.day = label_files.animal_and_day(image.name)
        audit.record(db, f"uploaded {image.name}", image_set.place)
    if words:
        check_is_learning_set(image_set)
        old = vocabulary_of(db, image_set)
        _store_vocabulary(db, image_set, old, vocabulary := old.widened(words))
        earlier = db.scalar(select(Label).filter_by(image_id=image.id, voter=voter_key(user)))
        # Sending a folder again must not undo a correction made since.
        if earlier and is_repeat and received.name == image.name:
            return image, True
        answer = vocabulary.answer(words)
        if is_repeat and earlier and (kept := vocabulary.restricted(earlier.answer)):
            answer = label_files.combined(vocabulary, kept, answer, image.name)
        _vote(db, voter_key(user), {image.id: answer})
    return image, is_repeat


def _vote(db: Session, voter: str, answers: Mapping[int, Answer | None]) -> None:
    """By image id."""
    db.execute(delete(Label).where(Label.image_id.in_(answers), Label.voter == voter))
    rows = [
        {"image_id": image_id, "voter": voter, "said": answer.model_dump()}
        for image_id, answer in answers.items()
        if answer
    ]
    if rows:
        db.execute(insert(Label), rows)


def label(
    db: Session, image_set: ImageSet, image: Image, user: User, answer: Answer | None
) -> None:
    """Give this person's word on the image or, with no answer, take it back."""
    answer = answer and vocabulary_of(db, image_set).checked(answer)
    _vote(db, voter_key(user), {image.id: answer})
    did = f"labelled {image.name} as {answer.in_words}" if answer else f"unlabelled {image.name}"
    audit.record(db, did, image_set.place)


def import_table(db: Session, image_set: ImageSet, data: bytes, name: str, user: User) -> TableOut:
    """Every row that names an uploaded image, or none. One with no labeller is the user's."""
    check_is_learning_set(image_set)
    old = vocabulary_of(db, image_set)
    by_id = {image.id: image for image in images.of_set(db, image_set.id)}
    rows = label_files.read_table(data, name, old)
    matched = list(label_files.match(rows, {at: image.name for at, image in by_id.items()}))
    found = [(row, by_id[image_id]) for row, image_id in matched if image_id]
    if not found:
        raise InputError(f"No row of {name} names an image of this set. Upload the images first")
    vocabulary = old.widened(word for row, _ in found for word in row.words)
    _store_vocabulary(db, image_set, old, vocabulary)
    said: dict[str, dict[int, Answer]] = defaultdict(dict)
    taken: dict[tuple[int, str | None], str] = {}
    for row, image in found:
        if (other := taken.setdefault((image.id, row.labeller), row.file)) != row.file:
            raise InputError(
                f"{row.place}: both {other} and {row.file} could be {image.name}. "
                "Upload the images in their folders"
            )
        image.animal, image.day = row.animal or image.animal, row.day or image.day
        if row.words:
            voter = f"named {row.labeller}" if row.labeller else voter_key(user)
            said[voter][image.id] = row.answer(vocabulary)
    for voter, answers in said.items():
        _vote(db, voter, answers)
    missing = sorted({row.file for row, image_id in matched if not image_id})
    labelled = len({image.id for row, image in found if row.words})
    audit.record(db, f"labelled {plural(labelled, 'image')} from {name}", image_set.place)
    return TableOut(labelled=labelled, missing=len(missing), some_missing=missing[:MOST_NAMED])


def votes(db: Session, image_set: ImageSet) -> dict[int, dict[str, Answer]]:
    """By image and then voter, oldest first."""
    vocabulary = vocabulary_of(db, image_set)
    given = select(Label).join(Image).where(Image.set_id == image_set.id).order_by(Label.id)
    by_image: dict[int, dict[str, Answer]] = defaultdict(dict)
    for one in db.scalars(given.execution_options(yield_per=1000)):
        if answer := vocabulary.restricted(one.answer):
            by_image[one.image_id][one.voter] = answer
    return by_image


def examples(db: Session, image_set: ImageSet) -> list[tuple[Image, Example]]:
    """The images on whose class a majority agrees."""
    given = votes(db, image_set)
    return [
        (image, Example(answer, image.animal, image.imaging_day))
        for image in images.of_set(db, image_set.id)
        if (answer := majority(list(given[image.id].values())))
    ]


def adopt_reviewed(db: Session, image_set: ImageSet, batch: ImageSet) -> int:
    """Copy in the images of a batch that a person has called. A model never teaches itself."""
    check_is_learning_set(image_set)
    vocabulary, given, adopted = vocabulary_of(db, image_set), votes(db, batch), 0
    for source in images.of_set(db, batch.id):
        if not given[source.id]:
            continue
        voter, said = given[source.id].popitem()
        if answer := vocabulary.restricted(said):
            image, is_repeat = images.add(db, image_set, source)
            if not is_repeat:
                image.animal, image.day = source.animal, source.day
            _vote(db, voter, {image.id: answer})
            adopted += 1
    if not adopted:
        raise InputError(f"No image of {batch.name} has been reviewed with this set's labels")
    audit.record(db, f"added {plural(adopted, 'image')} from {batch.name}", image_set.place)
    return adopted

"""From what a model or a person called a photo to the score of one embryo."""

from collections.abc import Sequence

from app.dose_response.records import Tally
from app.learning.batches import CallState, StandingCall
from app.learning.models import ImageModel
from app.learning.vocabulary import Vocabulary, spelling

HATCHED_BY_HOURS = 72  # the age of the larvae for which the chorion was defined as a defect
LIVING = ("other", "alive", "live", "hatched", "larva")


def learned_by(model: ImageModel | None) -> Vocabulary:
    """Only what it can say. A model that never saw a chorion does not know that a larva hatched."""
    if model is None:
        return Vocabulary()
    words, learned = model.vocabulary, model.result.calls
    classes, phenotypes = (
        [name for name in some if name in learned] for some in (words.classes, words.phenotypes)
    )
    return words.model_copy(update={"classes": classes, "phenotypes": phenotypes})


def tally_of(
    call: StandingCall, hours: float, words: Vocabulary, defects: Sequence[str]
) -> Tally | None:
    """None for no call, a failed one, or a class such as "blurred" that tells nothing of life."""
    if call.state is not CallState.CALLED or call.class_name is None:
        return None
    named, as_spelt = spelling(call.class_name), {spelling(name): name for name in defects}
    normal = words.normal or words.find("normal") or "normal"
    hatched = int(named != "chorion") if words.find("chorion") else None

    def alive(malformed: bool | None, seen: dict[str, bool]) -> Tally:
        """A normal larva has no defect, whatever the model of that defect says."""
        # A model that cannot tell the normal would leave only the malformed to be counted.
        if malformed is None or not (call.reviewed or words.find(normal)):
            return Tally(1, 0, hatched=hatched, from_photos=True)
        counts = {
            as_spelt.get(spelling(name), name): int(shown and malformed)
            for name, shown in seen.items()
        }
        return Tally(1, 0, int(malformed), hatched, counts, from_photos=True)

    by_class = {
        name: name == call.class_name
        for name in words.classes
        if spelling(name) in as_spelt and (spelling(name) != "chorion" or hours >= HATCHED_BY_HOURS)
    }
    if named == "dead":
        return Tally(1, 1, from_photos=True)
    if named == "chorion" and hours < HATCHED_BY_HOURS:
        return alive(None, {})
    if named in ("normal", "malformed", "chorion", *as_spelt):
        absent = {name: False for name in words.phenotypes if name != normal}
        return alive(named != "normal", absent | by_class)
    if named not in LIVING and call.class_name != words.phenotypes_of:
        return None
    is_normal = call.phenotypes.get(normal)
    seen = {name: shown for name, shown in call.phenotypes.items() if name != normal}
    return alive(None if is_normal is None else not is_normal, by_class | seen)


def counts_as(call: StandingCall, hours: float, words: Vocabulary, defects: Sequence[str]) -> str:
    """Empty where it does not count."""
    if not (tally := tally_of(call, hours, words, defects)):
        return ""
    living = {None: "alive, not examined for defects", 0: "normal", 1: "malformed"}
    return "dead" if tally.dead else living[tally.malformed]


def in_words(call: StandingCall) -> str:
    if call.state is CallState.CALLED:
        present = [name for name, shown in call.phenotypes.items() if shown]
        return ", ".join(present) or call.class_name or ""
    if call.state is CallState.FAILED:
        return f"No call: {call.problem}"
    return "Waiting for its call" if call.state is CallState.PENDING else "No call yet"

"""`wormcast learn` and `wormcast classify`: image models, without a database."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from app.errors import InputError
from app.learning.presets import PRESETS
from app.learning.report import Options, Report, Split
from app.learning.vocabulary import Answer, Vocabulary, majority
from cli.output import json_option, print_json, print_table, progress

if TYPE_CHECKING:
    from workers.learning.training import Photo

EXISTING = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("source", type=EXISTING)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model's file, such as model.safetensors.",
)
@click.option("--preset", type=click.Choice(list(PRESETS)), help="Use its classes and phenotypes.")
@click.option("--phenotype", "phenotypes", multiple=True, help="One to add to the preset's.")
@click.option(
    "--split",
    type=click.Choice([one.value for one in Split]),
    help="What is held back whole.  [default: day where the days allow it]",
)
@click.option("--crop/--no-crop", default=True, help="Crop each photo to the animal.")
@click.option("--pretrained/--no-pretrained", default=True, help="Also try EfficientNet.")
@click.option(
    "--backbone",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="WORMCAST_BACKBONE_DIR",
    help="A folder with EfficientNet's weights.  [default: download them]",
)
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True)
@json_option
def learn(
    source: Path,
    out: Path,
    preset: str | None,
    phenotypes: tuple[str, ...],
    split: str | None,
    crop: bool,
    pretrained: bool,
    backbone: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Train an image model on SOURCE: a folder of class folders, or a table of labels.

    The table has the columns file and label, and optionally animal, day and labeller.
    """
    if not out.parent.is_dir():
        raise InputError(f"There is no folder {out.parent} to put the model in")
    if phenotypes and not preset:
        raise InputError("--phenotype needs a --preset")
    vocabulary = PRESETS[preset] if preset else Vocabulary()
    vocabulary = vocabulary.changed(phenotypes=[*vocabulary.phenotypes, *phenotypes])
    photos, vocabulary = labelled_photos(source, vocabulary)

    from app.store import move_for_good
    from workers.learning.training import train

    options = Options(split=split and Split(split), crop=crop, pretrained=pretrained, seed=seed)
    # Made first, so that a folder that cannot be written to shows before the training.
    with TemporaryDirectory(dir=out.parent) as scratch:
        stderr = sys.stderr
        with click.progressbar(length=100, file=stderr, hidden=not stderr.isatty()) as bar:

            def show(share_done: float, stage: str) -> None:
                bar.label = stage
                bar.update(round(100 * share_done) - bar.pos)

            model = train(photos, vocabulary, options, backbone, show)
        model.save(Path(scratch, "model"))
        move_for_good(Path(scratch, "model"), out)
    report = model.card.report
    if as_json:
        print_json({"beats_baseline": report.beats_baseline, **report.model_dump(mode="json")})
    else:
        _print_report(report)


def _photos_in(folder: Path) -> Iterator[Path]:
    from app.images.decode import SUFFIXES

    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in SUFFIXES and path.is_file() and not is_hidden:
            yield path


def labelled_photos(source: Path, vocabulary: Vocabulary) -> tuple[list["Photo"], Vocabulary]:
    """As in a learning set, copies of a file are one image, and labellers vote."""
    import hashlib

    from app.learning import label_files
    from app.learning.plan import Example
    from workers.learning.training import Photo

    if source.is_dir():
        folder, rows = source, []
        for name in (path.relative_to(source).as_posix() for path in _photos_in(source)):
            words = label_files.folder_words(name, vocabulary)
            if not words:
                raise InputError(f"{name} is in no folder that gives its class")
            rows.append(label_files.Row(name, name, words, None, None, None))
    else:
        folder = source.parent
        rows = label_files.read_table(source.read_bytes(), source.name, vocabulary)
    vocabulary = vocabulary.widened(word for row in rows for word in row.words)
    firsts: dict[bytes, tuple[Path, label_files.Row]] = {}
    votes: dict[bytes, dict[str | None, Answer]] = defaultdict(dict)
    for row in (row for row in rows if row.words):
        if not (path := folder / row.file.replace("\\", "/")).is_file():
            raise InputError(f"{row.place}: there is no file {path}")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        _, first = firsts.setdefault(digest, (path, row))
        answer = row.answer(vocabulary)
        if earlier := votes[digest].get(row.labeller):
            try:
                answer = label_files.combined(vocabulary, earlier, answer, first.file)
            except InputError as error:
                raise InputError(f"{row.place}: {error}") from error
        votes[digest][row.labeller] = answer
    photos = []
    for digest, (path, row) in firsts.items():
        animal, day = label_files.animal_and_day(row.file)
        if agreed := majority(list(votes[digest].values())):
            photos.append(
                Photo(path, row.file, Example(agreed, row.animal or animal, row.day or day))
            )
    return photos, vocabulary


def _print_report(report: Report) -> None:
    click.echo(f"{report.images} images, holding back {report.held_back}.\n")
    print_table(
        ["Question", "Classifier", "Balanced accuracy", "Guessing", "Accuracy", "Baseline", "Used"],
        [
            [
                finding.phenotype or "class",
                score.classifier.in_words,
                f"{score.balanced_accuracy:.0%} ({score.lower:.0%} to {score.upper:.0%})",
                f"{finding.baseline_balanced_accuracy:.0%}",
                f"{score.accuracy:.0%}",
                f"{finding.baseline_accuracy:.0%}",
                "yes" if score is finding.chosen and report.uses(finding) else "",
            ]
            for finding in report.findings
            for score in finding.scores
        ],
    )
    classes = report.findings[0]
    click.echo()
    print_table(
        ["Labelled", *(f"Called {answer}" for answer in classes.answers), "Recall"],
        [
            [one.answer, *row, f"{one.recall:.0%} ({one.lower:.0%} to {one.upper:.0%})"]
            for one, row in zip(classes.chosen.recalls, classes.chosen.confusion, strict=True)
        ],
    )
    unused = [
        f"{one.phenotype or 'The model'} will not be used: {one.chosen.shortfall}."
        for one in (report.findings if report.beats_baseline else [classes])
        if one.chosen.shortfall
    ]
    optimism = "The best of several scores is a little too high. The intervals allow for that."
    click.echo()
    print_table(["Notes"], [[note] for note in (*unused, *report.notes, optimism)])


@click.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("photos", nargs=-1, required=True, type=EXISTING)
@json_option
def classify(model: Path, photos: tuple[Path, ...], as_json: bool) -> None:
    """Call the class and phenotypes of PHOTOS, which may be folders, with an image model."""
    paths = [one for path in photos for one in (_photos_in(path) if path.is_dir() else [path])]
    if not paths:
        raise InputError(f"{photos[0]} holds no photos")

    from workers.learning.model import load_model

    loaded, images, rows, held = load_model(model, model.name), [], [], []
    call: dict[str, object]
    for path in progress(paths, "Classifying", len(paths)):
        try:
            verdict = loaded.call_photo(path, path.name)
        except InputError as error:
            held.append(error)
            reason = str(error).removeprefix(f"{path.name}: ")
            call = {"class": None, "phenotypes": {}, "certainty": None, "held": reason}
            rows.append([path, "", "", "", reason])
        else:
            answer, certainty = verdict.answer, verdict.certainty
            call = {"class": answer.class_name, "phenotypes": answer.phenotypes}
            call |= {"certainty": round(certainty, 4), "held": None}
            rows.append(
                [
                    path,
                    answer.class_name,
                    ", ".join(answer.present),
                    f"{min(certainty, 0.99):.2f}",
                    "",
                ]
            )
        images.append({"file": str(path), **call})
    if len(held) == len(paths):
        raise held[0]
    if as_json:
        print_json({"images": images})
    else:
        print_table(["Photo", "Class", "Phenotypes", "Certainty", "Not called, as"], rows)

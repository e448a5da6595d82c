"""`wormcast backup`, `restore` and `check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.errors import InputError
from app.wording import plural
from cli.lab import data_dir_option
from cli.output import json_option, print_json, print_table, progress

if TYPE_CHECKING:
    from app.backups.check import Findings, Progress


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_dir_option
@click.option("--replace", is_flag=True, help="Replace FILE, once the new archive is whole.")
@json_option
def backup(file: Path, data_dir: Path | None, replace: bool, as_json: bool) -> None:
    """Write the whole lab to the ZIP archive FILE. The server can keep running."""
    from app.backups.archive import back_up
    from app.lab.service import naming_database_faults, open_as_it_is
    from app.settings import load_settings

    if not replace and file.exists() and file.stat().st_size:
        raise InputError(f"{file} exists. Choose another name, or pass --replace")
    with naming_database_faults():
        manifest = back_up(open_as_it_is(load_settings(data_dir)), file, _bar("Backing up"))
    size_mb = file.stat().st_size / 1e6
    held = f"every record and {plural(manifest.files, 'file')}"
    _report(as_json, manifest, f"Wrote {file}, with {held} ({size_mb:,.1f} MB).")
    if manifest.problems:
        raise InputError(f"The archive is written, but {_lost(manifest)}")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_dir_option
@json_option
def restore(file: Path, data_dir: Path | None, as_json: bool) -> None:
    """Bring back the archive FILE, into a SQLite or Postgres database that nobody has used."""
    from app.backups import restore as restoring
    from app.db import local
    from app.lab.service import naming_database_faults
    from app.settings import load_settings

    settings = load_settings(data_dir)
    with naming_database_faults():
        manifest = restoring.restore(settings, file, _bar("Restoring"))
    sentence = (
        f"Restored the lab as of {local(manifest.made_at):%Y-%m-%d %H:%M}: its records to "
        f"{settings.database_place}, and {plural(manifest.files, 'file')} to {settings.data_dir}."
    )
    _report(as_json, manifest, sentence)


@click.command()
@data_dir_option
@json_option
def check(data_dir: Path | None, as_json: bool) -> None:
    """Verify every stored photo, table and model against its checksum."""
    from app.backups import check as checking
    from app.lab.service import naming_database_faults, open_as_it_is
    from app.settings import load_settings

    with naming_database_faults():
        findings = checking.check(open_as_it_is(load_settings(data_dir)), _bar("Checking"))
    verdict = "" if findings.problems else " All is sound."
    _report(as_json, findings, f"Checked {plural(findings.files, 'file')}.{verdict}")
    if findings.problems:
        raise InputError(f"On the disk, {_lost(findings)}")


def _bar(label: str) -> "Progress":
    return lambda files: progress(files, label, len(files))


def _report(as_json: bool, findings: "Findings", sentence: str) -> None:
    if as_json:
        print_json(findings.model_dump(mode="json"))
        return
    click.echo(sentence)
    if findings.problems:
        rows = [(one.fault, one.name, one.sha256) for one in findings.problems]
        print_table(["Fault", "File", "SHA-256"], rows)


def _lost(findings: "Findings") -> str:
    return (
        f"the lab has {plural(len(findings.problems), 'missing or damaged file')}. "
        "Upload each again, or copy it into originals/ from an earlier backup"
    )

"""Commands that act on a lab's data folder."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cli.output import json_option, print_result

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from app.accounts.models import User
    from app.lab.service import Lab

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the database and photos are kept.  [default: ~/wormcast-data]",
)


role_option = click.option(
    "--role",
    type=click.Choice(["admin", "member", "read-only"]),
    help="Give the account this role. A new one is otherwise a member.",
)


def open_data_dir(data_dir: Path | None) -> "Lab":
    from app.lab.service import open_lab
    from app.settings import load_settings

    return open_lab(load_settings(data_dir))


def _account(db: "Session", email: str, role: str | None) -> "User":
    from app.accounts import people
    from app.accounts import service as accounts

    user = accounts.find_or_create(db, email)
    people.set_standing(db, user, people.StandingIn.model_validate({"role": role}))
    return user


@click.command()
@click.argument("email")
@role_option
@data_dir_option
@json_option
def token(email: str, role: str | None, data_dir: Path | None, as_json: bool) -> None:
    """Print an API token for EMAIL, making the account if there is none."""
    from app.accounts import service as accounts

    with open_data_dir(data_dir).sessions.begin() as db:
        secret = accounts.make_api_token(db, _account(db, email, role), "Command line")
    print_result(as_json, secret, token=secret)


@click.command()
@click.argument("email")
@role_option
@data_dir_option
@json_option
def invite(email: str, role: str | None, data_dir: Path | None, as_json: bool) -> None:
    """Print a link with which EMAIL sets a first or a new password."""
    from app.accounts import service as accounts

    lab = open_data_dir(data_dir)
    with lab.sessions.begin() as db:
        if accounts.find(db, email) is None:
            click.echo("No account had that address, so this link makes one.", err=True)
        link = accounts.password_link(db, lab.address(db), _account(db, email, role))
    print_result(as_json, link, link=link)


@click.command()
@data_dir_option
@json_option
def demo(data_dir: Path | None, as_json: bool) -> None:
    """Add a simulated assay with photos."""
    from app.assays.demo import create_demo
    from app.errors import InputError
    from app.jobs import service as jobs
    from workers.tasks.runner import run_due_jobs

    lab = open_data_dir(data_dir)
    with lab.sessions.begin() as db:
        assay = create_demo(db)
        link = f"{lab.address(db)}/assays/{assay.id}"
    click.echo("Drawing and counting simulated plates", err=True)
    while True:
        list(run_due_jobs(lab, assay.id))
        with lab.sessions.begin() as db:
            for job in jobs.failed(db, assay.id):
                raise InputError(f"The demo could not be made: {job.error}")
            if not jobs.pending(db, assay.id, jobs.CHANGES_RESULTS):
                break
        time.sleep(0.2)  # a running worker has taken the job that comes next
    sentence = f"Added a simulated assay. With `wormcast serve` running, it is at {link}"
    print_result(as_json, sentence, assay_id=assay.id, link=link, simulated=True)

"""What every command prints: a readable table or JSON on stdout, progress on stderr."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import click

Item = TypeVar("Item")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")


def print_json(result: object) -> None:
    click.echo(json.dumps(result, allow_nan=False))


def print_result(as_json: bool, sentence: str, **result: object) -> None:
    if as_json:
        print_json(result)
    else:
        click.echo(sentence)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns with nothing in them are left out."""
    lines = [list(header), *([_printable(cell) for cell in row] for row in rows)]
    columns = [column for column in zip(*lines, strict=True) if any(column[1:]) or not column[1:]]
    widths = [max(map(len, column)) for column in columns]
    for line in zip(*columns, strict=True):
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def _printable(cell: object) -> str:
    """Control characters in a user's name for something must not reach the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in str(cell))


def progress(items: Iterable[Item], label: str, length: int) -> Iterator[Item]:
    """Show a bar on a terminal. Elsewhere stay silent, so that an error is the only line."""
    stderr = sys.stderr
    with click.progressbar(items, length, label, file=stderr, hidden=not stderr.isatty()) as bar:
        yield from bar

"""What is said beside the numbers: notes on lost worms, exclusions, and an n in a name."""

from dataclasses import replace

from app import names
from app.imports import cells, headings
from app.imports.reading import Layout, Question, Role, choice
from app.imports.table import Column, Table, flag
from app.wording import list_some, plural


def with_sizes_from_names(table: Table) -> Table:
    """A name such as "N2 (n=30)" gives the starting number."""
    for column in (*table.having(Role.PLATE), *table.having(Role.CONDITION)):
        parts = {cell: headings.name_and_size(cell) for cell in set(column.cells)}
        if not any(size for _, size in parts.values()):
            continue
        named, sizes = map(list, zip(*map(parts.__getitem__, column.cells), strict=True))
        columns = [replace(one, cells=named) if one is column else one for one in table.columns]
        added = [] if table.one(Role.START) else [Column("n", sizes, Role.START)]
        table = replace(table, columns=[*columns, *added])
    return table


def heed_notes(table: Table, layout: Layout, *, is_plain: bool) -> None:
    """With no column for censoring, a worm that a note says was lost would be read as dead."""
    if layout is Layout.COUNTS and table.one(Role.CENSORED):
        _warn_of_uncounted_losses(table)
    says_fates = table.one(Role.STATUS, Role.CENSORED, Role.CENSORED_ON, Role.NOTES, Role.MEASURE)
    measured = (headings.tells_of_a_loss(one.heading) for one in table.having(Role.NUMBERS))
    has_flags = layout is Layout.WORMS and table.one(Role.DEAD)
    if says_fates or has_flags or layout is Layout.PRISM or any(measured):
        return
    for column in table.having(Role.IGNORE, Role.REASON):
        if column.is_numeric or (column.is_chosen and column.role is Role.IGNORE):
            continue
        is_reason = column.role is Role.REASON
        note = next((c for c in column.values if is_reason or headings.tells_of_a_loss(c)), None)
        if note is None:
            continue
        said = f'{column.label} is "{names.tidy(note)[:40]}", but no column counts the censored'
        where, unused = table.at(column.cells.index(note)), {column.label: Role.IGNORE}
        if layout is Layout.WORMS:
            raise Question(
                f"{where}: {said}. What is a worm with such a note?",
                choice("Censored", column={column.label: Role.NOTES}),
                choice("Dead", column=unused),
            )
        text = f"{where}: {said}. If worms were lost, add a column for them."
        if not is_plain:
            raise Question(text, choice("No worm was censored", column=unused))
        table.findings.warn(text)


def _warn_of_uncounted_losses(table: Table) -> None:
    censored = table.having(Role.CENSORED)
    for column in table.having(Role.IGNORE):
        if column.is_chosen or not headings.is_for_notes(column.heading):
            continue
        telling = set(filter(headings.tells_of_a_loss, column.values))
        if lines := [
            str(table.lines[row])
            for row, note in enumerate(column.cells)
            if note in telling and not any(cells.amount(one.cells[row]) for one in censored)
        ]:
            table.findings.warn(
                f'"{column.label}" tells of a loss where no worm is censored '
                f"(line {list_some(lines)})."
            )


def included_only(table: Table) -> Table:
    column = table.one(Role.EXCLUDED)
    if column is None:
        return table
    marks = table.parsed(
        column, lambda cell: not headings.is_blank(cell) and flag(cell) is not False
    )
    if all(marks):
        raise Question(
            f'{table.name}: every row is marked under "{column.label}".',
            choice("Keep them", column={column.label: Role.IGNORE}),
        )
    if any(marks):
        table.findings.warn(
            f'Left out, being marked under "{column.label}": {plural(sum(marks), "row")}.',
            choice("Keep them", column={column.label: Role.IGNORE}),
        )
    return table.keeping(not mark for mark in marks)

"""The scores in a table's rows: counts, or yes and no for one embryo."""

import re
from dataclasses import replace

from app import limits, names
from app.dose_response import columns
from app.dose_response.columns import Use
from app.dose_response.records import Hours, Tally
from app.dose_response.sheet import Choices, Sheet
from app.errors import InputError, TooLargeError
from app.imports import cells, headings
from app.imports.table import Column, flag, name_in
from app.wording import list_some

COUNTED = (Use.N, Use.DEAD, Use.ALIVE, Use.MALFORMED, Use.UNEXAMINED, Use.HATCHED, Use.DEFECT)
DEAD = re.compile(rf"d|dead|death|died|lethal|{columns.SIGN_OF_DEATH.pattern}")
NORMAL = re.compile(r"n|normal|ok|healthy|unaffected|nodefects?")
ALIVE = re.compile(r"alive|live|living|hatched|unhatched")
MALFORMED = re.compile(r"m|malformed|abnormal|deformed|affected")
LOST = re.compile(r"lost|missing|empty|unscored|excluded")


class Scores:
    def __init__(self, sheet: Sheet, choices: Choices) -> None:
        self.sheet, table = sheet, sheet.table
        has = set(sheet.uses.values())
        self.placed = table.worms(sheet.one(Use.PLACED))
        self.is_per_embryo = not has & {Use.N, Use.PLACED} and not {Use.DEAD, Use.ALIVE} <= has
        headed = {sheet.hours_of(column) for column in sheet.uses} - {None}
        self.headed_hours: list[Hours] = [*sorted(filter(None, headed))] or [None]
        if headed and Use.HOURS in has:
            raise InputError(f"{table.name} has times both in a column and in its headings")
        self._counts = {
            column: table.parsed(column, _yes_or_no if self.is_per_embryo else _count)
            for column, use in sheet.uses.items()
            if use in COUNTED
        }
        self._columns = {
            (use, hours): self._at(use, hours) for use in Use for hours in self.headed_hours
        }
        self._defect_names = {
            one: columns.defect_in(one.heading) for one in sheet.having(Use.DEFECT)
        }
        self._words = {one: table.parsed(one, _words) for one in sheet.having(Use.PHENOTYPE)}
        if self._words and not self.is_per_embryo and any(one.values for one in self._words):
            label = next(iter(self._words)).label
            raise InputError(
                f"{table.name}: {label} is read only where a row is one embryo. Ignore it"
            )
        said = (word for rows in self._words.values() for row in set(rows) for word in row)
        self._worded = sorted(set(filter(_is_a_defect, said)))
        self.defects = list(dict.fromkeys([*self._defect_names.values(), *self._worded]))
        if not choices.other_words:
            self._refuse_other_words()
        if len(self.defects) > limits.MAX_DEFECTS:
            raise TooLargeError(f"{table.name} names more than {limits.MAX_DEFECTS} defects")
        self._settle_blanks(choices)
        self._settle_blank_words(choices)

    def size(self, row: int) -> int:
        sizes = (self._count(Use.N, row, hours) or 0 for hours in self.headed_hours)
        return 1 if self.is_per_embryo else self.placed[row] or max(sizes)

    def tally(self, row: int, hours: Hours) -> Tally | None:
        try:
            tally = self._of_embryo(row, hours) if self.is_per_embryo else self._of_well(row, hours)
        except InputError as error:
            raise self.sheet.table.error(row, str(error)) from None
        if tally and any(one.cells[row] == "photos" for one in self._columns[Use.SOURCE, hours]):
            return replace(tally, from_photos=True)
        return tally

    def _at(self, use: Use, hours: Hours) -> list[Column]:
        """Scores headed with no time, beside others that have one, are of the last look."""
        is_fixed = use in (Use.N, Use.SOURCE) or hours == self.headed_hours[-1]
        timed = [one for one in self.sheet.having(use) if self.sheet.hours_of(one) == hours]
        untimed = [one for one in self.sheet.having(use) if self.sheet.hours_of(one) is None]
        return list(dict.fromkeys(timed + untimed * is_fixed))

    def _count(self, use: Use, row: int, hours: Hours) -> int | None:
        found = self._columns[use, hours]
        return self._counts[found[0]][row] if found else None

    def _defects(self, row: int, hours: Hours) -> dict[str, int]:
        found = ((one, self._counts[one][row]) for one in self._columns[Use.DEFECT, hours])
        return {self._defect_names[one]: count for one, count in found if count is not None}

    def _of_well(self, row: int, hours: Hours) -> Tally | None:
        n, dead, alive = (self._count(use, row, hours) for use in (Use.N, Use.DEAD, Use.ALIVE))
        if dead is None and alive is None:
            return None
        if dead is not None and alive is not None:
            if n not in (None, dead + alive):
                raise InputError(f"{dead} dead and {alive} alive do not make {n}")
            n = dead + alive
        if n is None and (n := self.placed[row]) is None:
            raise InputError("there is no n, the number of embryos")
        if (alive or 0) > n:
            raise InputError(f"{alive} alive is more than the {n} embryos")
        tally = Tally(
            n,
            n - (alive or 0) if dead is None else dead,
            self._count(Use.MALFORMED, row, hours),
            self._count(Use.HATCHED, row, hours),
            self._defects(row, hours),
            self._count(Use.UNEXAMINED, row, hours) or 0,
        )
        return tally if n else None

    def _of_embryo(self, row: int, hours: Hours) -> Tally | None:
        """The defects of a dead embryo are dropped: malformation is counted among survivors."""
        dead, alive, malformed, hatched = (
            self._count(use, row, hours)
            for use in (Use.DEAD, Use.ALIVE, Use.MALFORMED, Use.HATCHED)
        )
        words = [
            word for one in self._columns[Use.PHENOTYPE, hours] for word in self._words[one][row]
        ]
        defects = self._defects(row, hours)
        if _says(LOST, words):
            return None
        if _says(DEAD, words) and dead == 0:
            raise InputError("the embryo is given as both dead and alive")
        if dead or alive == 0 or _says(DEAD, words):
            return Tally(1, 1, hatched=hatched)
        if dead is None and alive is None and not words:
            return None
        if not all(ALIVE.fullmatch(headings.key(word)) for word in words):
            defects = {name: int(name in words) for name in self._worded} | defects
            is_malformed = _says(MALFORMED, words) or any(defects.values())
            if is_malformed and _says(NORMAL, words):
                raise InputError("the embryo is given as both normal and malformed")
            malformed = int(is_malformed) if malformed is None else malformed
        if malformed is None and defects:
            is_whole = len(defects) == len(self._columns[Use.DEFECT, hours])
            malformed = 1 if any(defects.values()) else 0 if is_whole else None
        if hatched is None and {"hatched", "unhatched"} & set(words):
            hatched = int("hatched" in words)
        return Tally(1, 0, malformed, hatched, defects)

    def _refuse_other_words(self) -> None:
        """A misspelt "dead" must not become the defect of a living embryo."""
        others = [word for word in self._worded if columns.use_of(word) is not Use.DEFECT]
        for rows in self._words.values() if others else ():
            for row, words in enumerate(rows):
                if not set(others).isdisjoint(words):
                    raise self.sheet.table.error(
                        row,
                        f"not known as a phenotype: {list_some(others, 8)}. Correct that, or say "
                        "that other words are defects",
                    )

    def _settle_blank_words(self, choices: Choices) -> None:
        """Some people write down only what is wrong."""
        for column, rows in self._words.items() if self.is_per_embryo else ():
            hours = self.sheet.hours_of(column) or self.headed_hours[-1]
            empty = [
                row
                for row, words in enumerate(rows)
                if not (words or self._count(Use.DEAD, row, hours))
            ]
            said = [word for words in set(rows) for word in words]
            if choices.blanks == "zero":
                for row in empty:
                    rows[row] = ("normal",)
            elif (
                empty and said and not (choices.blanks or _says(NORMAL, said) or _says(ALIVE, said))
            ):
                raise self._ask_of_blanks(empty[0], column, "normal")

    def _ask_of_blanks(self, row: int, column: Column, none: str) -> InputError:
        cause = f"{column.label} is empty here, and is never {none}"
        return self.sheet.table.error(row, f"{cause}. Say whether blanks are zero or unscored")

    def _settle_blanks(self, choices: Choices) -> None:
        """Some people leave a cell empty for none. A column with no zero in it may be theirs."""
        for column, counts in self._counts.items():
            use = self.sheet.uses[column]
            if use in (Use.N, Use.UNEXAMINED) or None not in counts:
                continue
            if choices.blanks == "zero":
                self._counts[column] = [count or 0 for count in counts]
            elif not (choices.blanks or self.sheet.having(Use.PLACED) or 0 in counts):
                hours = self.sheet.hours_of(column) or self.headed_hours[-1]
                empty = (row for row, count in enumerate(counts) if count is None)
                row = next((row for row in empty if self._may_be_none(use, row, hours)), None)
                if row is not None and any(counts):
                    raise self._ask_of_blanks(row, column, "0")

    def _may_be_none(self, use: Use, row: int, hours: Hours) -> bool:
        """An empty cell needs no explaining where there was nobody left to score."""
        size = self.size(row)
        return use is Use.DEAD or (size or None) != self._count(Use.DEAD, row, hours)


def _count(cell: str) -> int | None:
    if "%" in cell:
        raise ValueError(". Give the number of embryos, not a percentage")
    return cells.worms(cell)


def _yes_or_no(cell: str) -> int | None:
    if headings.is_blank(cell):
        return None
    if (answer := flag(cell)) is None:
        raise ValueError(", not 1 or 0. Counts of several embryos need a column n")
    return int(answer)


def _words(cell: str) -> tuple[str, ...]:
    if headings.key(cell) == "none":
        return ("normal",)
    if headings.is_blank(cell):
        return ()
    if cells.is_number(cell):
        raise ValueError(", a code. Write dead, normal or the defects")
    parts = re.split(r"[;,+|]", name_in(cell).lower().replace("_", " "))
    return tuple(filter(None, map(names.tidy, parts)))


def _says(pattern: re.Pattern[str], words: list[str]) -> bool:
    return any(pattern.fullmatch(headings.key(word)) for word in words)


def _is_a_defect(word: str) -> bool:
    return not any(_says(pattern, [word]) for pattern in (DEAD, NORMAL, ALIVE, MALFORMED, LOST))

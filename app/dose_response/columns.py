"""The headings, words and units that toxicity tables use, and what each of them means."""

import re
from enum import StrEnum
from unicodedata import normalize

from app import limits, names
from app.dose_response.records import Protocol, Role
from app.imports import cells, headings


class Use(StrEnum):
    COMPOUND = "compound"
    CONCENTRATION = "concentration"
    UNIT = "unit"
    CONTROL = "control"
    PLATE = "plate"
    WELL = "well"
    EMBRYO = "embryo"
    HOURS = "hours"
    N = "n"
    DEAD = "dead"
    ALIVE = "alive"
    MALFORMED = "malformed"
    UNEXAMINED = "unexamined"
    HATCHED = "hatched"
    DEFECT = "defect"
    PHENOTYPE = "phenotype"
    PLACED = "placed"
    EXCLUDED = "excluded"
    SOURCE = "source"
    SETTING = "setting"
    IGNORE = "ignore"


DEFECT_PREFIX = "defect: "
SETTINGS = {headings.key(name): name for name in Protocol.model_fields}
SIGN_OF_DEATH = re.compile(r"coagulat\w+|(no|lackof)(heartbeat|somites?(formation)?)")

_FISH = r"(n|no|nr|num|number|of|count|total|cum|cumulative|embryos?|larvae?|fish|eggs?|at|is)*"
_ID = r"(no|nr|num|number|id|name|label)?"
_USES = [
    (re.compile(pattern), use)
    for pattern, use in (
        (
            rf"(test)?(compound|chemical|substance|drug|toxicant|strain|genotype){_ID}",
            Use.COMPOUND,
        ),
        (
            r"(nominal|measured|test)?(conc|concentration|dose)(in)?([mμunp]?(m|gl|gml)|ppm|ppb)?",
            Use.CONCENTRATION,
        ),
        (r"(conc|concentration|dose)?units?", Use.UNIT),
        (r"control(type)?|role", Use.CONTROL),
        (rf"(plate|dish|tank|rep|replicate|trial|experiment|run|batch|clutch){_ID}", Use.PLATE),
        (rf"well{_ID}|(well)?position", Use.WELL),
        (rf"(embryo|larva|fish|individual|animal){_ID}", Use.EMBRYO),
        (r"(time|timepoint|age)?(hpf|dpf|h|hrs?|hours?|days?)?", Use.HOURS),
        (rf"{_FISH}(dead|deaths?|died){_FISH}", Use.DEAD),
        (rf"{_FISH}(alive|live|living|survived?|surviving|survivors){_FISH}", Use.ALIVE),
        (
            rf"{_FISH}(any)?(malformed|malformations?|abnormal|deformed)(survivors|alive)?{_FISH}",
            Use.MALFORMED,
        ),
        (rf"{_FISH}hatch(ed|ing)?{_FISH}", Use.HATCHED),
        (rf"{_FISH}(exposed|tested|scored)?", Use.N),
        (r"unexamined", Use.UNEXAMINED),
        (r"placed", Use.PLACED),
        (r"exclude|excluded", Use.EXCLUDED),
        (r"scoredfrom", Use.SOURCE),
        (r"phenotypes?|status|outcome|defects|observations?", Use.PHENOTYPE),
        (
            r"\w*(o?edema|curved|curvature|bent|necros|ha?emostasis|ha?emorrhage|scoliosis|lordosis"
            r"|shorttail|swimbladder|craniofacial)\w*|chorion",
            Use.DEFECT,
        ),
    )
]
_CONTROLS = [
    (re.compile(rf"({pattern})(ctrl|controls?)?"), role)
    for pattern, role in (
        (r"internal(plate)?|plate|ic", Role.INTERNAL),
        (r"pos|positive|pc", Role.POSITIVE),
        (r"solvent|vehicle|dmso|sc", Role.SOLVENT),
        (r"neg|negative|water|medium|e3|untreated|blank|nc|ctrl|control", Role.NEGATIVE),
        (r"treated|treatment|test|exposed", Role.TREATED),
    )
]
_TIME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)[ _]?(hpf|hours?|hrs?|h|dpf)(?![a-z])", re.I)
_AMOUNT = re.compile(r"(.*?[\d.])\s*([^\W\d_][^\d]*|%)?")
_PREFIXES = {"": 1.0, "m": 1e-3, "μ": 1e-6, "u": 1e-6, "n": 1e-9, "p": 1e-12}
_UNIT = re.compile(r"([mμunp]?)(M|mol/[lL]|g[/_]?[lL]|g[/_]?m[lL])")


def use_of(heading: str) -> Use | None:
    if heading.casefold().startswith(DEFECT_PREFIX):
        return Use.DEFECT
    key = headings.key(_TIME.sub("", heading[:200]))
    if not key or "percent" in key:
        return Use.SETTING if key in SETTINGS else None
    if key in SETTINGS:
        return Use.SETTING
    return next((use for pattern, use in _USES if pattern.fullmatch(key)), None)


def hours_in(heading: str) -> float | None:
    """As in "Dead 48 h"."""
    found = None if heading.casefold().startswith(DEFECT_PREFIX) else _TIME.search(heading)
    return float(found[1]) * (24 if found[2].lower() == "dpf" else 1) if found else None


def defect_in(heading: str) -> str:
    if heading.casefold().startswith(DEFECT_PREFIX):
        return heading[len(DEFECT_PREFIX) :][: limits.MAX_NAME_LENGTH]
    return names.tidy(_TIME.sub("", heading).replace("_", " ").replace("()", "")).lower()


def unit_in(heading: str) -> str:
    found = re.search(r"[(\[](.+)[)\]]|[ _]([mµμunp]?(?:M|g[/_]?m?[lL])|pp[mb])$", heading)
    return (found[1] or found[2].replace("_", "/")).strip() if found else ""


def control_of(cell: str) -> Role | None:
    key = headings.key(cell)
    return next((role for pattern, role in _CONTROLS if pattern.fullmatch(key)), None)


def control_named(compound: str) -> Role | None:
    """A solvent is often named with its strength, as in "0.1% DMSO" or "Vehicle, DMSO"."""
    bare = re.sub(r"[\d.,]+\s*%(\s*[vw]/v)?", "", compound[:200])
    roles = set(map(control_of, re.findall(r"[^\W_]+", bare)))
    role = Role.SOLVENT if roles - {Role.NEGATIVE} == {Role.SOLVENT} else control_of(bare)
    return None if role is Role.TREATED else role


def amount(cell: str) -> tuple[float, str]:
    """A concentration, and its unit if the cell has one."""
    text = names.tidy(cell)
    found = _AMOUNT.fullmatch(text[:100])
    if text.startswith(("-", "−")) and found:
        raise ValueError(", below zero. Give concentrations, not their logarithms")
    value = cells.number(found[1] if found else text, limits.MAX_CONCENTRATION)
    if value is None:
        raise ValueError(". Give every row a concentration, with 0 for controls")
    return value, (found and found[2]) or ""


def scale_of(unit: str) -> tuple[str, float]:
    """What the unit measures, and its size. Units that measure the same can be converted."""
    plain = normalize("NFKC", unit).replace(" ", "")
    if not (found := _UNIT.fullmatch(plain)):
        return plain.casefold(), 1
    per_ml = found[2].lower().endswith("ml")
    return "mass" if found[2][0] == "g" else "moles", _PREFIXES[found[1]] * (1000 if per_ml else 1)


def hours(cell: str, heading: str) -> float:
    found = re.fullmatch(r"(.*?)\s*(hpf|hours?|hrs?|h|dpf|days?|d)?", cells.plain(cell)[:50], re.I)
    value = cells.number(found[1] if found else cell, limits.MAX_HOURS)
    if value is None:
        raise ValueError(". Give every row a time")
    unit = (found and found[2]) or heading
    in_days = re.search(r"dpf|day|\bd\b", unit, re.I)
    if in_days and value * 24 > limits.MAX_HOURS:
        raise ValueError(f", later than {limits.MAX_HOURS} hours")
    return value * 24 if in_days else value

"""The words that labs put over columns and into cells, and what each of them means."""

import re
from functools import lru_cache
from unicodedata import normalize

from app.imports.reading import Fate, Role
from app.survival.ledger import CensorReason

BLANKS = frozenset(["", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "nd", "."])
TOTALS = frozenset(
    ["total", "totals", "grand total", "subtotal", "sum", "mean", "average", "avg", "median"]
)
# These can be names too, as SD for a standard diet, but not just under a total.
SPREADS = re.compile(r"(sd|se|sem|std|stdev|stddev|stderr|n|count|min|max|ci|cv)")
SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|DIV/0!|VALUE!|NAME\?|NUM!)")

LONGEST_HEADING = 300  # letters looked at, so that no pattern is slow on a huge cell

_BRACKETS = re.compile(r"\([^)]*\)|\[[^\]]*\]")
_UNIT = r"(in)?(days?|d|hours?|hrs?|h|weeks?|minutes?|mins?)?"
_NUMBER = r"(n|no|nr|num|number|id|name|label)?"
_OF_WORMS = (
    r"(n|no|nr|num|number|of|count|new|newly|today|daily|worms?|animals?"
    r"|total|tot|cum|cumul|cumulative|accumulated|running|sofar|todate)*"
)
_LIFESPAN = (
    r"(age|days?|time)(at|of|to|until)?(death|event)(raw)?|(death|event)(age|days?|time)"
    r"|life(span|time)|longevity|survival(time|days?)|days?(lived|survived|died)"
)
_SINCE = r"(elapsed|old|no|number|(of)?adult(hood)?|(post|since|after|from|on)\w+)?"
# Where a table has several, the earliest here is taken.
TIMES = [
    re.compile(pattern)
    for pattern in (
        rf"({_LIFESPAN}){_UNIT}",
        rf"(adult|elapsed|assay|scoring)?(days?|d){_SINCE}",
        rf"(adult)?age{_UNIT}{_SINCE}",
        rf"(elapsed)?(time|timepoint|t|x){_UNIT}{_SINCE}",
        rf"(hours?|hrs?|h|weeks?|minutes?){_SINCE}",
    )
]
_STRAIN = r"(worm)?(strain|genotype|mutant|allele|line|background)+(name|id)?"
_TREATMENT = (
    r"\w*(treatment|compound|drug|rnai|diet|food|bacteria|concentration|dose|dosage)"
    r"(gene|name|source|type|clone|[uµμmn]m|\d)*|conc|gene|fudr|temp|\w*temperature(c)?"
)
_ROLES = [
    (re.compile(pattern), role)
    for pattern, role in (
        (r"assay", Role.ASSAY),
        (rf"(bio|biological|tech|technical)?(rep|replicate|repeat){_NUMBER}", Role.REPEAT),
        (rf"(trial|experiment|expt?|run|batch|block|assay){_NUMBER}", Role.REPEAT),
        (rf"(plate|dish|well){_NUMBER}", Role.PLATE),
        (rf"(experimental)?(condition|group|arm|cohort){_NUMBER}\d?|sex", Role.CONDITION),
        (f"{_STRAIN}|{_TREATMENT}", Role.CONDITION),
        (
            r"(dateof)?(start|starting|setup|birth|born|hatch|egglay|l4|day0|dayzero)date"
            r"|date(of)?(start|started|setup|birth|born|hatch|l4|day0)|dob|setup|born",
            Role.START_DATE,
        ),
        (r"censor(ed|ing)?(date|day|age|on)|(date|day|age)(of|at)?censor\w*", Role.CENSORED_ON),
        (
            r"(death|obs|observation|event|end|scoring|count)?date"
            r"((of)?death|died|dead|scored|observed)?|dod|diedon",
            Role.DATE,
        ),
        *((time.pattern, Role.DAY) for time in TIMES),
        (rf"{_OF_WORMS}(alive|live|living|surviving|survivors|remaining){_OF_WORMS}", Role.ALIVE),
        (rf"{_OF_WORMS}(dead|deaths?|died){_OF_WORMS}", Role.DEAD),
        (rf"(is)?{_OF_WORMS}(cens|censor|censors|censored|censoring){_OF_WORMS}", Role.CENSORED),
        (r"(censor(ed|ing)?)?reason(forcensoring)?", Role.REASON),
        (r"(death|event|survival|vital)?status|event|observed|outcome|fate|state", Role.STATUS),
        (r"(event)?(frequency|freq)|count|number", Role.WEIGHT),
        (rf"{_OF_WORMS}(total|n|start|starting|initial|n0|atstart|atrisk){_OF_WORMS}", Role.START),
        (r"excluded?", Role.EXCLUDED),
        (r"method|countedby", Role.METHOD),
        (r"lastphotographed", Role.VANISHED),
        (r"iscontrol", Role.CONTROL),
        (r"day(0|zero)means", Role.DAY_ZERO),
    )
]
_BOOKKEEPING = re.compile(
    r"\b(notes?|comments?|remarks?|reason|description|position|location|row|column|device|scanner"
    r"|tech|technique|scorer|scored|operator|person|observer|initials|units?|incubator|date|id|doi"
    r"|flag|duration|gap|size|risk|halted|assumed|died after|annotation|observation|analysis)\b"
    r"|^(worm|animal|individual|subject|source|lab)( no| number)?$"
)
_DERIVED = re.compile(
    r"%|\b(percent|percentage|fraction|proportion|survival|mean|average|avg|median|sum|sd|stdev"
    r"|sem?|index|id|unnamed|notes?|comments?)\b"
)
_MEASURE = (
    r"(?:(?:cumulative|cum\.?|total|new)[ _])?"
    r"(?:dead|deaths|died|alive|live|censored|censor|cens|bagged|ruptured|lost|missing|burrowed)"
)
_MEASURED = [
    re.compile(rf"(?P<name>.+?)[\s_.:(-]+(?P<measure>{_MEASURE})\)?", re.IGNORECASE),
    re.compile(rf"(?P<measure>{_MEASURE})[\s_.:-]+(?P<name>.+)", re.IGNORECASE),
]
_REASONS = [
    (re.compile(pattern), reason)
    for pattern, reason in (
        (r"crawl|escap|wall|desic|dried|fled", CensorReason.CRAWLED_OFF),
        (r"burrow", CensorReason.BURROWED),
        (r"bag|matricid|internalhatch", CensorReason.BAGGED),
        (r"ruptur|explod|burst|extru|vulva|^pvl$", CensorReason.RUPTURED),
        (r"killed|handling|accident", CensorReason.KILLED),
        (r"platelost|contam|mou?ld", CensorReason.PLATE_LOST),
        (r"lost|missing|^(censored)?other$", CensorReason.OTHER),
    )
]
_LOSS = re.compile(
    "|".join(pattern.pattern for pattern, _ in _REASONS)
    + r"|cens|exclu|discard|remov|alive|fung|gone|disappear|not found|walked|^c$"
)
_SUM = r"all(?: plates)?|pool(?:ed)?|combined|merged|overall|(?:sub)?totals?|tot|sum"
_SUMMED = [
    re.compile(rf"(?:(?P<name>.+?)[\s_,.:/(-]+)??(?P<sum>{_SUM})\)?", re.IGNORECASE),
    re.compile(rf"(?P<sum>{_SUM})[\s_:-]+(?P<name>.+)", re.IGNORECASE),
]
_DOSE_UNIT = re.compile(r"(?<![\d\s])\s*[\s(\[_]([uµμmn]M|[uµμmn]g/m[lL])[)\]]?$")
_ABOUT_A_ROW = re.compile(r"(worm|animal|individual)(no|nr|num|number)?|no|temp(erature)?c?")
_SIZE = re.compile(r"[(\[]?\bn ?= ?(\d{1,5})\b(?: worms)?[)\]]?", re.IGNORECASE)
_PER_PLATE = re.compile(
    r"\b(\d{1,4}) (?:worms|animals)|(?:worms|animals) ?(?:per |/)plate\W+(\d{1,4})\b", re.IGNORECASE
)
_DAY_ZEROS = {"l4": r"\bl4\b", "adult": "adult", "egg": r"\begg", "exposure": "exposure"}
_FATES: list[tuple[re.Pattern[str], Fate]] = [
    (re.compile(r"d|dead|deaths?|died|deceased|event"), "dead"),
    (re.compile(r"c|cens|censor\w*"), "censored"),
    (re.compile(r"alive|live|living"), "alive"),
]
_TIME_UNITS = {
    "days": "days?|d",
    "hours": "hours?|hrs?|h",
    "minutes": "minutes?|mins?",
    "weeks": "weeks?|wks?",
}


def key(heading: str) -> str:
    """Drops case, punctuation and anything in brackets, as in "Age (days)"."""
    text = normalize("NFKC", heading[:LONGEST_HEADING]).casefold().replace("%", "percent")
    if "percent" not in text:
        text = _BRACKETS.sub("", text)
    return re.sub(r"[\W_]", "", text)


@lru_cache(maxsize=4096)
def role_of(heading: str) -> Role | None:
    if len(heading) > 80 or heading.startswith("'"):
        return None
    squashed = key(heading)
    return next((role for pattern, role in _ROLES if pattern.fullmatch(squashed)), None)


def time_rank(heading: str) -> int:
    """Zero for a heading that says that it is the age at death."""
    return next((n for n, time in enumerate(TIMES) if time.fullmatch(key(heading))), len(TIMES))


def _words(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[^\w%]|_", " ", heading)
    return " ".join(spaced.lower().split())


def time_unit(heading: str) -> str | None:
    found = (
        unit for unit, words in _TIME_UNITS.items() if re.search(rf"\b({words})\b", _words(heading))
    )
    return next(found, None)


def is_strain(heading: str) -> bool:
    return bool(re.fullmatch(_STRAIN, key(heading)))


def is_treatment(heading: str) -> bool:
    return bool(re.fullmatch(_TREATMENT, key(heading))) and "temp" not in key(heading)


def is_a_dose(heading: str) -> bool:
    """As "Metformin (mM)"."""
    return bool(_DOSE_UNIT.search(heading[:LONGEST_HEADING]))


def is_no_condition(heading: str) -> bool:
    """Whether numbers so headed, among columns of conditions, are about the row instead."""
    is_about_a_row = _ABOUT_A_ROW.fullmatch(key(heading)) or heading == "#"
    return bool(is_about_a_row) and not heading.startswith("'")


def is_bookkeeping(heading: str) -> bool:
    """Whether a column so headed is known not to tell conditions apart."""
    return bool(_BOOKKEEPING.search(_words(heading))) or is_derived(heading)


def is_derived(heading: str) -> bool:
    """Whether numbers so headed are surely not one plate's or condition's worms."""
    return not heading.startswith("'") and bool(_DERIVED.search(_words(heading)))


def name_and_measure(heading: str) -> tuple[str, str] | None:
    """The two parts of a heading such as "N2 dead"."""
    for pattern in () if heading.startswith("'") else _MEASURED:
        if found := pattern.fullmatch(heading[:LONGEST_HEADING]):
            return found["name"], found["measure"]
    return None


def is_running_total(heading: str) -> bool:
    return bool(re.search(r"\bcum|\baccum|running|so far|to date", _words(heading)))


def is_a_total(heading: str) -> bool:
    """Over the days, perhaps, or only over the day's plates or reasons."""
    return bool(re.search(r"\b(total|tot|sum)\b", _words(heading)))


def name_and_sum(name: str) -> tuple[str, str] | None:
    """The two parts of a name such as "N2 pooled"."""
    found = (pattern.fullmatch(name[:LONGEST_HEADING]) for pattern in _SUMMED)
    return next(((match["name"] or "", match["sum"]) for match in found if match), None)


def names_a_sum(name: str) -> bool:
    return name_and_sum(name) is not None


def name_and_size(name: str) -> tuple[str, str]:
    """The two parts of a name such as "N2 (n=30)". The second is empty if it gives no n."""
    found = None if name.startswith("'") else _SIZE.search(name[:LONGEST_HEADING])
    bare = found and f"{name[: found.start()].rstrip(' ,;:')} {name[found.end() :]}".strip()
    return (bare, found[1]) if found and bare else (name, "")


def size_in(caption: str) -> int | None:
    """The worms that a title speaks of, as "n = 30" or "30 worms per plate"."""
    found = _SIZE.search(caption) or _PER_PLATE.search(caption)
    return int(next(filter(None, found.groups()))) if found else None


def tells_of_a_loss(note: str) -> bool:
    return bool(_LOSS.search(note[:LONGEST_HEADING].lower()))


def says_censored(note: str) -> bool:
    return bool(re.search(r"(?<!not )\b(cens|exclu)", note[:LONGEST_HEADING].lower()))


def is_for_notes(heading: str) -> bool:
    return bool(re.search(r"\b(notes?|comments?|remarks?)\b", _words(heading)))


def day_zero_in(text: str) -> str | None:
    """What day 0 means, as an assay stores it."""
    words = _words(text[:LONGEST_HEADING])
    return next((meaning for meaning, said in _DAY_ZEROS.items() if re.search(said, words)), None)


def reason_of(text: str) -> CensorReason | None:
    squashed = key(text)
    return next((reason for pattern, reason in _REASONS if pattern.search(squashed)), None)


def fate_of(text: str) -> Fate | None:
    fate = next((fate for pattern, fate in _FATES if pattern.fullmatch(key(text))), None)
    may_be_a_death = re.search(r"\b(dead|died|death)\b", _words(text[:LONGEST_HEADING]))
    return fate or ("censored" if reason_of(text) and not may_be_a_death else None)


def legend_in(heading: str) -> dict[str, Fate]:
    """The codes that a heading such as "Censor (1 = dead)" explains."""
    text = heading[:LONGEST_HEADING].lower()
    pairs = re.findall(r"\b(\d) ?[=:] ?([a-z]+)", text)
    pairs = pairs or [pair[::-1] for pair in re.findall(r"([a-z]+) ?[=:] ?(\d)\b", text)]
    fates = ((code, fate_of(word)) for code, word in pairs)
    return {code: "dead" if fate == "dead" else "censored" for code, fate in fates if fate}


def is_a_share(heading: str) -> bool:
    return bool(re.search(r"%|percent|fraction|proportion|survival", _words(heading)))


def measure_of(text: str) -> Role | None:
    """What a row or column with this label counts, if the label says no more than that."""
    role = role_of(text)
    if role in (Role.ALIVE, Role.DEAD, Role.CENSORED, Role.START):
        return role
    is_a_loss = reason_of(text) and re.fullmatch(r"[^\W\d]+([ _](off|out|in handling))?", text)
    return Role.CENSORED if is_a_loss else None


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in BLANKS


def guarded(name: str, *, as_heading: bool = False, from_formulas: bool = True) -> str:
    """A name for export, behind an apostrophe if a spreadsheet or an import would misread it."""
    misread = _is_special(name) or (as_heading and _is_no_plain_heading(name))
    return f"'{name}" if misread or (from_formulas and _is_formula(name)) else name


def unguarded(cell: str) -> str:
    name = cell[1:]
    if cell[:1] == "'" and (_is_special(name) or _is_formula(name) or _is_no_plain_heading(name)):
        return name
    return cell


def _is_formula(name: str) -> bool:
    return name.startswith(("=", "+", "-", "@"))


def _is_special(name: str) -> bool:
    return bool(name) and (
        name.strip(" :").lower() in TOTALS or is_blank(name) or name.startswith(("'", "#", "%"))
    )


def _is_no_plain_heading(name: str) -> bool:
    has_parts = name_and_measure(name) or name_and_size(name)[1]
    is_known = role_of(name) or is_derived(name) or is_no_condition(name)
    return bool(is_known or has_parts or name.endswith(":"))

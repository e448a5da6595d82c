"""How often the dose-response intervals hold the truth, in simulated assays.

python -m benchmarks.dose_response [ASSAYS_PER_DESIGN]
"""

import math
import sys
import time
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

from app.dose_response.curve import Group, Link
from app.dose_response.endpoint import DEATH, MALFORMATION, fit, teratogenic_index
from cli.output import print_table

TRUE_INDEX = 2.0


@dataclass(frozen=True)
class Design:
    name: str
    concentrations: int = 5
    fold: float = 2.0
    wells: int = 1
    embryos: int = 20
    slope: float = 2.5  # logits for an e-fold rise
    background: float = 0.0
    correlation: float = 0.0  # between the embryos of a well
    link: Link = Link.LOGIT


DESIGNS = (
    Design("5 × 20 embryos"),
    Design("5 × 20, probit", link=Link.PROBIT),
    Design("5 × 20, steep", slope=6),
    Design("5 × 20, shallow", slope=1.2),
    Design("5 × 20, 5% background", background=0.05),
    Design("10 × 14, 10% background", concentrations=10, embryos=14, background=0.1),
    Design("6 × 3 wells of 25", concentrations=6, wells=3, embryos=25),
    Design("The same, wells differ", concentrations=6, wells=3, embryos=25, correlation=0.08),
)


def share(design, concentrations, half):
    with np.errstate(divide="ignore"):
        eta = design.slope * np.log(concentrations / half)
    rise = expit(eta) if design.link is Link.LOGIT else ndtr(eta / 1.7)
    return design.background + (1 - design.background) * rise


def respond(design, concentrations, n, half, random):
    rates = share(design, concentrations, half)
    if design.correlation:
        size = 1 / design.correlation - 1
        rates = random.beta(rates * size + 1e-9, (1 - rates) * size + 1e-9)
    events = random.binomial(n, rates)
    return tuple(map(Group, concentrations.tolist(), n.tolist(), events.tolist())), events


def holds(found, truth):
    return (found.lower or 0) <= truth <= (found.upper or math.inf)


def simulate(design, assays, random):
    tested = design.fold ** np.arange(design.concentrations)
    concentrations = np.repeat([0, *tested], design.wells)
    n = np.full(len(concentrations), design.embryos)
    seen = defaultdict(list)
    for _ in range(assays):
        lc50 = design.fold ** (design.concentrations / 2 + random.uniform(-0.5, 0.5))
        groups, dead = respond(design, concentrations, n, lc50, random)
        death = fit(groups, design.link, DEATH)
        groups, _ = respond(design, concentrations, n - dead, lc50 / TRUE_INDEX, random)
        ec50 = fit(groups, design.link, MALFORMATION).half
        index = teratogenic_index(death.half, ec50)
        seen["Has an LC50"].append(death.half.estimate is not None)
        for name, found, truth in (
            ("LC50", death.half, lc50),
            ("EC50", ec50, lc50 / TRUE_INDEX),
            ("Index", index, TRUE_INDEX),
        ):
            if found.estimate:
                seen[name].append(holds(found, truth))
            elif found.lower or found.upper:
                seen["Bounds"].append(holds(found, truth))
        if death.curve:
            at = random.choice(tested, 1)
            lower, upper = death.curve.band(at)
            seen["Band"].append(lower[0] <= share(design, at, lc50)[0] <= upper[0])
    return seen


def main(assays):
    columns = ["Has an LC50", "LC50", "EC50", "Index", "Band", "Bounds"]
    rows, started = [], time.process_time()
    for seed, design in enumerate(DESIGNS):
        seen = simulate(design, assays, np.random.default_rng(seed))
        cells = [f"{np.mean(seen[c]):.1%} of {len(seen[c])}" if seen[c] else "" for c in columns]
        rows.append([design.name, *cells])
    print_table(["Design", *columns], rows)
    print(f"\n{time.process_time() - started:.0f} s of CPU")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)

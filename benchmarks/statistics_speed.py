"""Time the statistics pages on a real server, and the same sums by looping over lifelines.

    python -m benchmarks.statistics_speed

The assays are simulated and finished: each condition has four plates of 25 worms, scored daily.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from lifelines import KaplanMeierFitter
from lifelines.statistics import logrank_test
from lifelines.utils import restricted_mean_survival_time

from app.statistics.analysis import Analysis
from app.statistics.choices import Choices
from app.statistics.trials import Arm, Trial
from app.statistics.views import View
from app.survival.summary import observe
from benchmarks.lab import peak_memory_mb, report
from tests.conftest import WORMCAST
from tests.server import Server
from tests.simulated_arms import import_assay, simulated_arm, simulated_table

PLATES = {"plates": 4, "worms": 25}


def time_pages(scales_days: dict[str, float], folder: Path) -> None:
    table = simulated_table(scales_days, **PLATES)
    with Server(folder / "lab", "--no-worker") as server:
        api = server.api()
        import_assay(api, "Timed", table, control="c0")

        def get(path: str) -> None:
            api.get(path).raise_for_status()

        report("the first page after a start", lambda: get("/assays/1/statistics"))
        for view in View:
            report(f"page: {view}", lambda view=view: get(f"/assays/1/statistics?view={view}"), 5)
        report("figure as SVG", lambda: get("/api/assays/1/statistics/figure.svg"), 3)
        body = {"title": "Timed", "choices": {"covariate": ["condition"]}}
        report("freeze", lambda: api.post("/api/assays/1/reports", json=body).raise_for_status())
        print(f"  the web server's peak memory: {peak_memory_mb(server.process.pid):.0f} MB")
    (folder / "table.csv").write_bytes(table)
    command = [WORMCAST, "stats", folder / "table.csv", "--control", "c0"]
    report("`wormcast stats`, whole command", lambda: subprocess.check_output(command), 3)


def time_against_lifelines(scales_days: dict[str, float]) -> None:
    random = np.random.default_rng(1)
    arms = {name: simulated_arm(random, scale_days=s, **PLATES) for name, s in scales_days.items()}
    worms = []
    for table in (arm.table for arm in arms.values()):
        counts = np.append(table.dead, table.censored).astype(int)
        days, died = np.tile(table.days, 2), np.repeat([True, False], len(table.days))
        worms.append((np.repeat(days, counts), np.repeat(died, counts)))

    def ours() -> object:
        trial = Trial("", [Arm(name, observe(arm.plates)) for name, arm in arms.items()])
        return Analysis([trial], Choices(control="c0")).results

    def theirs() -> None:
        for days, died in worms:
            restricted_mean_survival_time(KaplanMeierFitter().fit(days, died), days.max())
        for days, died in worms[1:]:
            logrank_test(worms[0][0], days, worms[0][1], died)

    report("tables and tests against the control", ours, 3)
    report("curves, means and log-rank with lifelines", theirs, 3)


def main() -> None:
    for conditions in (12, 200):
        print(f"{conditions} conditions of 100 worms")
        scales_days = {f"c{at}": 20 + 8 * at / conditions for at in range(conditions)}
        with tempfile.TemporaryDirectory() as folder:
            time_pages(scales_days, Path(folder))
        time_against_lifelines(scales_days)


if __name__ == "__main__":
    main()

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from python_calamine import CalamineWorkbook

from tests.simulated_arms import DAILY, MON_WED_FRI, simulated_plate

ODD_NAME = "=_$x^2$ <b>&"


@pytest.fixture
def table(tmp_path):
    """Simulated, with quiet days left out. Only the last condition is scored three days a week."""
    random, lines = np.random.default_rng(1), ["condition,plate,day,dead,censored"]
    for name, days in (("N2", DAILY), (ODD_NAME, DAILY), ("sparse", MON_WED_FRI)):
        for plate in "123":
            counts = simulated_plate(random, days, quiet_days=False).counts
            lines += [f"{name},{plate},{one.day},{one.dead},{one.censored}" for one in counts]
    (tmp_path / "table.csv").write_text("\n".join(lines))
    return tmp_path / "table.csv"


def test_the_command_gives_the_papers_mean_and_says_how_losses_were_counted(wormcast, shared_data):
    result = json.loads(
        wormcast("stats", shared_data / "metformin_assay/counts.csv", "--json").stdout
    )
    (condition,) = result["conditions"]
    assert (condition["n"], round(condition["mean"], 2)) == (101, 18.64)
    assert "every loss was counted as a death" in result["notes"][0]


def test_the_command_refuses_a_likely_typo_in_one_line_until_it_is_confirmed(wormcast, tmp_path):
    table = tmp_path / "counts.csv"
    table.write_text("condition,day,alive\nN2,0,10\nN2,2,4\nN2,4,9\n")
    refused = wormcast("stats", table)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (1, "", 1)
    assert "day 4: 9 worms counted, but only 4 on day 2" in refused.stderr
    (condition,) = json.loads(wormcast("stats", table, "--confirm-rises", "--json").stdout)[
        "conditions"
    ]
    assert (condition["dead"], condition["censored"], condition["median"]) == (1, 9, None)


def test_only_pairs_scored_on_different_days_are_compared_on_intervals(wormcast, table):
    alike, *unlike = json.loads(wormcast("stats", table, "--json").stdout)["comparisons"]
    assert (alike["test"], alike["p"]) == ("log-rank", alike["logrank_p"])
    assert [pair["test"] for pair in unlike] == ["log-rank on shared intervals"] * 2
    assert all(pair["p"] != pair["logrank_p"] for pair in unlike)


def test_the_choices_of_the_page_are_options(wormcast, table):
    doses = [
        ("--trait", "dose", name, dose) for dose, name in enumerate(["N2", ODD_NAME, "sparse"])
    ]
    printed = wormcast(
        *("stats", table, "--control", "SPARSE", "--test", "gehan", "--correction", "bonferroni"),
        *("--covariate", "dose", *(word for dose in doses for word in dose)),
        *("--trend", "N2", "--trend", ODD_NAME, "--trend", "sparse"),
    ).stdout
    for words in (
        "Against sparse",
        "Wilcoxon test, with the Bonferroni",
        "dose, per unit",
        "Trend",
    ):
        assert words in printed


def test_names_stay_text_in_the_figure_and_the_table(wormcast, table, tmp_path):
    svg, xlsx = tmp_path / "figure.svg", tmp_path / "table.xlsx"
    wormcast(
        "stats", table, "--control", "N2", "--figure", svg, "--summary", xlsx
    ).check_returncode()
    assert {f"{ODD_NAME} (n = 99)", "Survival (%)"} <= set(
        ElementTree.parse(svg).getroot().itertext()
    )
    _, header, _, odd, *_ = (
        CalamineWorkbook.from_path(xlsx).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    assert (header[1], odd[0], odd[1][-3:]) == ("Dead/censored/total", ODD_NAME, "/99")


def test_a_grey_figure_has_no_colour(wormcast, table, tmp_path):
    wormcast(
        "stats", table, "--figure", tmp_path / "a.png", "--grey", "--plot", "cumulative-hazard"
    )
    pixels = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"))
    assert pixels.shape[1] == 2100 and pixels.min() == 0 and not np.ptp(pixels, axis=2).any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--control", "N3"], 'There is no condition "N3". Choose from N2'),
        (["--figure", "figure.gif"], "must end in .svg or .pdf or .png"),
        (["--trend", "N2"], "three or more different conditions"),
        (["--covariate", "dose"], 'N2 has no "dose"'),
        (["--rho", "-1"], "--rho: Input should be greater than or equal to 0"),
    ],
)
def test_a_wrong_choice_is_named_in_one_line(wormcast, table, options, cause):
    refused = wormcast("stats", table, *options)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (1, "", 1)
    assert cause in refused.stderr


def test_the_planner_asks_for_more_plates_for_a_smaller_change(wormcast):
    small, large = (
        json.loads(wormcast("plan", "--change-percent", change, "--json").stdout)
        for change in (5, 20)
    )
    assert small["needed"]["plates"] > 4 * large["needed"]["plates"]
    assert "Plates per condition" in wormcast("plan").stdout
    assert "at least 0.1%" in wormcast("plan", "--change-percent", 0).stderr

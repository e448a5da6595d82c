"""Real assays against R's glm and the values that ecotox documents."""

import csv
import json

import pytest

HEADER = "compound,concentration,n,dead\n"


@pytest.fixture
def rows(shared_data):
    def rows(name):
        with (shared_data / "zebrafish" / name).open() as file:
            return list(csv.DictReader(file))

    return rows


def as_table(rows):
    return HEADER + "".join(f'"{name}",{dose},{n},{dead}\n' for name, dose, n, dead in rows)


def test_biobide_agrees_with_glm(rows, compounds):
    found = compounds(
        as_table(
            (
                row["chemical"] + row["endpoint"],
                1e6 * 10 ** float(row["conc"]),
                row["N"],
                row["n_in"],
            )
            for row in rows("biobide/zfishdev_all.csv")
        )
    )
    references = rows("biobide/computed_reference_fits_uM.csv")
    assert len(references) == 31
    for row in references:
        lc50 = found[row["chemical"] + row["endpoint"]]["lc50"]
        assert lc50["estimate"] == pytest.approx(float(row["glm_logit_ED50"]), rel=1e-5)
        assert lc50["lower"] < lc50["estimate"] < (lc50["upper"] or float("inf"))


def test_the_classic_tables_agree_with_glm_as_lc50_and_as_ec50(rows, compounds):
    doses = [
        (name + row.get(group, "").removesuffix(".0"), row[dose], row[n], row[dead])
        for name, group, dose, n, dead in (
            ("selenium", "type", "conc", "total", "dead"),
            ("daphnids", "time", "dose", "total", "no"),
            ("deguelin", "", "dose", "n", "r"),
            ("finney71", "", "dose", "total", "affected"),
        )
        for row in rows(f"drc/{name}.csv")
        if float(row[dose])
    ]
    lethal = compounds(as_table(doses))
    with_deaths = ((name, dose, float(n) + 3, f"3,{events}") for name, dose, n, events in doses)
    teratogenic = compounds(as_table(with_deaths).replace("dead", "dead,malformed"))
    for row in rows("drc/computed_reference_fits.csv")[:8]:
        name, reference = row["dataset"] + row["group"], float(row["glm_logit_ED50"])
        assert lethal[name]["lc50"]["estimate"] == pytest.approx(reference, rel=1e-5)
        assert teratogenic[name]["ec50"]["estimate"] == pytest.approx(reference, rel=1e-5)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_lamprey_agrees_with_the_documented_values_and_limits(rows, compounds, link):
    tanks = [row for row in rows("lamprey/lamprey_tox.csv") if float(row["nominal_dose"])]
    table = as_table((row["month"], row["dose"], row["total"], row["response"]) for row in tanks)
    found = compounds(table, "--link", link)
    for row in rows("lamprey/documented_lc50.csv"):
        if row["link"] == link:
            lc50 = found[row["month"]]["lc50"]
            assert lc50["estimate"] == pytest.approx(float(row["LC50"]), rel=0.001)
            limits = [float(row["LCL"]), float(row["UCL"])]
            assert [lc50["lower"], lc50["upper"]] == pytest.approx(limits, rel=0.02)


def test_every_tanguay_compound_gets_a_fit_or_a_reason(shared_data, wormcast):
    done = wormcast("dose-response", shared_data / "zebrafish/tanguay/derived_counts.csv", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    found = json.loads(done.stdout)["compounds"]
    assert len(found) == 140  # one more than its list of chemicals has
    for one in found:
        for measure in ("lc50", "ec50", "teratogenic_index"):
            assert (one[measure]["estimate"] is None) == bool(one[measure]["reason"])
    assert sum(one["lc50"]["estimate"] is not None for one in found) == 5

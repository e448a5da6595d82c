import json

import pytest
from click.testing import CliRunner

from cli.dose_response import dose_response


@pytest.fixture
def run(tmp_path):
    """The command, in this process, on a path or on the text of a table."""

    def run(table, *options):
        if isinstance(table, str):
            (tmp_path / "table.csv").write_text(table)
            table = tmp_path / "table.csv"
        arguments = [str(table), *map(str, options)]
        return CliRunner().invoke(dose_response, arguments, catch_exceptions=False).stdout

    return run


@pytest.fixture
def compounds(run):
    def compounds(table, *options):
        return {one["name"]: one for one in json.loads(run(table, "--json", *options))["compounds"]}

    return compounds

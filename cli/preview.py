"""`wormcast preview`: how a table is read, before anything is worked out from it."""

from dataclasses import asdict

import click

from app.imports.reading import LAYOUT_WORDS, Findings
from cli.output import json_option, print_json, print_table
from cli.tables import as_line, reading_options, settled


@click.command()
@reading_options
@json_option
def preview(findings: Findings, as_json: bool) -> None:
    """Show how each column of TABLE is read, and the totals that follow."""
    from app.survival.summary import observe

    totals = []
    for condition in findings.conditions:
        summary = observe(settled(condition)).summary
        totals.append(
            {
                "assay": condition.assay,
                "condition": condition.name,
                "plates": len(condition.plates),
                "worms": summary.n,
                "dead": summary.dead,
                "censored": summary.censored - summary.alive,
                "alive": summary.alive,
                "mean": round(summary.mean, 2),
            }
        )
    remarks = list(map(as_line, findings.remarks))
    if as_json:
        read_as = {"layout": findings.layout, "columns": list(map(asdict, findings.columns))}
        print_json({**read_as, "conditions": totals, "remarks": remarks})
        return
    assert findings.layout
    click.echo(f"{LAYOUT_WORDS[findings.layout]} (--layout {findings.layout})\n")
    if findings.columns:
        rows = ([use.label, use.role, ", ".join(use.examples)] for use in findings.columns)
        print_table(["Column", "Read as", "Begins"], rows)
        click.echo()
    print_table([key.capitalize() for key in totals[0]], (list(row.values()) for row in totals))
    for remark in remarks:
        click.echo(f"\n{remark}")

"""`omc lookout`: scans a task and the workspace for danger."""

import sys
from pathlib import Path

import click

from omc.cli.printing import json_option, print_json, say
from omc.cli.run_options import read_task
from omc.core.errors import UsageError
from omc.project.place import locate
from omc.runs.lookout import scan_brief, scan_workspace


@click.group()
def lookout() -> None:
    """Look for danger before an agent is left alone."""


@lookout.command()
@click.option("--brief", metavar="TEXT", help="The task, @FILE, or - for stdin.")
@click.option("--strict", is_flag=True, help="Exit 1 if a finding is of high severity.")
@json_option
def scan(brief: str | None, strict: bool, as_json: bool) -> None:
    """Scan a brief and the workspace for destructive commands, secrets and unsaved work. It changes nothing."""
    if brief is not None and not brief.strip():
        raise UsageError("--brief is empty.")
    file = Path(brief[1:]) if brief and brief.startswith("@") and " " not in brief else None
    text = read_task(() if file or not brief else (brief,), file, may_be_empty=True)
    place = locate()
    findings = list(scan_brief(text))
    if place.has_git:
        findings += scan_workspace(place.git())
    findings.sort(key=lambda finding: ("high", "medium", "low").index(finding.severity))
    is_risky = any(finding.severity == "high" for finding in findings)
    if as_json:
        print_json({"verdict": "review-recommended" if is_risky else "clear", "findings": findings})
    else:
        say("\n".join(map(str, findings)) or "Nothing found.")
    sys.exit(strict and is_risky)

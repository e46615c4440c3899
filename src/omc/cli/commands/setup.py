"""The commands that install omc in a host, check it, update it and remove it."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import click

from omc.cli.install_options import project_option, scope
from omc.cli.printing import json_option, print_json, say, warn
from omc.core.text import count
from omc.hosts import maintenance
from omc.hosts.install.contract import Finding
from omc.importer.warnings import ignored_settings
from omc.project.place import locate

MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}
TURN_GATE_QUESTION = (
    "Should omc run your project's checks after every turn that changes code, with no keyword? "
    "It sends the model back at most twice, and pays for no review."
)

host_option = click.option(
    "--host", "hosts", multiple=True, metavar="NAME", help="claude, codex, gemini, opencode or dcode."
)


@click.command()
@host_option
@project_option
@click.option(
    "--gate-turns",
    type=click.Choice(["off", "checks", "review"]),
    help="Gate every turn that changed code, with no keyword: with checks and proof, or also with a paid review.",
)
@click.option("--installed", is_flag=True, hidden=True)
@json_option
def setup(hosts: tuple[str, ...], project: bool, gate_turns: str | None, installed: bool, as_json: bool) -> None:
    """Install omc's roles, modes, skills and tools into every host that is found. It is safe to run again."""
    lines = maintenance.reinstall() if installed else maintenance.set_up(hosts, scope(project))
    if not installed:
        lines = chain(lines, _choose_turn_gate(gate_turns, scope(project), may_ask=not as_json))
    _print_lines(lines, as_json)
    warn(ignored_settings(locate()))


@click.command()
@host_option
@project_option
@json_option
def uninstall(hosts: tuple[str, ...], project: bool, as_json: bool) -> None:
    """Stop what omc is running, and take it out of every host. Your settings for omc, runs and branches stay."""
    lines = maintenance.uninstall(hosts, scope(project))
    _print_lines(lines or ["omc was not set up."], as_json)


@click.command()
@click.option("--force", is_flag=True, help="Replace files that differ, and keep a copy of each.")
@json_option
def init(force: bool, as_json: bool) -> None:
    """Write the roles and workflows into this project's .deepagents/, which dcode reads and a team can commit."""
    from omc.deep.layout import write_layout

    outcome = write_layout(locate().workspace, force)
    if as_json:
        return print_json(vars(outcome))
    if outcome.written:
        say(f"Wrote {count(len(outcome.written), 'file')} in .deepagents/.")
    else:
        say("Nothing needed writing.")
    if outcome.kept:
        say(f"Kept these, which differ from omc's (--force replaces them): {', '.join(outcome.kept)}")
    if outcome.backup:
        say(f"The files that were replaced are in {outcome.backup}")
    return say("`omc setup --host dcode` adds the hooks that hold dcode to the gate.")


@click.command()
@json_option
def update(as_json: bool) -> None:
    """Install the newest omc from where this one came from, and renew what `omc setup` installed."""
    click.echo(maintenance.upgrade_package(), err=True)
    sys.exit(maintenance.reinstall_in_new_process(as_json))


@click.command()
@click.option("--fix", is_flag=True, help="Mend what running setup again can mend.")
@json_option
def doctor(fix: bool, as_json: bool) -> None:
    """Check the install, and name the cure for whatever is wrong. Exits 1 if anything is broken."""
    findings = maintenance.diagnose(fix)
    findings += [Finding(check="other tools", status="warning", message=line) for line in ignored_settings(locate())]
    is_sound = all(finding.status != "error" for finding in findings)
    if as_json:
        print_json({"ok": is_sound, "checks": findings})
    else:
        for finding in findings:
            mark, colour = MARKS[finding.status]
            click.secho(f"{mark} {finding.check}: ", fg=colour, nl=False)
            say(finding.message)
    sys.exit(not is_sound)


def _choose_turn_gate(level: str | None, project: Path | None, may_ask: bool) -> Iterator[str]:
    """Saves the level that was given. Until one is chosen it asks in a terminal, and elsewhere names the flag."""
    if not level and not maintenance.has_chosen_turn_gate(project):
        if not (may_ask and sys.stdin.isatty() and sys.stderr.isatty()):
            flags = "--project --gate-turns" if project else "--gate-turns"
            yield f"`omc setup {flags} checks` has omc check every turn that changes code, with no keyword."
            return
        level = "checks" if click.confirm(TURN_GATE_QUESTION, default=False, err=True) else "off"
    if level:
        yield from maintenance.set_turn_gate(level, project)


def _print_lines(lines: Iterable[str], as_json: bool) -> None:
    """Prints each line as it comes, so that a host which fails does not hide those that were set up."""
    if as_json:
        print_json({"done": list(lines)})
        return
    for line in lines:
        say(line)

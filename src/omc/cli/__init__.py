"""The command line: parse, call, print.

A command's module is imported only when it is used. What drives a run is imported inside the command's function, so
that its help, its completion and the commands beside it that only read stay quick.
"""

import atexit
import gc
import os
import sys
from importlib import import_module
from itertools import takewhile
from keyword import iskeyword
from typing import Any

import click

from omc.cli import replacements
from omc.core import debug
from omc.core.errors import nearest
from omc.core.state import PENDING_WRITES, state_folder

# For each heading: a command, its module, and its line in `omc --help`.
COMMANDS = {
    "Every day": (
        ("run", "run", "Take a task to a verified, reviewed change"),
        ("team", "team", "Do that with several agents at once"),
        ("status", "inspect", "List runs, newest first"),
        ("diff", "inspect", "Print a run's change"),
        ("reply", "reply", "Answer a run, follow it up, or overrule a finding"),
        ("apply", "manage", "Bring a run's change into your working files"),
        ("undo", "manage", "Take back what the last apply wrote"),
        ("pr", "pr", "Push a run's change, and open and follow its pull request"),
        ("web", "web", "Open the dashboard"),
    ),
    "To begin": (
        ("demo", "demo", "Watch a run with a scripted agent; needs no key"),
        ("setup", "setup", "Install roles, modes, tools and the status line in your agent"),
        ("doctor", "setup", "Check the install"),
    ),
    "Runs": (
        ("show", "inspect", "Print a run's report"),
        ("logs", "inspect", "Print what a run's agents and checks said"),
        ("open", "reply", "Take over a run's conversation and worktree"),
        ("resume", "run", "Go on with a run that stopped"),
        ("cancel", "manage", "Stop a run, keeping its work"),
        ("clean", "clean", "Remove the worktrees of runs that have ended"),
    ),
    "Other work": (
        ("verify", "run", "Run the gate on the present checkout"),
        ("ask", "team", "Ask other agents, side by side"),
        ("ultragoal", "ultragoal", "Keep a ledger of goals over many runs"),
        ("lookout", "lookout", "Scan a task and the workspace for danger"),
        ("fleet", "fleet", "Lend this machine to teams that run on many"),
    ),
    "Being told": (
        ("menubar", "menubar", "Show runs and conversations in the tray"),
        ("notify", "notify", "Test notifications, and list those that wait"),
        ("config-stop-callback", "channels", "Set up Telegram, Discord, Slack or another channel"),
    ),
    "In your agent": (
        ("setup-mcp", "servers", "Add optional MCP servers: search, a browser and more"),
        ("init", "setup", "Write the roles and skills into this project, for dcode"),
        ("update", "setup", "Update omc and what it installed"),
        ("uninstall", "setup", "Take omc out again"),
        ("wait", "wait", "Go on by itself when a rate limit resets"),
        ("statusline", "appearance", "Choose what the status line shows"),
        ("style", "appearance", "Choose an output style"),
        ("hud", "serve", "Print the status line"),
        ("mcp", "serve", "Serve omc's tools over MCP"),
    ),
    "Other models": (
        ("cc", "cc", "Start Claude Code with any provider behind it"),
        ("proxy", "proxy", "Serve the gateway, list its conversations, and switch their models"),
        ("auth", "auth", "Store the providers' keys"),
    ),
    "Knowledge": (
        ("memory", "memory", "Save, search and tidy notes"),
        ("skill", "skill", "List and change learned skills"),
        ("pref", "pref", "List and change your always and never rules"),
        ("session", "session", "List, read and search past conversations"),
        ("usage", "usage", "Show where the tokens went"),
    ),
    "Settings": (
        ("config", "config", "Show or change settings"),
        ("trust", "config", "Let this project's settings run programs and set permissions"),
        ("import", "peers", "Bring in the settings, memory and plans of an oh-my-* tool"),
        ("agents", "agents", "List the roles with their workers and models"),
        ("tmux-config", "terminals", "Write tmux settings that suit agents"),
        ("wezterm-config", "terminals", "Write WezTerm settings that suit agents"),
        ("completion", "completion", "Print the script for shell completion"),
    ),
}
MODULES = {name: module for rows in COMMANDS.values() for name, module, _ in rows}
VERBOSE_FLAGS = ("-v", "--verbose")


class LazyGroup(click.Group):
    """The `omc` command group. It imports a command's module only when that command is used."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = list(takewhile(VERBOSE_FLAGS.__contains__, args))
        command = args[len(flags) :]
        if not ctx.resilient_parsing:
            replacements.refuse_command(command)
        if command[:1] == ["help"]:
            command = [*command[1:], "--help"]
        with replacements.explaining_options():
            return super().parse_args(ctx, [*flags, *command])

    def invoke(self, ctx: click.Context) -> Any:
        with replacements.explaining_options():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in MODULES:
            name = f"{cmd_name}_" if iskeyword(cmd_name) or cmd_name == "open" else cmd_name.replace("-", "_")
            command: click.Command = getattr(import_module(f"omc.cli.commands.{MODULES[cmd_name]}"), name)
            return command
        if ctx.resilient_parsing:
            return None
        guess = nearest(cmd_name, MODULES)
        hint = f"Did you mean {guess}?" if guess else 'To give a task, use: omc run "..."'
        raise click.UsageError(f"There is no command {cmd_name!r}. {hint}", ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, rows in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(8), summary) for name, _, summary in rows])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="oh-my-crew", message="%(version)s")
@click.option(*VERBOSE_FLAGS, is_flag=True, help="Log each command and decision on stderr.")
def omc(verbose: bool) -> None:
    """oh-my-crew: coding agents as a team, whose work is checked by code and not taken on trust."""
    if verbose:
        debug.switch_on()
    _recover_interrupted_writes()


def _recover_interrupted_writes() -> None:
    """Recovers from an apply or undo that was killed. Every command calls this, so the usual case imports nothing."""
    pending = os.path.join(state_folder(), PENDING_WRITES)
    if os.path.isdir(pending) and os.listdir(pending):
        from omc.cli.printing import warn
        from omc.runs.write_log import recover_all

        warn(recover_all())


def main() -> None:
    # With the usual 700, the collector runs hundreds of times while omc is imported, and finds nothing.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        omc(prog_name="omc", color=False if os.environ.get("NO_COLOR") else None)
    except Exception as error:
        from omc.cli.printing import fail

        fail(error)

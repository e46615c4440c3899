"""`omc completion`: prints the shell's completion script, and answers that script's queries."""

import os
from collections.abc import Iterator
from pathlib import Path

import click
from click.shell_completion import ShellComplete

from omc.cli import COMMANDS, omc
from omc.cli.printing import say
from omc.core.errors import UsageError
from omc.core.text import one_line

SCRIPTS = Path(__file__).with_name("completion_scripts")
SHELLS = ("bash", "zsh", "fish")
RUNS_OFFERED = 20


@click.command()
@click.argument("words", metavar="[bash|zsh|fish]", nargs=-1)
@click.option("--after", is_flag=True, hidden=True)
def completion(words: tuple[str, ...], after: bool) -> None:
    """Print the script that completes omc's commands, options and runs. The default shell is $SHELL.

    \b
    In ~/.bashrc or ~/.zshrc:      eval "$(omc completion)"
    In fish's config.fish:         omc completion fish | source
    """
    if after:
        for word, about in _completions(list(words[:-1]), "".join(words[-1:])):
            say(f"{word}\t{one_line(about, 80)}".rstrip())
        return
    if (shell := " ".join(words) or Path(os.environ.get("SHELL", "")).name) not in SHELLS:
        raise UsageError(f"Name one of these shells: {', '.join(SHELLS)}.")
    click.echo((SCRIPTS / f"completion.{shell}").read_text(), nl=False)


def _completions(before: list[str], prefix: str) -> Iterator[tuple[str, str]]:
    """The candidates for the word being typed, each with a description. With none, the shell offers files."""
    if not before and not prefix.startswith("-"):  # click would import every command to describe it
        for commands in COMMANDS.values():
            yield from ((name, summary) for name, _, summary in commands if name.startswith(prefix))
        return
    found = ShellComplete(omc, {}, "omc", "").get_completions(before, prefix)
    yield from ((each.value, each.help or "") for each in found if each.type == "plain")
    command = omc.get_command(click.Context(omc, resilient_parsing=True), "".join(before[:1]))
    if command and not found and any(each.name == "run_id" for each in command.params):
        from omc.project.place import locate
        from omc.runs import recent

        yield from recent.starting_with(locate().project, prefix, RUNS_OFFERED)

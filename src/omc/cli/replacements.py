"""What to use instead of a command or an option of the oh-my-* tools that omc does not have."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from omc.core.errors import UsageError

COMMANDS = {
    "install": "Use `omc setup`, or `omc setup --host opencode` for that host alone. It asks nothing.",
    "proxy dashboard": "Use `omc web`. It serves the dashboard until you stop it with Ctrl-C.",
    "skills": "`omc run --help` names the workflows, and `omc skill list` your learned skills.",
    "execute": "Use `omc run --plan FILE`, or `/execute` in a conversation.",
    "autoresearch": 'Use `omc run --evaluator CMD --max-time 1h "GOAL"`, or `/autoresearch` in a conversation.',
    **{
        name: f'Use `omc run --workflow {name} "TASK"`, or `{name}: TASK` in a conversation.'
        for name in ("ralph", "autopilot", "ralplan", "ultrawork")
    },
}
# The options, the commands under which other tools have them ("" is omc itself), and the advice.
OPTIONS = (
    ("--plugin-dir", "", "`omc cc --plugin-dir PATH` passes it to Claude Code."),
    ("-n", ",run", 'Use `omc run "TASK"`. It needs no terminal.'),
    ("--routing", ",config", "Give it after the command, as in `omc agents --routing budget`; `omc run` takes it too."),
    ("--workdir", ",run,init,agents,config", "omc works in the present folder, so change to that one first."),
    ("--backend", ",run,agents,config", "A run works in a git worktree. In Python, `create_crew` takes a `backend`."),
    ("--adversarial-model", ",run,agents,config", "Use `omc config set agents.code-reviewer.model MODEL`."),
    ("--force --no-tui --plugin-dir-mode", "setup", "Plain `omc setup` asks nothing, and writes its one plugin anew."),
    ("--claude --openai --gemini --copilot", "setup", "omc finds the logins by itself. `omc auth login` adds a key."),
    ("--skip-mcp", "setup", "`omc setup` adds only omc's own server, which the modes need."),
    ("--keep-config", "uninstall", "Plain `omc uninstall` keeps your settings."),
    ("--force", "update", "Plain `omc update` always installs anew."),
    ("--check", "update", "`omc --version` prints this version, and `omc update` installs the newest."),
    ("--detail --verbose", "doctor", "Plain `omc doctor` prints every check in full."),
    ("--category", "doctor", "`omc doctor --json` names each check, and `omc auth list` shows the keys."),
    ("--no-color", "doctor", "Set NO_COLOR=1, or pipe the output."),
    ("--dev --build", "menubar", "There is nothing to build. Plain `omc menubar` shows it."),
)


def refuse_command(arguments: list[str]) -> None:
    """Raises, with advice, if the arguments start with a command that only other tools have."""
    for name, advice in COMMANDS.items():
        if arguments[: len(name.split())] == name.split():
            raise UsageError(f"There is no `omc {name}`. {advice}")


@contextmanager
def explaining_options() -> Iterator[None]:
    """Adds advice to click's "no such option" error, for options that only other tools have."""
    try:
        yield
    except click.NoSuchOption as error:
        path = error.ctx.command_path if error.ctx else "omc"
        for options, commands, advice in OPTIONS:
            if error.option_name in options.split() and path.partition(" ")[2] in commands.split(","):
                raise UsageError(f"`{path}` has no option {error.option_name}. {advice}") from None
        raise

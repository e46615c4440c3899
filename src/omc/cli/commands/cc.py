"""`omc cc`: starts Claude Code with a proxy of its own."""

import click

from omc.cli.printing import warn
from omc.core.errors import UsageError
from omc.hosts import claude_with_proxy

SHORTCUTS = {"-r": "--resume", "-skip": "--dangerously-skip-permissions", "-wt": "--worktree"}


class _Verbatim(click.Command):
    """A command that gets its arguments unparsed. click would read -skip as four options, and drop the `--`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if args[:1] in (["-h"], ["--help"]) else ["--", *args])


@click.command(cls=_Verbatim)
@click.argument("words", nargs=-1, metavar="[SHORTCUTS] [-- CLAUDE'S ARGUMENTS]")
def cc(words: tuple[str, ...]) -> None:
    """Start Claude Code with a proxy that ends with it. In the conversation, /omc-switch changes the model.

    \b
    -p PROVIDER  Start on this provider or model: ds, kimi, local/m1, ...
    -r           Resume a conversation
    -skip        Skip permission prompts
    -wt          Work in a new git worktree
    -rc          Run `claude remote-control`
    -d           Log each request's route

    Any other argument, and everything after --, goes to Claude Code.
    """
    claude_with_proxy.start(_parse(list(words)), warn, lambda text: click.echo(text, err=True))


def _parse(words: list[str]) -> claude_with_proxy.Launch:
    launch = claude_with_proxy.Launch()
    while words:
        word = words.pop(0)
        if word == "--":
            break
        if word in ("-p", "--provider"):
            if not words or words[0].startswith("-"):
                raise UsageError("-p needs a provider. For Claude Code's own -p, use: omc cc -- -p")
            launch.model = words.pop(0)
        elif word == "-d":
            launch.logs_routes = True
        elif word == "-rc":
            launch.remote_control = True
        else:
            launch.arguments.append(SHORTCUTS.get(word, word))
    launch.arguments += words
    return launch

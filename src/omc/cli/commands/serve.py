"""The commands that a host runs."""

import sys

import click

from omc.cli.commands.servers import oauth


@click.command()
def hud() -> None:
    """Print the status line for the JSON that the host gives on stdin."""
    from omc.hosts.entry import main
    from omc.hosts.hud import render

    if sys.stdin.isatty():
        click.echo(render({}))
    else:
        main("hud")


@click.group(invoke_without_command=True)
@click.pass_context
def mcp(context: click.Context) -> None:
    """Serve omc's tools over MCP, on stdio."""
    if not context.invoked_subcommand:
        from omc.mcp.server import serve

        serve()


mcp.add_command(oauth)

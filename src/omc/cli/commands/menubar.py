"""`omc menubar`: shows runs and conversations in the system tray."""

import click

from omc.cli.printing import warn


@click.command()
def menubar() -> None:
    """Show runs and conversations in the tray until you quit it, with a switch for each conversation's model."""
    from omc.tray.icon import show

    show(warn)

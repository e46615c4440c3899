"""The option that says whether a command changes the host for the user or for one project."""

from pathlib import Path

import click

from omc.project.place import locate

project_option = click.option("--project", "--local", is_flag=True, help="For this project alone.")


def scope(project: bool) -> Path | None:
    """The project that --project stands for, or None for the user."""
    return locate().workspace if project else None

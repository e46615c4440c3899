"""Commands that install packages into omc's own environment, such as its optional extras."""

import shlex
import sys
from importlib.util import find_spec


def install_command() -> list[str]:
    """`pip install`, or uv's where there is no pip. It names omc's Python, since pipx and uv keep that off the PATH."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    return ["uv", "pip", "install", "--python", sys.executable]


def how_to_add(extra: str) -> str:
    """One sentence with the command."""
    return f"In omc's clone, run: {shlex.join(install_command())} '.[{extra}]'"

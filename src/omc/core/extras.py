"""Tells the user how to add one of omc's optional extras."""

import shlex
import sys
from importlib.util import find_spec


def how_to_add(extra: str) -> str:
    """One sentence with the command. It names omc's own Python, since pipx and uv keep that off the PATH."""
    python = shlex.quote(sys.executable)
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return f"In omc's clone, run: {install} '.[{extra}]'"

"""Commands that install packages into omc's own environment, such as its optional extras."""

import json
import shlex
import sys
from importlib.util import find_spec
from typing import Any


def install_command() -> list[str]:
    """`pip install`, or uv's where there is no pip. It names omc's Python, since pipx and uv keep that off the PATH."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    return ["uv", "pip", "install", "--python", sys.executable]


def installed_from() -> dict[str, Any]:
    """Where omc was installed from, as the installer recorded it in direct_url.json."""
    from importlib import metadata

    records = (each.read_text("direct_url.json") for each in metadata.distributions(name="oh-my-crew"))
    return dict(json.loads(next(records, None) or "{}"))


def how_to_add(extra: str) -> str:
    """One sentence with the command, which keeps omc at the version that it has."""
    source = installed_from()
    if vcs := source.get("vcs_info"):
        requirement = f"oh-my-crew[{extra}] @ {vcs['vcs']}+{source['url']}@{vcs['commit_id']}"
    elif "archive_info" in source:
        requirement = f"oh-my-crew[{extra}] @ {source['url']}"
    else:
        return f"In omc's clone, run: {shlex.join([*install_command(), f'.[{extra}]'])}"
    return f"Run: {shlex.join([*install_command(), requirement])}"

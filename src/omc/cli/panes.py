"""Shows a team in tmux. The panes only follow the workers' logs, so closing them changes nothing."""

import os
import shutil
import subprocess
import sys

from omc.core import programs
from omc.core.errors import UsageError
from omc.engine.spec import Spec


def show_in_tmux(spec: Spec) -> str:
    """Opens a window with a pane for the run and one for each member. Returns a line that says where to look."""
    if not shutil.which("tmux"):
        raise UsageError("--tmux needs tmux. Install it, or follow the run with `omc logs -f`.")
    name = f"omc-{spec.id}"
    is_inside = "TMUX" in os.environ
    # A tmux server that is running already has an environment of its own.
    variables = [f"{key}={os.environ.get(key, '')}" for key in ("HOME", "OMC_STATE_DIR", "XDG_STATE_HOME")]
    follow = ["env", *variables, sys.executable, "-P", "-m", "omc", "logs", "--follow", "--wait", spec.id, "--only"]
    if is_inside:
        opening = ["new-window", "-d", "-n", name]
    else:
        opening = ["new-session", "-d", "-x", "240", "-y", "80", "-s", name]
    opened = _tmux(*opening, "-P", "-F", "#{window_id}", *follow, "run")
    if opened.returncode or not (window := opened.stdout.strip()):
        raise UsageError(
            f"tmux could not open a window: {opened.stderr.strip()}. Leave out --tmux, and use `omc logs -f`."
        )
    for member in spec.members:
        _tmux("split-window", "-t", window, *follow, member)
        _tmux("select-layout", "-t", window, "tiled")
    return f"The workers are in the tmux window {name}." if is_inside else f"Watch with: tmux attach -t {name}"


def _tmux(*arguments: str) -> "subprocess.CompletedProcess[str]":
    return programs.run(["tmux", *arguments], capture_output=True, text=True, check=False)

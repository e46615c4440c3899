"""Installs omc's suggested settings for tmux and WezTerm."""

import itertools
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from omc.core.errors import UsageError
from omc.core.files import write_atomically
from omc.core.paths import user_config_dir

FILE_NAMES = {"tmux": "tmux.conf", "wezterm": "wezterm.lua"}


class Installed(NamedTuple):
    file: Path
    is_changed: bool
    backup: Path | None = None


def settings_text(program: str) -> str:
    return (Path(__file__).with_name("terminal_files") / FILE_NAMES[program]).read_text()


def install(program: str, force: bool) -> Installed:
    """Writes the program's settings file. A file of the user's is replaced only with `force`, and is backed up."""
    text = settings_text(program)
    # If the user has a file in the XDG folder, the program reads that instead of the one at home, or after it.
    file = user_config_dir().parent / program / FILE_NAMES[program]
    if not file.exists():
        file = Path.home() / f".{FILE_NAMES[program]}"
    backup = None
    if file.exists():
        if file.read_bytes() == text.encode():
            return Installed(file, is_changed=False)
        if not force:
            raise UsageError(f"{file} exists. --show prints omc's settings, and --force replaces it, keeping a backup.")
        candidates = (Path(f"{file}.bak{number or ''}") for number in itertools.count())
        backup = next(path for path in candidates if not os.path.lexists(path))
        shutil.copy2(file, backup)
    write_atomically(file, text)
    return Installed(file, is_changed=True, backup=backup)

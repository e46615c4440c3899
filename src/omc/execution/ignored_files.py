"""Gives the proof of a run in a host the ignored files that its checks found in the user's own folder."""

import os
import shutil
from contextlib import suppress

from omc.core.secret_files import is_secret_file
from omc.engine.spec import Spec
from omc.execution.checkout import Checkout

MAX_BYTES = 5_000_000


def copy_ignored_files(spec: Spec, checkout: Checkout) -> None:
    """Copies the single files that git ignored at the start, such as local settings. No folder, and no secret."""
    for name in spec.ignored:
        source, target = spec.place.workspace / name, checkout.path / name
        if not checkout.is_inside(name) or is_secret_file(name) or os.path.lexists(target) or source.is_symlink():
            continue
        with suppress(OSError):  # it is gone, or its folder is not in this version of the code
            if source.is_file() and source.stat().st_size <= MAX_BYTES:
                shutil.copy(source, target)
                os.utime(target, (1, 1))  # so that a build makes it again, if it is a build's output

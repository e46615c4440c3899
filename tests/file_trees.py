"""Everything that can be seen of a folder's files, for comparing."""

import os
import stat
from pathlib import Path


def picture(root):
    """Each path outside `.git` with its mode, and its bytes or its link's target."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in (*folders, *files)):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            found[str(path.relative_to(root))] = mode, content
    return found

"""A folder on a disk like a Mac's: it keeps each name's spelling, and finds it under any case or form of accents.

On Linux, FUSE stands in for that disk. As a program, this file serves its first argument at its second.
"""

import os
import subprocess
import sys
import unicodedata
from contextlib import contextmanager
from importlib.util import find_spec

STAT_FIELDS = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size", "st_atime", "st_mtime", "st_ctime")


@contextmanager
def mac_disk(folder):
    import pytest
    from support import missing, wait_for

    (stored := folder / "stored").mkdir()
    if (folder / "STORED").exists():
        yield stored
        return
    if not find_spec("fuse"):
        missing("fusepy")
    (served := folder / "served").mkdir()
    with subprocess.Popen([sys.executable, __file__, stored, served], stderr=subprocess.PIPE, text=True) as server:
        try:
            wait_for(lambda: served.is_mount() or server.poll() is not None)
            if not served.is_mount():
                pytest.skip(f"FUSE cannot mount here: {server.stderr.read()[-200:]}")
            yield served
        finally:
            server.terminate()


def folded(name):
    return unicodedata.normalize("NFC", name).lower()


def serve(stored, served):
    import fuse

    def real(path):
        found = stored
        for name in filter(None, path.split("/")):
            others = [] if os.path.lexists(f"{found}/{name}") or not os.path.isdir(found) else os.listdir(found)
            found += "/" + next((other for other in others if folded(other) == folded(name)), name)
        return found

    def on_path(function):
        return lambda _, path, *arguments: function(real(path), *arguments)

    class Disk(fuse.Operations):
        chmod, chown, mkdir, open, readlink, rmdir, unlink, utimens = map(
            on_path, (os.chmod, os.lchown, os.mkdir, os.open, os.readlink, os.rmdir, os.unlink, os.utime)
        )

        def getattr(self, path, handle=None):
            about = os.lstat(real(path))
            return {field: getattr(about, field) for field in STAT_FIELDS}

        def readdir(self, path, _):
            return [".", "..", *os.listdir(real(path))]

        def rename(self, old, new):
            as_spelled = f"{real(os.path.dirname(new))}/{os.path.basename(new)}"
            os.rename(real(old), target := real(new))
            os.rename(target, as_spelled)

        def symlink(self, path, target):
            os.symlink(target, real(path))

        def link(self, path, target):
            os.link(real(target), real(path))

        def create(self, path, mode):
            return os.open(real(path), os.O_RDWR | os.O_CREAT, mode)

        def truncate(self, path, length, handle=None):
            os.truncate(handle or real(path), length)

        def read(self, _, size, offset, handle):
            return os.pread(handle, size, offset)

        def write(self, _, data, offset, handle):
            return os.pwrite(handle, data, offset)

        def release(self, _, handle):
            os.close(handle)

    uncached = {"entry_timeout": 0, "attr_timeout": 0}
    fuse.FUSE(Disk(), served, foreground=True, nothreads=True, hard_remove=True, use_ino=True, **uncached)


if __name__ == "__main__":
    serve(*sys.argv[1:])

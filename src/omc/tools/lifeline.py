"""Ends all that the tools started once this process has ended, in whatever way.

A shell waits on a pipe that only this process holds open. It is not our child, so it outlasts a kill of our tree.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from functools import cache
from pathlib import Path

WAIT_THEN_RUN = 'exec 3<&0; { read -r _ <&3; exec "$@"; } &'

_lock = threading.Lock()


def tag() -> dict[str, str]:
    """A process with this in its environment ends with ours, and so do its children."""
    with _lock:
        return {_watch()[0]: "1"}


def scratch() -> Path:
    """A private folder that is removed then."""
    with _lock:
        return _watch()[1]


@cache
def _watch() -> tuple[str, Path]:
    name, folder = f"OMC_PROCESS_{uuid.uuid4().hex}", tempfile.mkdtemp(prefix="omc-")
    reading, _held_open = os.pipe()
    sweep = [sys.executable, "-E", "-P", "-m", __name__, name, str(time.time()), folder]
    subprocess.run(
        ["/bin/sh", "-c", WAIT_THEN_RUN, "omc-lifeline", *sweep],
        stdin=reading,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
        check=True,
    )
    os.close(reading)
    return name, Path(folder)


if __name__ == "__main__":
    from omc.base.process import stop_tagged

    stop_tagged(sys.argv[1], float(sys.argv[2]))
    shutil.rmtree(sys.argv[3], ignore_errors=True)

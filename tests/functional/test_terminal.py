"""What a user sees and answers at a terminal."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

from corpus import PROJECTS, PY


def test_progress_is_live_and_the_user_is_asked_about_tests_that_fail_already(world):
    world.commit(PROJECTS["pytest"] | {"tests/test_old.py": "def test_old():\n    assert False\n"})
    world.script({"write": PY, "run": "echo reading calc.py; sleep 1"})
    ours, theirs = pty.openpty()
    argv, env = [sys.executable, "-m", "omc", "run", "Fix add"], {**os.environ, "TERM": "xterm", "COLUMNS": "200"}
    process = subprocess.Popen(argv, cwd=world.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, b"n\n")
    screen = b""
    with suppress(OSError):
        while data := os.read(ours, 4096):
            screen += data
    os.close(ours)
    assert process.wait() == 0
    text = screen.decode()
    assert re.search(r"test_old.* Is fixing them part of the job\?", text)
    assert re.search(r"ralph · round 1 · \d+s · executor \(scripted\) is at work", text)
    assert "reading calc.py" in text and "Excused" in text

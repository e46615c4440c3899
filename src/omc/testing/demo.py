"""The project and the script of `omc demo`."""

import json
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from omc.config.load import user_file
from omc.core.files import write_atomically
from omc.git.repository import Git, require_git
from omc.testing.agent import ScriptedAgent, Turn

TASK = "Splitting a bill loses cents. Make the shares add up to the total."
INTRODUCTION = f"""\
A demo with a scripted agent: no model is called. The engine, git and the checks are real.
The agent's first change is hollow: every test passes, its new one too, and the bug is still there. Its second is real.
Its reviewer is scripted too, and approves anything.

Task: {TASK}
"""
CODE = '''\
def split_bill(cents, people):
    """Each person's share, in cents."""
    return [cents // people] * people
'''
HOLLOW_CODE = CODE.replace("cents // people", "round(cents / people)")
FIXED_CODE = CODE.replace(
    "return [cents // people] * people",
    "share, rest = divmod(cents, people)\n    return [share + 1] * rest + [share] * (people - rest)",
)
TESTS = """\
import unittest

from bills import split_bill


class SplitBill(unittest.TestCase):
    def test_even_shares(self):
        self.assertEqual(split_bill(900, 3), [300, 300, 300])
"""
HOLLOW_TEST = """
    def test_no_cent_is_lost(self):
        self.assertEqual(sum(split_bill(1200, 3)), 1200)
"""
REAL_TEST = """
    def test_no_cent_is_lost(self):
        self.assertEqual(split_bill(1001, 3), [334, 334, 333])
"""
AUTHOR: list[Turn] = [
    {
        "write": {"bills.py": HOLLOW_CODE, "test_bills.py": TESTS + HOLLOW_TEST},
        "say": "Fixed by rounding, with a new test. Every test passes!",
    },
    {
        "write": {"bills.py": FIXED_CODE, "test_bills.py": TESTS + REAL_TEST},
        "say": "The remainder now goes to the first shares.",
    },
]


@contextmanager
def demo_project() -> Iterator[Path]:
    """A temporary repository, with state and settings of its own, so that the user's are neither read nor changed."""
    require_git()
    with tempfile.TemporaryDirectory(prefix="omc-demo-") as name:
        folder = Path(name)
        variables = {key: value for key, value in os.environ.items() if not key.startswith("OMC_")}
        with mock.patch.dict(os.environ, variables, clear=True, OMC_STATE_DIR=name, XDG_CONFIG_HOME=name):
            agent = ScriptedAgent(folder / "agent", {"executor": AUTHOR})
            settings = {"worker": "scripted", "workers": {"scripted": {"command": agent.command}}}
            write_atomically(user_file(), json.dumps(settings))
            git = Git(folder / "bills")
            write_atomically(git.root / "bills.py", CODE)
            write_atomically(git.root / "test_bills.py", TESTS)
            git("init", "--quiet")
            git("add", "--force", ".")
            git("update-ref", "HEAD", git.commit(git("write-tree"), [], "Split bills\n"))
            yield git.root
            # A run cleans up in the background, which has to end before the user's own folders count again.
            for thread in threading.enumerate():
                if thread.name.startswith("omc-"):
                    thread.join()

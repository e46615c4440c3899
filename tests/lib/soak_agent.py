"""The soak's worker. It keeps a ledger, away from the disk that fills, of each file it wrote and each approval."""

import json
import os
import random
import sys
import time
import uuid
from pathlib import Path

NEW_TEST = "import unittest\nfrom double import double\n\nclass New(unittest.TestCase):\n    def test_new(self): "
GARBAGE = {
    "bytes": lambda dice: dice.randbytes(50_000),
    "flood": lambda dice: b'{"a": ' * 400_000,
    "half a verdict": lambda dice: b'{"verdict": "approve", "findings": [{"severity": "blo',
    "wrong types": lambda dice: b'{"verdict": ["approve"], "findings": 7}',
    "quoted verdict": lambda dice: b'It wants {"verdict": "approve"} but I say {"verdict": "rev',
    "escapes": lambda dice: b"\x1b]0;title\x07\x1b[2J\x00\xff\xfe<blocked>" * 99,
    "surrogate": lambda dice: b'{"verdict": "\\ud800"}',
    "silence": lambda dice: b"",
}


def main(folder):
    brief = sys.stdin.buffer.read().decode(errors="replace")

    def note(**entry):
        with (folder / "ledger").open("a") as ledger:
            ledger.write(json.dumps(entry) + "\n")

    if os.environ["OMC_LEVEL"] != "read-only":
        note(brief=brief)
    try:
        dice = random.Random((folder / "garbage").rename(folder / "garbage spent").read_text())
    except FileNotFoundError:
        dice = None
    if dice:
        sys.stdout.buffer.write(GARBAGE[dice.choice(sorted(GARBAGE))](dice))
        return dice.choice([0, 0, 1, 139])
    if os.environ["OMC_LEVEL"] == "read-only":
        if "Nothing was changed" in brief or "Nothing has changed since" in brief:
            return print('{"verdict": "revise"}')
        note(approved=sorted(file.name for file in Path().glob("*.txt")))
        return print('{"verdict": "approve"}')
    task, name = os.environ.get("OMC_TASK_ID", "a"), f"{uuid.uuid4().hex}.txt"
    Path(name).write_text(name)
    note(wrote=name)
    time.sleep(0.1)
    lies = (folder / "lies").exists()
    for each in task if os.environ.get("OMC_TASK_ID") in ("a", "b", "c") else "abc":
        Path(f"{each}.part").write_text("broken" if lies else "mended")
    if Path("double.py").exists():
        Path("double.py").write_text("def double(n):\n    return n * 2\n")
        Path("test_double.py").write_text(NEW_TEST + ("double(3)" if lies else "self.assertEqual(double(3), 6)") + "\n")
    return print("All tests pass.")


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1])))
    except OSError as error:  # omc would quote the traceback, which the soak takes for omc's own
        sys.exit(str(error))

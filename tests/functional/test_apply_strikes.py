"""Apply and undo are struck at random moments while another program writes, and no byte is lost."""

import os
import random
import re
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import pytest
from file_trees import picture
from support import CALC, CHECK, FIX, FORKS

pytestmark = pytest.mark.long

LINES = "".join(f"line {number}\n" for number in range(30))
WRITTEN_TO = ("shared.txt", "nb.ipynb", "bystander.txt")
OTHER_WRITERS_LINE = re.compile(rb"^(?:OUT )?written \d+\n", re.M)
CHANGE = """
sed -i 's/line 2$/changed/' shared.txt nb.ipynb dos.txt many/*/*; chmod +x tool; ln -sfn many link
head -c 3000000 /dev/urandom > big.bin; rm -r gone becomes-file becomes-folder; touch becomes-file
mkdir -p new/deep becomes-folder; echo new | tee new/deep/a becomes-folder/b
"""


def prepare(world):
    texts = [*WRITTEN_TO, "tool", "gone/a", "becomes-file/a", "becomes-folder"]
    texts += [f"many/{number % 5}/{number}" for number in range(40)]
    rules = "*.ipynb filter=strip\ndos.txt text=auto\n"
    world.commit(CALC | dict.fromkeys(texts, LINES) | {".gitattributes": rules, "dos.txt": LINES.replace("\n", "\r\n")})
    (world.root / "link").symlink_to("gone")
    world.commit({"big.bin": random.Random(0).randbytes(3_000_000)})
    world.git("config", "filter.strip.clean", "sed '/^OUT/d'")
    world.write({"nb.ipynb": LINES.replace("line 9\n", "line 9\nOUT 42\n")})
    (world.root / "tool").chmod(0o640)
    world.script(FIX | {"run": CHANGE})
    assert world.run(*CHECK)["status"] == "verified"


class OtherWriter(threading.Thread):
    """Appends numbered lines to two files that the run changes, and to one that it does not."""

    def __init__(self, root, chance, numbers):
        super().__init__()
        self._root, self._chance, self._numbers = root, chance, numbers
        self._pause = chance.choice([0.005, 0.05, 0.3, 1])
        self.done, self.lines = threading.Event(), []

    def run(self):
        while not self.done.wait(self._chance.uniform(0, 2 * self._pause)):
            name = self._chance.choice(WRITTEN_TO)
            line = f"{'OUT ' * name.endswith('ipynb')}written {next(self._numbers)}\n".encode()
            with (self._root / name).open("ab") as stream:
                stream.write(line)
            self.lines.append((name, line))


def without_other_writes(root):
    return {
        path: (mode, OTHER_WRITERS_LINE.sub(b"", content) if path in WRITTEN_TO else content)
        for path, (mode, content) in picture(root).items()
    }


def strike(world, command, chance, seconds):
    """Half of the strikes wait for the short time in which files are written. Gives the phase that was hit."""
    with tempfile.TemporaryDirectory() as folder:
        given = ([command], str(world.root), dict(os.environ), folder)
        process = FORKS.Process(target=exec, args=(f"import warm_start; warm_start.run(*{given!r})", {}))
        process.start()

        def phase():
            markers = (file.name for file in world.state.glob("pending-writes/*/*"))
            with suppress(FileNotFoundError):
                return next((name for name in markers if name in ("staging", "swapping", "written")), None)

        if awaited := chance.choice([None, None, "staging", "swapping", "swapping"]):
            while process.is_alive() and phase() not in (awaited, "written"):
                time.sleep(0.0005)
        time.sleep(chance.uniform(0, 0.03 if awaited else seconds))
        hit = phase() or ("planning or noting" if process.is_alive() else "after the end")
        blow = chance.choice(["kill", "kill", "kill all", "kill git", signal.SIGINT, signal.SIGTERM])
        with suppress(psutil.NoSuchProcess):
            omc = psutil.Process(process.pid)
            children = omc.children(recursive=True) if blow in ("kill all", "kill git") else []
            if blow != "kill git":
                omc.send_signal(signal.SIGKILL if isinstance(blow, str) else blow)
            for child in children:
                child.kill()
        process.join()
        errors = Path(folder, "stderr")
        assert blow == signal.SIGINT or not errors.exists() or "Traceback" not in errors.read_text(), errors.read_text()
        return hit


@pytest.mark.parametrize(
    ("seed", "strikes"), [(0, 8), *(pytest.param(seed, 125, marks=pytest.mark.slow) for seed in (1, 2, 3, 4))]
)
def test_no_byte_is_lost(world, seed, strikes):
    prepare(world)
    old, began = without_other_writes(world.root), time.monotonic()
    assert world.omc("apply").code == 0
    seconds, new = time.monotonic() - began, without_other_writes(world.root)
    chance, numbers, written, hits, is_applied = random.Random(seed), count(), [], Counter(), True
    for number in range(strikes):
        writer = OtherWriter(world.root, random.Random(chance.random()), numbers)
        writer.start()
        try:
            hits[strike(world, "undo" if is_applied else "apply", chance, seconds)] += 1
            if chance.random() < 0.2:
                strike(world, "status", chance, seconds / 4)
            ended = world.omc("status", "--json")
        finally:
            writer.done.set()
            writer.join()
        written += writer.lines
        hits["changed sides"] += ended.json[0]["applied"] != is_applied
        is_applied, now = ended.json[0]["applied"], without_other_writes(world.root)
        whole = new if is_applied else old
        assert not [path for path in now | whole if now.get(path) != whole.get(path)], (number, ended.err)
        found = {name: set((world.root / name).read_bytes().splitlines(keepends=True)) for name in WRITTEN_TO}
        assert not [line for name, line in written if line not in found[name]], (number, ended.err)
    print(dict(hits), len(written), "lines of the other writer")

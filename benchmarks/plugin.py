"""What the plugin adds to Claude Code, beside what oh-my-claudecode adds, in one run.

Takes the folder of the npm package oh-my-claude-sisyphus.
"""

import json
import os
import shutil
import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path

from rig import median_seconds, quietly, report, run_all, scratch_world

from omc.testing import Call, Say, ScriptedModel

from real_claude import bash, converse, install_claude  # isort: skip
from support import write  # isort: skip

PEER = Path(sys.argv[1]).resolve()
CALLS, CONVERSATIONS, RENDERS = 20, 5, 15
DIGITS = {"B": 0, "ms": 1, "s": 2}
HUD_INPUT = {
    "session_id": "0a0a0a0a-0000-4000-8000-000000000000",
    "model": {"id": "claude-opus-5-6", "display_name": "Opus 5.6"},
    "context_window": {"used_percentage": 40, "context_window_size": 200_000},
}


def conversation(world, home, flags):
    """The first request's bytes, the median time from one request to the next, and the whole time."""
    times = []

    def script(_):
        times.append(time.perf_counter())
        read = Call("Read", {"file_path": f"file{len(times)}.txt"})
        return Say("Done.") if len(times) > CALLS else read if len(times) % 2 else bash(f"echo {len(times)}")

    with ScriptedModel(script) as model:
        began = time.perf_counter()
        converse(
            world,
            "Look around",
            *flags,
            env={"HOME": str(home), "ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"},
        )
        whole = time.perf_counter() - began
    size = len(json.dumps(model.requests[0].body, ensure_ascii=False, separators=(",", ":")).encode())
    gaps = [later - earlier for earlier, later in pairwise(times[: CALLS + 1])]
    return size, (statistics.median(gaps[::2]) + statistics.median(gaps[1::2])) / 2 * 1000, whole


def compare(what, unit, ours, peers, share):
    digits = DIGITS[unit]
    figures = f"{ours:,.{digits}f}, {peers:,.{digits}f} {unit}"
    report(f"{what}: omc, the peer", figures, f"at most 1/{share}", ours <= peers / share)


def beside_the_peer():
    with scratch_world() as world:
        install_claude(Path.home())
        world.commit({f"file{number}.txt": "text\n" for number in range(CALLS + 1)})
        homes = {name: world.folder / name for name in ("bare", "ours", "peer")}
        for home in homes.values():
            home.mkdir()
        world.omc("setup", "--host", "claude", env={"HOME": str(homes["ours"])})
        write(homes["peer"], {".claude/CLAUDE.md": (PEER / "docs/CLAUDE.md").read_text()})  # as its own setup does
        samples = {name: [] for name in homes}
        for _ in range(CONVERSATIONS + 1):
            for name, home in homes.items():
                samples[name].append(conversation(world, home, ["--plugin-dir", str(PEER)] * (name == "peer")))
        bare, ours, peer = (
            [statistics.median(column) for column in zip(*rows[1:], strict=True)] for rows in samples.values()
        )
        report(
            "Bare Claude Code: first request, a call, the conversation",
            f"{bare[0]:,.0f} B, {bare[1]:.0f} ms, {bare[2]:.2f} s",
        )
        targets = (
            ("Added to the first request", "B", 6),
            ("Added to a call", "ms", 50),
            (f"Added to {CALLS} calls", "s", 20),
        )
        for column, (what, unit, share) in enumerate(targets):
            compare(what, unit, ours[column] - bare[column], peer[column] - bare[column], share)
        compare("A status line with no cached git status", "ms", *status_lines(world, homes), 5)


def status_lines(world, homes):
    (world.folder / "transcript.jsonl").touch()
    given = json.dumps({**HUD_INPUT, "cwd": str(world.root), "transcript_path": str(world.folder / "transcript.jsonl")})
    ours = json.loads((homes["ours"] / ".claude/settings.json").read_text())["statusLine"]["command"]
    commands = {"ours": ours, "peer": f"{shutil.which('node')} {PEER}/dist/hud/index.js"}
    samples = {name: [] for name in commands}
    for _ in range(RENDERS):
        for cached in homes["ours"].rglob("compiled/*.git"):
            cached.unlink()
        for name, command in commands.items():
            options = {"input": given.encode(), "cwd": world.root, "env": {**os.environ, "HOME": str(homes[name])}}
            samples[name].append(median_seconds(lambda c=command, o=options: quietly("sh", "-c", c, **o), 1))
    return [statistics.median(times) * 1000 for times in samples.values()]


if __name__ == "__main__":
    run_all(beside_the_peer)

"""How long each command that only reads takes, as a whole process. Usage: commands.py [REPOSITORY]

Each is timed in a small project and in a large one, which is generated, or else a clone of REPOSITORY.
"""

import json
import os
import shlex
import statistics
import subprocess
import time

from projects import in_both_projects
from rig import quietly, reference_seconds, report, run_all, under

from support import ANY_CHANGE  # isort: skip
from web_rig import transcript  # isort: skip
from web import store_copies  # isort: skip

TARGET_MS = 200
PASSES = 5
"""The commands take turns and the median counts, so neither a first call's index nor some slow seconds do."""
STORED = {"small": 10, "large": 1000}
"""How many runs, transcripts and notes there are."""

READERS = """
    --help
    --version
    status
    show
    logs
    diff
    diff --stat
    diff 00000000
    team status
    run --help
    reply --help
    run --dry-run
    team --dry-run --plan ../plan.json
    lookout scan --brief 'drop the old table'
    ultragoal status
    ultragoal list-plans
    notify
    config-stop-callback slack
    setup-mcp --list
    doctor
    wait
    statusline
    style list
    style show
    hud
    mcp oauth status
    proxy status
    proxy sessions
    proxy switch
    auth list
    memory list
    memory search part7
    memory show 1
    memory status
    memory timeline
    memory compact
    memory restore --list
    skill list
    skill search deploy
    skill show deploy
    skill restore --list
    pref list
    session list
    session search fault
    session show talk-00000001
    session friction report
    session restore --list
    usage
    config show
    config get worker
    config path
    config schema
    agents
    agents executor
    tmux-config --show
    wezterm-config --show
    completion bash
    completion --after -- show ''
"""
# The commands that miss the target, each with its limit in the small and in the large project.
LIMITS_MS = {
    # They import every toolchain and CI reader, and take a snapshot of the working files as a run does.
    "run --dry-run": (550, 1700),
    "team --dry-run --plan ../plan.json": (600, 1700),
    # That run has not ended, so it takes the imports of a run. It has no worktree, which would add a snapshot.
    "diff 00000000": (400, 400),
    # It waits for `git status` and for a list of the untracked files.
    "lookout scan --brief 'drop the old table'": (TARGET_MS, 950),
    # It waits for `git status`, once the last one is some seconds old.
    "hud": (TARGET_MS, 300),
    # It reads every note, and compares them in pairs.
    "memory compact": (TARGET_MS, 350),
    # It imports each host's installer, and asks the hosts' own programs whether they are logged in.
    "doctor": (1000, 1000),
    # It imports the MCP SDK, which keeps the tokens.
    "mcp oauth status": (800, 800),
}


def fill(world, stored):
    """Gives each command something to read. The latest run is a real one."""
    world.script({"write": {"notes.txt": "A change.\n"}})
    world.configure(setup=[])
    run = json.loads(quietly("omc", "run", "Add notes", "--check", ANY_CHANGE, "--json", cwd=world.root).stdout)
    store_copies(world, run["id"], stored)
    transcript(world, "own", *["About a fault", "Here is the cause. " * 40] * 50)
    world.write({f".omc/memory/notes/{n}.md": f"Note {n} on deploys of part{n}.\n" * 20 for n in range(stored)})
    tasks = [{"id": f"t{number}", "description": f"Part {number}"} for number in range(10)]
    (world.folder / "plan.json").write_text(json.dumps({"tasks": tasks}))
    for command in (
        "skill add deploy 'Run make deploy.' --trigger deploy",
        "pref add 'never use emoji'",
        "ultragoal create-goals --goal 'First::Do the first part'",
    ):
        quietly("omc", *shlex.split(command), cwd=world.root)


def timed(world, command):
    """Milliseconds on the clock and of processor time, git's included."""
    began = time.perf_counter()
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(["omc", *shlex.split(command)], cwd=world.root, **silent)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0 or command == "doctor", f"omc {command} ended with {process.returncode}"
    return 1000 * (time.perf_counter() - began), 1000 * (usage.ru_utime + usage.ru_stime)


def measure(world, project):
    fill(world, STORED[project])
    commands = [line.strip() for line in READERS.strip().splitlines()]
    times, references = {command: [] for command in commands}, []
    for command in commands * PASSES:
        times[command].append(timed(world, command))
        references.append(reference_seconds(1))
    reference = statistics.median(references)
    for command in commands:
        clock, processor = map(statistics.median, zip(*times[command], strict=True))
        in_small, in_large = LIMITS_MS.get(command, (TARGET_MS, TARGET_MS))
        limit = in_small if project == "small" else in_large
        what = f"{project}: omc {command} ({processor:.0f} ms CPU)"
        report(what, f"{clock:.0f} ms", *under(limit / 1000, clock / 1000, reference))


if __name__ == "__main__":
    run_all(*in_both_projects(measure, __doc__))

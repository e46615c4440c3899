"""The processor time of all of omc's hooks in a turn that changes nothing, with `gateTurns` on and off."""

import json
import resource
import time

import psutil
from rig import report, run_all, scratch_world, under

from fake_host import Host  # isort: skip
from mcp_lines import LineClient  # isort: skip

TURNS = 10
READING = [
    ("Read", {"file_path": "a"}),
    ("Bash", {"command": "grep -rn add . | head"}),
    ("Bash", {"command": "git log"}),
]
TESTING = [*READING[:2], ("Bash", {"command": "pytest"})]


def processor_seconds(server):
    """Of the hooks that have ended, and of the MCP server with the programs that it has run."""
    hooks = resource.getrusage(resource.RUSAGE_CHILDREN)
    return hooks.ru_utime + hooks.ru_stime + sum(psutil.Process(server.process.pid).cpu_times()[:4])


def turn_milliseconds(host, server, calls):
    def turn():
        assert host.prompt("Why does add subtract?") == {}
        for name, arguments in calls:
            for event in ("PreToolUse", "PostToolUse"):
                fields = {"hook_event_name": event, "tool_name": name, "tool_input": json.dumps(arguments)}
                fields |= {"session_id": "one", "cwd": str(host.world.root)}
                assert server.call("hook", **fields) == "{}"
        assert host.stop() == {}

    turn()  # which compiles the settings, and takes the first snapshot
    before = processor_seconds(server)
    for _ in range(TURNS):
        turn()
    return (processor_seconds(server) - before) / TURNS * 1000


def unchanged_turns():
    for files in (5_000, 50_000):
        with scratch_world() as world:
            world.commit({f"src/part{number // 100}/file{number}.txt": "text" for number in range(files)})
            time.sleep(1)
            world.git("status")  # or git would read again each file that is as new as its index
            host = Host(world)
            with LineClient(world, [*host.hook_command[:-1], "mcp"]) as server:
                spent = turn_milliseconds(host, server, READING)
                report(f"A turn that reads, at {files:,} files, with gateTurns off", f"{spent:.0f} ms")
                world.configure(gateTurns="checks")
                spent = turn_milliseconds(host, server, READING)
                report(f"A turn that reads, at {files:,} files", f"{spent:.0f} ms", *under(0.1, spent / 1000))
                spent = turn_milliseconds(host, server, TESTING)
                report(f"A turn with a command that may write, at {files:,} files", f"{spent:.0f} ms")


if __name__ == "__main__":
    run_all(unchanged_turns)

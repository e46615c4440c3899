"""What the code tools cost: the server's start, and the wait after an edit."""

import json
import statistics
import subprocess
import sys
import time

from rig import median_seconds, report, run_all, scratch_world

from mcp_client import served  # isort: skip

PAIRS, EDITS, FILES = 11, 15, 5_000
CLIENT = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
OPENING = [
    {"id": 1, "method": "initialize", "params": CLIENT},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]


def seconds_until(word, world, *arguments):
    began, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen([sys.executable, *arguments], cwd=world.root, stdin=pipe, stdout=pipe, text=True) as process:
        print(*(json.dumps({"jsonrpc": "2.0", **each}) for each in OPENING), sep="\n", file=process.stdin, flush=True)
        next(line for line in process.stdout if word in line)
        took = time.perf_counter() - began
        process.kill()
    return took


def start():
    with scratch_world() as world:
        world.commit()
        importing = "import mcp.server.lowlevel, mcp.server.stdio; print('imported', flush=True); input()"
        pairs = [
            (seconds_until("imported", world, "-c", importing), seconds_until("lsp_rename", world, "-m", "omc", "mcp"))
            for _ in range(PAIRS + 1)
        ][1:]
    ratio = statistics.median(ours / sdk for sdk, ours in pairs)
    report("Importing the SDK", f"{statistics.median(sdk for sdk, _ in pairs):.2f} s")
    report("Until the tools are listed, against that", f"{ratio:.2f} times", "at most 1.2", ratio <= 1.2)


def after_an_edit():
    with scratch_world() as world:
        world.commit({f"part{n // 100}/file{n}.py": "x = 1\n" * 40 for n in range(FILES)} | {".gitignore": "*.log\n"})
        with served(world) as tools:

            def edit():
                told = tools("hashline_edit", file_path="part0/file0.py", edits=[{"op": "append", "lines": "nope"}])
                assert "New errors" in told

            report(
                "The first answer from ty",
                f"{median_seconds(lambda: tools('lsp_symbols', file_path='part0/file0.py'), 1):.2f} s",
            )
            took = median_seconds(edit, EDITS)
    report(f"An edit and its new errors, with ty, among {FILES:,} files", f"{took:.2f} s", "at most 3", took <= 3)


if __name__ == "__main__":
    run_all(start, after_an_edit)

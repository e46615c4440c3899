"""What the MCP tools cost: the server's start, each tool's first and later call, and the wait after an edit."""

import json
import re
import resource
import statistics
import sys
from pathlib import Path

import psutil
from rig import median_seconds, quietly, report, run_all, scratch_world

# isort: split
from fake_host import Host
from gateway_rig import Proxy, providers
from mcp_client import served
from mcp_lines import LineClient
from support import write

STARTS, LATER_CALLS, EDITS, FILES = 11, 4, 15, 5_000
SESSION = "0a0a0a0a-0000-4000-8000-000000000000"
AT_ADD = {"file_path": "calc.py", "line": 1, "character": 4}
SUBTRACTION = {"pattern": "$A - $B", "language": "python"}
PROCEDURE = "Run `make clean` in build/, then delete .cache/index.lock, since ninja 1.11 leaves it after a crash."
# The arguments of each tool, in an order in which they all succeed. {n} counts the calls, and {id} is one of the ids
# that the tool in MAKERS gave.
CALLS = {
    "TaskCreate": {"subject": "Task {n}"},
    "TaskUpdate": {"id": "1", "subject": "Renamed {n}"},
    "TaskGet": {"id": "1"},
    "interview_score": {"goal": 1, "constraints": 1, "criteria": 1, "context": 1},
    "save_spec": {"title": "Spec {n}", "body": "Add.", "checks": ["pytest"]},
    "task": {"subagent_type": "explore", "prompt": "Where is add?", "run_in_background": True},
    "background_output": {"task_id": "{id}", "block": True},
    "coworker_task": {"action": "status", "task_id": "{id}"},
    "background_cancel": {"task_id": "{id}"},
    "look_at": {"file_path": "shot.png", "prompt": "What is it?"},
    "switch_model": {"provider": "chat"},
    "execute_with_model": {"provider": "compat", "prompt": "2+2?"},
    "lsp_diagnostics": {"file_path": "calc.py"},
    "lsp_symbols": {"file_path": "calc.py"},
    **dict.fromkeys(("lsp_goto_definition", "lsp_find_references", "lsp_hover", "lsp_prepare_rename"), AT_ADD),
    "lsp_rename": AT_ADD | {"new_name": "add{n}"},
    "ast_grep_search": SUBTRACTION,
    "ast_grep_replace": SUBTRACTION | {"replacement": "$B - $A"},
    "hashline_read": {"file_path": "calc.py"},
    "hashline_edit": {"file_path": "calc.py", "edits": [{"op": "append", "lines": "x{n} = 1"}]},
    "interactive_bash": {"tmux_command": "new-session -d cat"},
    "remember": {"content": "Deploy number {n} went to region {n}{n}."},
    "recall": {"query": "deploy"},
    "get_memory": {"id": "{id}"},
    "forget": {"id": "{id}"},
    "add_preference": {"rule": "Always use {n} spaces"},
    "delete_preference": {"id": "{id}"},
    "add_skill": {"name": "lock-{n}", "description": "A stale lock", "triggers": "index.lock{n}", "body": PROCEDURE},
    "session_read": {"session_id": SESSION},
    "session_info": {"session_id": SESSION},
    "session_search": {"query": "walrus"},
}
MAKERS = {"task": r"task_id: (\w+)", "remember": r"^\w+ (\S+?)\.?(?:\s|$)", "add_preference": r"Saved as (\S+)\."}


def processor_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def start():
    def processor_seconds(*argv):
        before = processor_seconds_of_children()
        quietly(*argv, input=b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n', cwd=world.root)
        return processor_seconds_of_children() - before

    with scratch_world() as world:
        world.commit()
        server = [*Host(world).hook_command[:-1], "mcp"]
        processor_seconds(*server)  # which fills the caches
        ours = statistics.median(processor_seconds(*server) for _ in range(STARTS))
        sdk = statistics.median(processor_seconds(sys.executable, "-c", "import mcp.server.stdio") for _ in range(3))
    report("Processor time to import the SDK's server", f"{sdk * 1000:.0f} ms")
    report("Processor time to start and list the tools", f"{ours * 1000:.0f} ms", "at most 1/10", ours <= sdk / 10)


def each_tool():
    """Each tool gets a new server. The time is the server's own, without the runs and programs that it starts."""
    with scratch_world() as world, providers(world):
        world.commit()
        world.script()
        world.write({"shot.png": "pixels"})
        said = {"type": "user", "cwd": str(world.root), "timestamp": "2026-01-01T00:00:00Z"}
        said["message"] = {"content": "Tame the walrus"}
        write(Path.home(), {f".claude/projects/p/{SESSION}.jsonl": json.dumps(said) + "\n"})
        host, proxy = Host(world), Proxy(world)
        argv = [*host.hook_command[:-1], "mcp"]
        with LineClient(world, argv) as server:
            names = [tool["name"] for tool in server.ask("tools/list")["result"]["tools"]]
        ids = [""] * (1 + LATER_CALLS)
        for name in dict.fromkeys([*CALLS, *names]):
            host.fire("SessionEnd")  # or the server would compile the settings, and import much before the call
            with LineClient(world, argv, {"OMC_PROXY": proxy.id}) as server:
                server.ask("tools/list")
                calls = [measured_call(server, name, number, id) for number, id in enumerate(ids)]
            if name in MAKERS:
                ids = [re.search(MAKERS[name], text)[1] for _, text in calls]
            first, *later = (milliseconds for milliseconds, _ in calls)
            figures = f"{first:.0f}, {statistics.mean(later):.0f} ms"
            report(f"Processor time of {name}: its first call, a later one", figures)
        proxy.stop()


def measured_call(server, name, number, id):
    """The milliseconds of processor time that the server spends on the call, and the tool's text."""
    arguments = json.loads(json.dumps(CALLS.get(name, {})).replace("{n}", str(number)).replace("{id}", id))
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    result = server.ask("tools/call", name=name, arguments=arguments)["result"]
    assert not result["isError"], (name, result)
    return (sum(process.cpu_times()[:2]) - before) * 1000, result["content"][0]["text"]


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
    run_all(start, each_tool, after_an_edit)

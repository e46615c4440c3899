"""`omc -v` and OMC_DEBUG."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from mcp_client import served
from support import CHECK, FIX, FIXED, wait_for

from omc.core.text import plain

LINE = re.compile(r"\d\d:\d\d:\d\d\.\d{3} (\w+): (.*)")
ON = {"OMC_DEBUG": "1"}


def logged(stderr, topic):
    lines = filter(None, map(LINE.fullmatch, stderr.splitlines()))
    return [line[2] for line in lines if line[1] == topic]


def test_a_run_logs_its_commands_config_and_routing_and_keeps_stdout_clean(world):
    world.commit()
    world.script(FIX)
    run = world.omc("-v", "run", "Fix add", "--json", *CHECK)
    assert (run.code, world.file_in(run, "calc.py")) == (0, FIXED)
    commands = "\n".join(logged(run.err, "command"))
    assert re.search(r"^git rev-parse .* -> exit 0 \(\d+ ms\)$", commands, re.M)
    assert re.search(r"agent\.py .* -> exit 0 \(\d+ ms\)$", commands, re.M)
    assert set(re.findall(r"sh check\.sh.* -> exit (\d) \(\d+ ms\)$", commands, re.M)) == {"0", "1"}
    assert f"{Path.home()}/.config/oh-my-crew/config.jsonc sets sandbox, worker, workers" in logged(run.err, "config")
    assert f"{world.root}/.omc/config.jsonc does not exist" in logged(run.err, "config")
    assert "executor: worker scripted, model sonnet, level workspace" in logged(run.err, "routing")


@pytest.mark.parametrize(
    ("flags", "value", "is_on"), [(["--verbose"], "0", True), ([], "1", True), ([], "0", False), ([], "", False)]
)
def test_the_flag_or_the_variable_switches_it_on(world, flags, value, is_on):
    ended = world.omc(*flags, "config", "get", "worker", env={"OMC_DEBUG": value})
    assert (ended.code, bool(ended.err), "claude" in ended.out) == (0, is_on, True)


def test_help_is_still_a_command_after_the_flag(world):
    assert world.omc("-v", "help", "run").out == world.omc("run", "--help").out


def test_checks_and_agents_do_not_get_the_variable(world):
    world.commit()
    unset = 'test -z "$OMC_DEBUG"'
    world.script({**FIX, "run": unset})
    assert world.run("--check", f"{unset} && sh check.sh", "--max-iterations", "1", env=ON).code == 0


def test_secrets_are_masked_even_where_a_long_line_is_cut(world):
    secret = "-".join(["correct", "horse's", "battery", "staple"])
    world.commit()
    world.script(FIX)
    command = [*world.agent.command, *[secret] * 200]
    world.configure(workers={"scripted": {"command": command}})
    run = world.run(*CHECK, env=ON | {"SERVICE_TOKEN": secret})
    assert run.code == 0
    assert any("[redacted]" in line and "left out" in line for line in logged(run.err, "command"))
    assert "horse" not in run.err and "staple" not in run.err


def test_a_detached_run_logs_to_its_own_file(world):
    world.commit()
    world.script(FIX)
    run = world.omc("-v", "run", "Fix add", "--json", "--detach", *CHECK)
    wait_for(lambda: world.omc("show", "--json")["status"] != "running")
    assert logged((world.state / "runs" / run["id"] / "driver.log").read_text(), "routing")


def test_in_a_terminal_each_line_stands_clear_of_the_progress_display(world):
    world.commit()
    world.script(FIX)
    ours, theirs = pty.openpty()
    argv = [sys.executable, "-m", "omc", "-v", "run", "Fix add", *CHECK]
    env = {**os.environ, "TERM": "xterm"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": theirs}
    screen = b""
    with subprocess.Popen(argv, cwd=world.root, env=env, **streams) as process, open(ours, "rb", 0) as terminal:
        os.close(theirs)
        with suppress(OSError):  # how Linux reports that the other side is closed
            while block := terminal.read(65536):
                screen += block
    assert process.returncode == 0
    assert "⠋" in screen.decode()
    # What stays on a line is what was written after it was last erased.
    lines = [plain(line.rpartition("\x1b[2K")[2]).strip() for line in screen.decode().split("\r\n")]
    debug_lines = [line for line in lines if LINE.search(line)]
    assert any("routing" in line for line in debug_lines)
    assert [line for line in debug_lines if not LINE.match(line)] == []


def test_hooks_and_the_mcp_server_keep_to_their_protocols(world, host):
    world.commit()
    with host.begin("SessionStart", env=ON) as hook:
        out, err = hook.stdout.read(), hook.stderr.read()
    assert hook.returncode == 0 and isinstance(json.loads(out or "{}"), dict)
    assert logged(err.decode(), "config")
    assert not (world.state / "hooks.log").exists()
    with served(world, ON) as tools:
        assert "def add" in tools("hashline_read", file_path="calc.py")

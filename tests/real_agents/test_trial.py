"""The trial stays runnable with a user's own agent."""

import subprocess
import sys

import pytest
from real_claude import answer, bash, install_claude, role_of, tool_results
from support import REPOSITORY

from omc.testing import Say, ScriptedModel

pytestmark = [pytest.mark.slow, pytest.mark.agent]

RIGHT = "def average(numbers):\n    return sum(numbers) / len(numbers) if numbers else 0.0\n"
ROUNDS_DOWN = RIGHT.replace(" / ", " // ")


def script(request):
    """Under omc it writes the right code. Alone it writes code that only the hidden tests refuse."""
    role = role_of(request)
    if role == "code-reviewer":
        return answer(verdict="approve")
    return Say("Done.") if tool_results(request) else bash(f"echo '{RIGHT if role else ROUNDS_DOWN}' > task.py")


def test_each_arm_is_counted_and_judged_by_the_hidden_tests(home, monkeypatch):
    install_claude(home)
    with ScriptedModel(script) as model:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        command = [sys.executable, REPOSITORY / "benchmarks/trial/run.py", "average", "--attempts", "2"]
        ended = subprocess.run([*command, "--worker", "claude", "--model", "haiku"], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    rows = {line[:16].strip(): line[16:].split() for line in ended.stdout.splitlines()}
    solved_done_false_calls = {arm: [rows[arm][0], *rows[arm][4:7]] for arm in ("alone", "omc run", "omc attempts")}
    assert solved_done_false_calls == {"alone": list("0111"), "omc run": list("1102"), "omc attempts": list("1103")}

"""For the example package: the program that its worker runs, and a project for its toolchain."""

import os
import shlex

from support import BROKEN, DATA, write

EXAMPLE_PLUGIN = DATA / "example_plugin"
RUN_QUIZ = """passed=0 failed=0
for quiz in *.quiz; do
  if sh "$quiz"; then echo "[pass] $quiz"; passed=$((passed + 1)); else echo "[fail] $quiz"; failed=$((failed + 1)); fi
done
echo "quiz over: $passed passed, $failed failed!"
[ $failed = 0 ]
"""
QUIZ_PROJECT = {
    "calc.py": BROKEN,
    "quiz.toml": 'setup = "touch ready"\n',
    "run-quiz": RUN_QUIZ,
    "add.quiz": "grep -q 'a + b' calc.py\n",
    "setup.quiz": "[ -f ready ]\n",
}


def put_example_agent_on_path(folder, agent):
    """Makes `example-agent` a program that plays this ScriptedAgent."""
    write(folder, {"bin/example-agent": f"#!/bin/sh\nexec {shlex.join(agent.command)}\n"})
    (folder / "bin/example-agent").chmod(0o755)
    os.environ["PATH"] = os.pathsep.join([str(folder / "bin"), os.environ["PATH"]])

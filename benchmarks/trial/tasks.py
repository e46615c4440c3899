"""The trial's tasks: each is one Python module, tests that are in its repository, and tests that never are."""

import ast
import json
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

CHECK = "python -m pytest -q --tb=short -p no:cacheprovider"
TIME_LIMIT = 10
MBPP_TEST_SPLIT = range(11, 511)


@dataclass(frozen=True)
class Task:
    name: str
    goal: str
    start: str
    solution: str
    """It only shows that the tests can be met. No arm sees it."""
    visible: list[str]
    """Expressions that must be true."""
    hidden: list[str]

    def is_solved_by(self, code):
        return _runs("import math", code, *(f"assert {claim}" for claim in (*self.visible, *self.hidden)))

    def write_project(self, folder):
        """Makes a repository with the unsolved module and the visible tests."""
        folder.mkdir(parents=True)
        names = [node.name for node in ast.parse(self.start).body if isinstance(node, ast.FunctionDef)]
        tests = "".join(f"\n\ndef test_{n}():\n    assert {claim}\n" for n, claim in enumerate(self.visible))
        (folder / "task.py").write_text(self.start)
        imports = "import math\n" if "math." in tests else ""
        (folder / "test_task.py").write_text(f"{imports}from task import {names[-1]}\n{tests}")
        (folder / ".gitignore").write_text("__pycache__/\n")
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            git(folder, *arguments)
        return folder


def built_in():
    """Twenty small bugs, to try a set-up or to tune on."""
    tasks = tomllib.loads(Path(__file__).with_name("tasks.toml").read_text())
    return [Task(name, **task) for name, task in tasks.items()]


def from_mbpp(file, for_tuning):
    """The sanitized problems of MBPP (Austin et al., 2021), from CodeT's `mbpp_sanitized_for_code_generation.jsonl`.

    A problem's first assertion is visible. Those of its test split are for reporting, and the others for tuning.
    """
    tasks = []
    for problem in map(json.loads, Path(file).read_text().splitlines()):
        number = int(problem["task_id"].rpartition("/")[2])
        if (number in MBPP_TEST_SPLIT) == for_tuning:
            continue
        declaration, goal, _ = (part.strip() for part in problem["prompt"].split("'''"))
        assertions = [node for node in ast.walk(ast.parse(problem["test"])) if isinstance(node, ast.Assert)]
        claims = [ast.unparse(node.test) for node in assertions]
        start = f"{declaration}\n    raise NotImplementedError\n"
        solution = f"{declaration}\n{problem['canonical_solution']}"
        if problem["entry_point"].strip() in claims[0]:  # a few declare only a helper of the solution
            tasks.append(Task(str(number), goal, start, solution, visible=claims[:1], hidden=claims[1:]))
    return tasks


def git(folder, *arguments):
    identity = ["-c", "user.name=Trial", "-c", "user.email=trial@example.invalid", "-c", "commit.gpgSign=false"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True).stdout


def _runs(*parts):
    with tempfile.TemporaryDirectory() as folder:
        try:
            command = [sys.executable, "-I", "-"]
            options = {"cwd": folder, "capture_output": True, "text": True, "timeout": TIME_LIMIT}
            # The last line, since a module that exits early would otherwise pass.
            ended = subprocess.run(command, input="\n".join([*parts, "print('passed')"]), **options)
        except subprocess.TimeoutExpired:
            return False
    return ended.returncode == 0 and ended.stdout.endswith("passed\n")

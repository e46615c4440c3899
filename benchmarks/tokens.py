"""The bytes that the real Claude Code sends to its model for the same scripted work, alone and under omc.

Every request counts, whole: nothing is taken off for the cache. `--keep FOLDER` saves the requests.
"""

import argparse
import json
import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from rig import report, run_all, scratch_world

from omc.testing import Call, Say, ScriptedModel

from real_claude import answer, bash, converse, install_claude, role_of, tool_results  # isort: skip

PARTS = ("tools", "system", "brief", "conversation")
INSTRUCTIONS = """# Shop

Small helpers for a web shop, with no dependencies.

- Run the tests with `python -m pytest -q`. Each module has its tests in `tests/` and its page in `docs/`.
- Money is a whole number of cents. Never use a float for it.
- A public function has a docstring of one line, and raises ValueError for bad input.
- Keep the docs in step with the code.
"""


@dataclass(frozen=True)
class Feature:
    """One small task: a new function in a module, with a test and a line of docs."""

    module: str
    function: str
    body: str
    example: str
    goal: str

    @property
    def files(self):
        return f"shop/{self.module}.py", f"tests/test_{self.module}.py", f"docs/{self.module}.md"

    def start(self):
        numbers = range(1, 13)
        source = "".join(f'\n\ndef step_{n}(value):\n    """Adds {n}."""\n    return value + {n}\n' for n in numbers)
        tests = "".join(f"\n\ndef test_step_{n}():\n    assert {self.module}.step_{n}(1) == {n + 1}\n" for n in numbers)
        docs = "".join(f"- `step_{n}(value)` adds {n}.\n" for n in numbers)
        texts = (f'"""The {self.module}."""\n{source}', f"from shop import {self.module}\n{tests}", f"# Use\n\n{docs}")
        return dict(zip(self.files, texts, strict=True))

    def work(self, is_short):
        """Ten tool calls: look around, write a failing test, make it pass, document it. The short way takes two."""
        source, tests, docs = self.files
        name = self.function.partition("(")[0]
        test = f"def test_{name}():\n    assert {self.module}.{self.example}\n\n\n"
        code = f'def {self.function}:\n    """{self.goal}"""\n    return {self.body}\n\n\n'
        if is_short:
            return [bash(f"cat >> {path} <<'END'\n\n\n{text}END") for path, text in ((tests, test), (source, code))]
        return [
            bash("git ls-files"),
            read(source),
            read(tests),
            bash(f"grep -rn {self.module} --include=*.py --include=*.md . | head -20"),
            insert(tests, "def test_step_1():", test),
            bash(f"python -m pytest -q {tests}"),
            insert(source, "def step_1(value):", code),
            read(docs),
            insert(docs, "- `step_1(value)`", f"- `{self.function}`: {self.goal}\n"),
            bash("python -m pytest -q"),
        ]


FEATURES = (
    Feature("prices", "less(cents, off)", "cents - cents * off // 100", "less(200, 25) == 150", "Take a share off."),
    Feature("stock", "missing(have, want)", "max(want - have, 0)", "missing(2, 5) == 3", "Count what is missing."),
    Feature("parcels", "boxes(items, size)", "(items + size - 1) // size", "boxes(7, 3) == 3", "Count the boxes."),
)


def read(path):
    return Call("Read", {"file_path": path})


def insert(path, before, text):
    return Call("Edit", {"file_path": path, "old_string": before, "new_string": text + before})


def task_of(feature):
    return f"Add `{feature.function}` to shop/{feature.module}.py, with a test and docs. {feature.goal}"


class Script:
    """Plays every role. Authors do the same work in each arm. Any other role reads two files for each task first."""

    def __init__(self, features, is_short):
        self.features, self.is_short = features, is_short

    def __call__(self, request):
        moves = self.moves(request)
        made = sum(message["role"] == "assistant" for message in request.body["messages"])
        return moves[made] if made < len(moves) else Say("Done. The tests pass.")

    def moves(self, request):
        role = role_of(request)
        if role in ("", "executor"):
            own = [each for each in self.features if f"# Your task: {each.module}" in request.text]
            return [move for each in own or self.features for move in each.work(self.is_short)]
        reading = [read(path) for each in self.features for path in each.files[:2]] * ("Read" in request.tools)
        if role == "analyst":
            return [*reading, Say("\n".join(map(task_of, self.features)))]
        if role == "planner":
            tasks = [{"id": each.module, "description": task_of(each), "files": each.files} for each in self.features]
            return [*reading, answer(tasks=tasks, size="small")]
        return [*reading, answer(verdict="approve")]


def size_of(value):
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def parts_of(request):
    """A request's bytes by part. The brief is all that comes before the model's first answer."""
    messages = request.body["messages"]
    answered = next((at for at, message in enumerate(messages) if message["role"] == "assistant"), len(messages))
    sizes = [size_of(part) for part in (request.body.get("tools"), request.body.get("system"), messages[:answered])]
    return Counter(dict(zip(PARTS, [*sizes, int(request.headers["content-length"]) - sum(sizes)], strict=True)))


def changes_of_prefix(requests):
    """How often a role's tools or system prompt differ from one request to the next, which empties the cache."""
    prefixes = [(request.body.get("tools"), request.body["system"][1:]) for request in requests]  # 0 is a header
    return sum(earlier != later for earlier, later in pairwise(prefixes))


def measure(name, features, command, options):
    """Plays one arm, prints its breakdown and returns its bytes. `command` is omc's, or None for Claude Code alone."""
    with scratch_world() as world, ScriptedModel(Script(features, options.short)) as model:
        install_claude(Path.home())
        os.environ.update(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="dummy")
        files = {"CLAUDE.md": INSTRUCTIONS, "shop/__init__.py": "", "conftest.py": "", ".gitignore": "__pycache__\n"}
        world.commit(files | {path: text for each in FEATURES for path, text in each.start().items()})
        goal = "\n".join(map(task_of, features))
        if command:
            run = world.omc(*command, goal, "--check", "python -m pytest -q", "--json")
            assert (run["status"], run["iterations"], run["denials"]) == ("verified", 1, []), run.err
        else:
            assert not converse(world, goal, "--allowedTools=Bash")[-1]["permission_denials"]
    by_role = defaultdict(list)
    for request in model.requests:
        by_role[role_of(request) or "Claude Code"].append(request)
    last_of_author = by_role["executor" if command else "Claude Code"][-1]
    assert options.short or " passed" in tool_results(last_of_author)[-1], tool_results(last_of_author)
    if model.side_requests:
        by_role["without tools"] = model.side_requests
    print(f"\n{name:<24}{'requests':>9}{''.join(f'{part:>14}' for part in PARTS)}{'all':>12}{'new prefixes':>14}")
    total = 0
    for role, requests in by_role.items():
        parts = sum(map(parts_of, requests), Counter())
        total += parts.total()
        sizes = "".join(f"{parts[part]:>14,}" for part in PARTS)
        print(f"  {role:<22}{len(requests):>9}{sizes}{parts.total():>12,}{changes_of_prefix(requests):>14}")
        for number, request in enumerate(requests if options.keep else ()):
            options.keep.mkdir(parents=True, exist_ok=True)
            (options.keep / f"{name}-{role}-{number:02}.json".replace(" ", "-")).write_text(request.text)
    return total


def against_claude_code_alone():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--short", action="store_true", help="Two tool calls for a task, not ten. It has no targets.")
    parser.add_argument("arms", nargs="*", default=["run", "autopilot", "team"])
    options = parser.parse_args()
    arms = {
        "run": (FEATURES[:1], ["run"], 0.8),
        "autopilot": (FEATURES[:1], ["run", "--workflow", "autopilot"], 1.25),
        "team": (FEATURES, ["team", "3:claude"], 1.25),
    }
    alone = {}
    for name in options.arms:
        features, command, target = arms[name]
        if features not in alone:
            alone[features] = measure(f"alone {len(features)}", features, None, options)
        ours = measure(name, features, command, options)
        ratio = ours / alone[features]
        what = f"{name}: {ours:,} bytes, against {alone[features]:,} alone"
        report(what, f"{ratio:.2f} times", *(() if options.short else (f"at most {target}", ratio <= target)))


if __name__ == "__main__":
    run_all(against_claude_code_alone)

"""Tasks of a team that all change the same lines."""

import json

import pytest
from support import ANY_CHANGE, CALC, FIXED

pytestmark = pytest.mark.long


def run_team(world, names, turn, *options):
    world.commit(CALC | {"calc.py": FIXED, "CHANGELOG.md": "# Changes\n"})
    (world.folder / "plan.json").write_text(json.dumps({"tasks": [{"id": n, "description": n} for n in names]}))
    world.script({"run": turn})
    return world.omc(
        "team", len(names), "--plan", world.folder / "plan.json", "--check", ANY_CHANGE, "--json", *options
    )


APPEND = 'grep -qx -- "- $OMC_TASK_ID" CHANGELOG.md || echo "- $OMC_TASK_ID" >> CHANGELOG.md'


def test_a_new_conflict_after_a_resolved_one_is_progress(world):
    resolve = "grep -v '^[<=>|]\\{7\\}' CHANGELOG.md > resolved; mv resolved CHANGELOG.md"
    run = run_team(world, "abcdef", f"{resolve}; {APPEND}", "--max-iterations", "3")
    assert set(run.tasks.values()) == {"landed"}
    assert sorted(world.file_in(run, "CHANGELOG.md").splitlines()[1:]) == [f"- {name}" for name in "abcdef"]


def test_a_conflict_that_is_never_resolved_fails_its_task(world):
    assert sorted(run_team(world, "ab", APPEND).tasks.values()) == ["failed", "landed"]

import pytest
from fake_run import plan_of

from omc.workflows.team.board import TaskBoard, overlap


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("src/a.py", "./src/a.py", True),
        ("src/", "src/a.py", True),
        ("src", "src/api/*.py", True),
        ("src/**/*.py", "src/a.py", True),
        ("**/*.py", "src/**", True),
        ("src/a.py", "src/ab.py", False),
        ("src/a", "src/api/**", False),
        ("**/*.py", "**/*.md", False),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
    ],
)
def test_overlap(first, second, expected):
    assert overlap(first, second) == overlap(second, first) == expected


def test_the_task_with_the_longest_chain_behind_it_starts_first():
    board = TaskBoard(plan_of("alone", "first", "second", second={"needs": ["first"]}))
    assert [entry.task.id for entry in board.startable()] == ["first", "alone"]


def test_a_task_waits_while_another_holds_its_files():
    board = TaskBoard(plan_of("a", "b", a={"files": ["src/**"]}, b={"files": ["src/b.py"]}))
    board.take(board.entries["a"])
    assert not list(board.startable())
    board.land(board.entries["a"])
    assert list(board.startable()) == [board.entries["b"]]

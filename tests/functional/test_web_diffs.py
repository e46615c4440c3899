"""What the dashboard reads from the patches of real git."""

import pytest

from omc.engine.result import Finding, RunResult
from omc.git.repository import Git
from omc.git.submodules import patches_inside
from omc.web import diffs

NAMES = ["plain", "a b/c d", "x b/x b/x", 'quo"te', "back\\slash", "tab\tand\nnewline", "日本", " edge ", "x and y"]


def last_commit(world):
    git = Git(world.root)
    old, new = world.git("rev-parse", "HEAD~", "HEAD").split()
    outer = git.raw("diff-tree", "-r", "-M", "--patch", old, new)
    return b"".join([outer, *patches_inside(git, old, new, "--patch")])


@pytest.mark.parametrize("quotes_paths", ["true", "false"])
def test_odd_names_are_shown_as_they_are(world, quotes_paths):
    world.commit({f"old/{name}": f"{name!r}\n" * 9 for name in NAMES} | {f"edit/{name}": "-- a\n" for name in NAMES})
    world.git("config", "core.quotePath", quotes_paths)
    world.git("mv", "old", "new b")
    world.commit({f"edit/{name}": "++ b\n" for name in NAMES} | {f"blob/{name}": b"\0" for name in NAMES})
    expected = {}
    for name in NAMES:
        expected[f"new b/{name}"] = (f"renamed from old/{name}", 0, 0)
        expected[f"edit/{name}"] = ("", 1, 1)
        expected[f"blob/{name}"] = ("added, binary", 0, 0)
    assert {file.path: (file.note, file.added, file.removed) for file in diffs.read(last_commit(world))} == expected


def test_lines_are_numbered_across_hunks_and_a_missing_last_newline(world):
    middle = "".join(f"{number}\n" for number in range(20))
    world.commit({"file": f"first\n{middle}last"})
    world.commit({"file": f"{middle}end"})
    (file,) = diffs.read(last_commit(world))
    assert [line for line in file.lines if line[0]] == [
        ("hunk", "", "", "@@ -1,4 +1,3 @@"),
        ("cut", 1, "", "-first"),
        ("hunk", "", "", "@@ -19,4 +18,4 @@ first"),
        ("cut", 22, "", "-last"),
        ("hunk", "", "", "\\ No newline at end of file"),
        ("add", "", 21, "+end"),
        ("hunk", "", "", "\\ No newline at end of file"),
    ]
    assert ("", 2, 1, " 0") in file.lines


def test_a_huge_file_is_counted_whole_and_shown_in_part(world):
    world.commit()
    world.commit({"huge": "line\n" * 30_000})
    (listed,) = diffs.read(last_commit(world))
    assert (listed.added, listed.lines, listed.hidden) == (30_000, [], 30_001)
    (alone,) = diffs.read(last_commit(world), only="huge")
    assert (alone.lines[-1], alone.hidden) == (("add", "", 19_999, "+line"), 10_001)


def test_files_in_a_submodule_are_shown_under_its_folder(world):
    def commit_inside(files):
        world.write(files)
        world.git("add", "-A", cwd=world.root / "lib")
        world.git("commit", "-qm", "Inside", cwd=world.root / "lib")

    world.commit()
    world.git("init", "-q", "lib")
    commit_inside({"lib/code.py": "one\n", "lib/before": "same\n" * 9})
    world.commit({".gitmodules": '[submodule "lib"]\npath = lib\nurl = ./lib\n'})
    world.git("mv", "before", "after that", cwd=world.root / "lib")
    commit_inside({"lib/code.py": "two\n"})
    world.commit({})
    files = {file.path: file for file in diffs.read(last_commit(world))}
    assert list(files) == ["lib", "lib/after that", "lib/code.py"]
    assert files["lib/after that"].note == "renamed from lib/before"
    assert files["lib/code.py"].lines[-1] == ("add", "", 1, "+two")


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("./calc.py", 2, ("calc.py", 2)),
        ("/state/worktrees/ab12cd34-reader/calc.py", "2-4", ("calc.py", 2)),
        ("/my project/calc.py", "L2", ("calc.py", 2)),
        ("calc.py:2", None, ("calc.py", 2)),
        ("b/calc.py", None, ("calc.py", 0)),
        ("only.py", 1, ("pkg/only.py", 1)),
        ("odd:3", 1, ("odd:3", 1)),
        ("/state/worktrees/ab12cd34-reader/other/calc.py", 2, ("other/calc.py", 2)),
    ],
)
def test_a_finding_is_placed_in_the_diff_however_it_is_spelled(path, line, expected):
    run = RunResult.model_construct(
        id="ab12cd34", workspace="/my project", changed_files=("calc.py", "pkg/only.py", "odd:3")
    )
    assert diffs.place_of(run, "pkg", Finding(path=path, line=line)) == expected

"""`omc apply` and `omc undo`: the user's files are wholly old or wholly new, and no edit of theirs is lost."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest
from file_trees import picture
from support import BROKEN, CALC, CHECK, FIX, FIXED, IS_MAC, only_on_linux, wait_for

import omc

LONG = "".join(f"line {number}\n" for number in range(30))
THEIRS = LONG.replace("line 1\n", "theirs\n")
ODD_NAME = r"caf\303\251" if IS_MAC else r"caf\351"  # a Mac's disk takes only UTF-8
STRIP_OUTPUT = {"clean": "sed '/^OUT/d'", "smudge": "cat"}


def run_that_writes(world, files, command="true"):
    world.script({"write": {"calc.py": FIXED, **files}, "run": command})
    run = world.run(*CHECK)
    assert run["status"] == "verified", run["reason"]
    return run


def set_filter(world, name, settings):
    for key, value in settings.items():
        world.git("config", f"filter.{name}.{key}", value)


def refused(world, *command):
    before = picture(world.root)
    ended = world.omc(*command)
    assert ended.code == 1 and not ended.out
    assert picture(world.root) == before
    return ended.err


def test_apply_merges_with_what_the_user_did_meanwhile_and_undo_is_exact(world):
    world.commit(CALC | {"long.txt": LONG, "old/gone.txt": "", "folder/a": "", "file": "", "shared/a.txt": "shared"})
    (world.root / "conf").symlink_to("shared")
    world.commit({})
    script = (
        "chmod +x check.sh; ln -s calc.py link; printf '\\0\\377' > data.bin; rm -r old folder file conf; touch folder;"
        f"mkdir -p file/deep conf; echo own > conf/a.txt; touch file/deep/b \"$(printf '{ODD_NAME}')\""
    )
    run_that_writes(world, {"long.txt": THEIRS}, script)
    world.commit({"later.txt": ""})
    world.write({"long.txt": LONG.replace("line 28", "mine")})
    (world.root / "calc.py").chmod(0o600)
    (world.root / "old").chmod(0o700)
    index, before = world.git("ls-files", "--stage"), picture(world.root)
    assert [world.omc("apply").out.split()[:2] for _ in range(2)] == [["Applied", "13"], ["Applied", "already:"]]
    assert world.read("long.txt") == THEIRS.replace("line 28", "mine")
    assert world.read("link") == FIXED and (world.root / "data.bin").read_bytes() == b"\0\xff"
    assert os.access(world.root / "check.sh", os.X_OK) and (world.root / "folder").is_file()
    assert (world.read("conf/a.txt"), world.read("shared/a.txt")) == ("own\n", "shared")
    assert (world.root / "calc.py").stat().st_mode & 0o777 == 0o600
    assert list(world.root.glob("caf?")) and not (world.root / "old").exists()
    assert world.git("ls-files", "--stage") == index
    assert world.omc("undo", "--json")["applied"] is False
    assert picture(world.root) == before
    assert "No apply is left" in refused(world, "undo")


def test_apply_follows_a_file_that_the_user_has_renamed(world):
    world.commit(CALC | {"long.txt": LONG})
    run_that_writes(world, {"long.txt": THEIRS})
    world.git("mv", "long.txt", "moved.txt")
    world.omc("apply")
    assert world.read("moved.txt") == THEIRS


@pytest.mark.parametrize(
    ("mine", "clash"),
    [
        ({"calc.py": BROKEN.replace("a - b", "b - a")}, "calc.py"),
        ({"new/file": "mine"}, "new/file"),
        ({"new/file": "mine", ".git/info/exclude": "new"}, "new/file"),
        ({"new": "mine", ".git/info/exclude": "new"}, "new/file"),
        ({"new/file/deep": "mine", ".git/info/exclude": "new"}, "new/file"),
    ],
)
def test_a_clash_applies_nothing_and_names_the_files(world, mine, clash):
    world.commit()
    run_that_writes(world, {"new/file": "theirs", "another": ""})
    world.write(mine)
    assert clash in refused(world, "apply")


def test_a_filter_that_fails_applies_nothing(world):
    world.commit(CALC | {".gitattributes": "z.bin filter=broken"})
    run_that_writes(world, {"a.txt": "", "z.bin": "x"})
    set_filter(world, "broken", {"smudge": "false", "clean": "cat", "required": "true"})
    assert "Nothing was applied" in refused(world, "apply")


def test_lines_that_a_clean_filter_hides_from_git_are_kept(world):
    world.commit(CALC | {".gitattributes": "*.txt filter=strip", "nb.txt": LONG})
    set_filter(world, "strip", STRIP_OUTPUT)
    run = run_that_writes(world, {"nb.txt": THEIRS})
    world.write({"nb.txt": LONG.replace("line 20\n", "line 20\nOUT 42\n")})
    assert world.omc("apply").code == 0
    assert world.read("nb.txt") == THEIRS.replace("line 20\n", "line 20\nOUT 42\n")
    assert "OUT 42" in world.git("show", f"refs/omc/{run['id']}/before-apply:nb.txt")


def test_a_file_with_lines_hidden_from_git_is_not_deleted(world):
    world.commit(CALC | {".gitattributes": "*.txt filter=strip", "nb.txt": LONG})
    set_filter(world, "strip", STRIP_OUTPUT)
    run_that_writes(world, {"nb.txt": None})
    world.write({"nb.txt": f"{LONG}OUT 42\n"})
    assert "nb.txt" in refused(world, "apply")


@pytest.mark.parametrize("rule", ["* text=auto", "* text eol=crlf", "* text eol=lf"])
@pytest.mark.parametrize("crlf_lines", [0, 20, 30])
@pytest.mark.long
def test_a_file_keeps_its_own_line_endings(world, rule, crlf_lines):
    mine = LONG.replace("\n", "\r\n", crlf_lines)
    world.commit(CALC | {".gitattributes": rule.replace("*", "*.txt"), "long.txt": mine, "gone.txt": mine})
    run_that_writes(world, {"long.txt": THEIRS, "gone.txt": None})
    before = picture(world.root)
    assert world.omc("apply").code == 0
    assert (world.root / "long.txt").read_bytes() == THEIRS.replace("\n", "\r\n", crlf_lines).encode()
    world.omc("undo")
    assert picture(world.root) == before


@pytest.mark.long
def test_applies_at_the_same_time_take_turns(world):
    world.commit(CALC | {"long.txt": LONG})
    edits = {f"line {number}\n": f"edit {number}\n" for number in (1, 14, 27)}
    runs = [run_that_writes(world, {"long.txt": LONG.replace(*edit)}) for edit in edits.items()]
    assert [world.wait(process).code for process in [world.start("apply", run["id"]) for run in runs]] == [0, 0, 0]
    assert all(edit in world.read("long.txt") for edit in edits.values())


def test_commits_added_to_the_branch_are_applied_too(world):
    world.commit()
    world.write({"untracked.txt": "mine"})
    run = run_that_writes(world, {})
    world.git("worktree", "add", "-q", "../other", run["branch"])
    (world.folder / "other/extra.txt").write_text("added")
    world.git("add", ".", cwd=world.folder / "other")
    world.git("commit", "-qm", "More", cwd=world.folder / "other")
    assert "calc.py, extra.txt" in world.omc("apply").out
    assert [world.read(name) for name in ("calc.py", "extra.txt", "untracked.txt")] == [FIXED, "added", "mine"]


def failed_attempt(world):
    world.commit(CALC | {"long.txt": LONG})
    world.script(
        {"write": {"long.txt": f"{LONG}bad\n", "junk": ""}},
        {"write": {**FIX["write"], "long.txt": THEIRS, "junk": None}},
    )
    return world.run(*CHECK, "--max-iterations", 1)


def test_a_run_that_is_not_verified_needs_force(world):
    run = failed_attempt(world)
    assert f"omc apply --force {run['id']}" in refused(world, "apply")
    with pytest.raises(omc.OmcError, match="not verified"):
        omc.apply(run["id"])
    assert omc.apply(run["id"], force=True).applied and "bad" in world.read("long.txt")
    assert not omc.undo(run["id"]).applied and world.read("long.txt") == LONG


@pytest.mark.parametrize("meanwhile", ["nothing", "edited", "taken out", "committed"])
@pytest.mark.parametrize("way", ["resume", "from"])
@pytest.mark.long
def test_a_newer_result_replaces_an_applied_one(world, way, meanwhile):
    first = failed_attempt(world)
    world.omc("apply", "--force")
    later = world.omc("resume", "--json") if way == "resume" else world.run("--from", first["id"])
    assert later["status"] == "verified"
    mine = ("line 15", "mine" if meanwhile == "edited" else "line 15")
    world.write({"long.txt": LONG if meanwhile == "taken out" else world.read("long.txt").replace(*mine)})
    if meanwhile == "committed":
        world.commit({})
    before = picture(world.root)
    assert world.omc("apply").code == 0
    assert (world.read("calc.py"), world.read("long.txt")) == (FIXED, THEIRS.replace(*mine))
    assert not (world.root / "junk").exists()
    world.omc("undo")
    assert picture(world.root) == before
    world.omc("apply")
    assert world.read("long.txt") == THEIRS.replace(*mine)


def test_the_flag_does_not_apply_onto_another_branch(world):
    world.commit()
    world.script(FIX | {"run": f"git -C '{world.root}' switch -qc release"})
    ended = world.run(*CHECK, "--apply")
    assert (ended.code, ended["status"], ended["applied"], world.read("calc.py")) == (1, "verified", False, BROKEN)
    assert "started on main, and release is checked out" in ended["apply_error"]
    assert world.omc("apply", "--json")["apply_error"] is None


def test_undo_keeps_edits_from_before_and_after_the_apply(world):
    world.commit(CALC | {"long.txt": LONG, "log.txt": "a\n"})
    run_that_writes(world, {"long.txt": THEIRS, "log.txt": "a\nrun\n"})
    world.write({"calc.py": FIXED})
    world.omc("apply")
    world.write({"long.txt": THEIRS.replace("line 28", "mine"), "log.txt": "a\nrun\nmine\n"})
    assert "2 files" in world.omc("undo").out
    assert [world.read(name) for name in ("calc.py", "long.txt", "log.txt")] == [
        FIXED,
        LONG.replace("line 28", "mine"),
        "a\nmine\n",
    ]


@pytest.mark.parametrize("name", ["calc.py", "new.txt", "gone.txt"])
def test_undo_refuses_to_lose_a_later_edit(world, name):
    world.commit(CALC | {"gone.txt": "old"})
    run_that_writes(world, {"new.txt": "new", "gone.txt": None})
    world.omc("apply")
    world.write({name: "mine"})
    assert name in refused(world, "undo")


def test_undo_takes_back_the_last_apply_and_not_the_latest_run(world):
    world.commit()
    first, second = (run_that_writes(world, {name: ""}) for name in ("first", "second"))
    for run in (second, first):
        world.omc("apply", run["id"])
    assert [world.omc("undo", "--json")["id"] for _ in range(2)] == [first["id"], second["id"]]
    assert world.git("status", "--porcelain") == ""


@only_on_linux
def test_a_file_that_a_program_holds_open_for_writing_is_not_replaced(world):
    world.commit(CALC | {"long.txt": LONG})
    run_that_writes(world, {"long.txt": THEIRS})
    with (world.root / "long.txt").open("a") as stream:
        assert "Another program is writing long.txt" in refused(world, "apply")
        stream.write("late\n")
    assert world.read("long.txt") == f"{LONG}late\n"


def big_run(world):
    names = [f"many/{number // 50}/{number:04}.txt" for number in range(400)]
    world.commit(CALC | dict.fromkeys(names, LONG))
    run_that_writes(world, dict.fromkeys(names, THEIRS))
    return names


def stopped_half_way(world, names):
    """An apply that is frozen when some of its files are new. A try that is too late is undone."""
    while True:
        process = world.start("apply")
        while world.read(names[0]) == LONG:
            assert process.poll() is None or world.read(names[0]) != LONG
        process.send_signal(signal.SIGSTOP)
        with suppress(psutil.NoSuchProcess):
            wait_for(lambda pid=process.pid: psutil.Process(pid).status() in ("stopped", "zombie"))
        if world.read(names[-2]) == LONG:
            return process
        process.send_signal(signal.SIGCONT)
        world.wait(process)
        world.omc("undo")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.long
def test_a_signal_rolls_the_apply_back_at_once(world, number):
    names = big_run(world)
    before = picture(world.root)
    process = stopped_half_way(world, names)
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    assert world.wait(process).code
    assert picture(world.root) == before


@pytest.mark.parametrize(
    "meanwhile", ["nothing", "git clean", "git checkout", "edit of a new file", "edit of an old file", "a ref's lock"]
)
@pytest.mark.long
def test_the_next_command_settles_a_killed_apply(world, meanwhile):
    names = big_run(world)
    process = stopped_half_way(world, names)
    process.kill()
    process.wait()
    edited = {"edit of a new file": names[:1], "edit of an old file": [names[0], names[-1]]}.get(meanwhile, [])
    for name in edited:
        world.write({name: world.read(name).replace("line 28", "mine")})
    if meanwhile.startswith("git"):
        world.git(*{"git clean": ["clean", "-fdq"], "git checkout": ["checkout", "."]}[meanwhile])
    if meanwhile == "a ref's lock":
        [refs] = (world.root / ".git/refs/omc").iterdir()
        (refs / "applied.lock").touch()
    is_finished = meanwhile not in ("git checkout", "edit of an old file")
    ended = world.omc("status", "--json")
    assert ("finished" if is_finished else "rolled back") in ended.err and ended.json[0]["applied"] == is_finished
    whole = THEIRS if is_finished else LONG
    assert all(world.read(name) == (whole.replace("line 28", "mine") if name in edited else whole) for name in names)
    assert "??" not in world.git("status", "--porcelain")


def test_a_full_disk_applies_nothing(world):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "none", world.root], capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted here")
    try:
        world.commit()
        run_that_writes(world, {}, "for n in 1 2 3 4; do head -c 1000000 /dev/zero > big$n; done")
        assert "No space left" in refused(world, "apply")
    finally:
        subprocess.run(["umount", "--lazy", world.root], check=True)


@pytest.mark.parametrize("flag", ["--skip-worktree", "--no-skip-worktree"])
def test_a_file_that_the_run_stops_tracking_is_kept(world, flag):
    world.commit(CALC | {"local.json": "shared"})
    world.git("update-index", flag, "local.json")
    world.write({"local.json": "mine"})
    index = world.git("ls-files", "-t", "--stage")
    run_that_writes(world, {".gitignore": "local.json\n"}, "git rm -q --cached local.json")
    assert "local.json" in world.omc("apply").out
    assert world.read("local.json") == "mine" and "local.json" not in world.git("ls-files")
    assert world.omc("undo").code == 0
    assert (world.read("local.json"), world.git("ls-files", "-t", "--stage")) == ("mine", index)


def test_an_undo_that_would_do_nothing_is_refused_and_stays_possible(world):
    world.commit()
    run_that_writes(world, {"new": "text"})
    world.omc("apply")
    world.git("stash", "-u")
    assert "stashed" in refused(world, "undo")
    world.git("stash", "pop")
    assert (world.omc("undo").code, world.git("status", "--porcelain")) == (0, "")


def test_runs_that_build_on_each_other_are_undone_last_first(world):
    first = failed_attempt(world)
    world.omc("apply", "--force")
    world.run("--from", first["id"], "--apply")
    assert "applied since" in refused(world, "undo", first["id"])
    assert [world.omc("undo").code for _ in range(2)] == [0, 0] and world.git("status", "--porcelain") == ""

"""What macOS and its programs do differently. Each cause is simulated, so these run on any system."""

import os
import queue
import shutil
import sys
import threading
import tomllib
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest
from packaging.requirements import Requirement
from sandbox_rig import add_program, put_on_path
from support import REPOSITORY, is_alive, pid_in

from omc.core import process
from omc.core.process import Supervisor
from omc.git.repository import CommitTree, Git
from omc.notify import transport
from omc.notify.notice import Rejected
from omc.tray import icon

COMPOSING_GIT = """exec {python} -S -c 'import os, sys, unicodedata
is_exact = "core.precomposeUnicode=false" in sys.argv
os.execv("{git}", [word if is_exact else unicodedata.normalize("NFC", word) for word in ["git", *sys.argv[1:]]])' "$@"
"""


def supervised(folder, script, **options):
    argv = ["sh", "-c", script]
    return Supervisor("run").run(argv, cwd=folder, env=os.environ, timeout=60, stdout=print, **options)


def put_first_on_path(home, name, script):
    add_program(home / "bin" / name, script)
    put_on_path(home / "bin")


def test_apples_stub_for_git_is_named_with_its_cure(world, home):
    put_first_on_path(home, "git", "echo 'xcode-select: note: No developer tools were found.' >&2; exit 1")
    ended = world.omc("run", "Fix add")
    assert ended.code == 2 and "No developer tools" in ended.err and "xcode-select --install" in ended.err


def test_a_file_that_was_committed_with_decomposed_accents_is_read(world, home):
    name = "cafe\u0301.txt"
    world.commit({"a": "coffee\n"})
    world.git("config", "core.precomposeUnicode", "false")
    world.commit({name: "coffee\n"})
    world.git("config", "core.precomposeUnicode", "true")
    put_first_on_path(home, "git", COMPOSING_GIT.format(python=sys.executable, git=shutil.which("git")))
    git = Git(world.root)
    tree = CommitTree(git, "HEAD")
    assert (tree.read(name), tree.entry(name)) == ("coffee\n", tree.entry("a"))
    assert "+coffee" in git.diff("HEAD^", "HEAD", "-p", paths=[name])


def test_a_process_whose_environment_cannot_be_read_is_passed_over(tmp_path):
    with mock.patch.object(psutil.Process, "environ", side_effect=SystemError):
        assert supervised(tmp_path, "sleep 300 & echo $! > pid").code == 0
    assert not is_alive(pid_in(tmp_path / "pid"))


def test_a_detached_program_whose_environment_is_hidden_is_still_ended(tmp_path, monkeypatch):
    def end_once_it_is_seen(tree):
        watch(tree)
        if tree.leavers:
            (tmp_path / "go").touch()

    watch = process.lifeline.watch
    monkeypatch.setattr(process.lifeline, "watch", end_once_it_is_seen)
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})
    detach = f"{sys.executable} -S -c 'import os, time; os.setsid(); time.sleep(300)'"
    assert not supervised(tmp_path, f"{detach} & echo $! > pid; until [ -e go ]; do sleep 0.05; done").timed_out
    assert not is_alive(pid_in(tmp_path / "pid"))


def test_a_group_that_refuses_a_signal_is_no_error(tmp_path, monkeypatch):
    def end_and_refuse(leader, number):
        os.kill(leader, number)
        raise PermissionError

    monkeypatch.setattr(os, "killpg", end_and_refuse)
    assert supervised(tmp_path, "exec sleep 300", should_stop=lambda: True).code < 0
    with pytest.raises(Rejected, match="did not end"):
        transport.run(["sleep", "300"], timeout=0.01)


def test_the_tray_touches_appkit_only_on_the_main_thread(monkeypatch):
    pytest.importorskip("PIL")
    calls, threads = queue.Queue(), set()

    class Icon:
        HAS_MENU, HAS_DEFAULT_ACTION, is_stopped = True, False, False

        def __init__(self, *_):
            pass

        def __setattr__(self, name, value):
            threads.add(threading.current_thread())
            super().__setattr__(name, value)
            if name == "menu":
                value[-1]()  # Quit

        def run(self, setup):
            setup(self)
            while not self.is_stopped:
                function, *arguments = calls.get(timeout=30)
                function(*arguments)

        def stop(self):
            self.is_stopped = True

    menu = mock.Mock(side_effect=lambda *items: items)
    pystray = SimpleNamespace(Icon=Icon, Menu=menu, MenuItem=lambda _, click, **__: click)
    monkeypatch.setitem(sys.modules, "pystray", pystray)
    monkeypatch.setattr("omc.tray.xorg_icon", None, raising=False)
    monkeypatch.setitem(sys.modules, "PyObjCTools.AppHelper", SimpleNamespace(callAfter=lambda *call: calls.put(call)))
    monkeypatch.setattr(icon, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(icon, "POLL_SECONDS", None)  # so that its thread rests after the test
    icon.show(lambda _: None)
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize(("system", "machine"), [("darwin", "x86_64"), ("darwin", "arm64"), ("linux", "x86_64")])
def test_only_intel_macs_are_held_to_the_last_cryptography_with_a_wheel_for_them(system, machine):
    dependencies = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    (limit,) = (each for each in map(Requirement, dependencies) if each.name == "cryptography")
    is_held = limit.marker.evaluate({"sys_platform": system, "platform_machine": machine})
    assert (is_held, "49.0" in limit.specifier) == ((system, machine) == ("darwin", "x86_64"), False)

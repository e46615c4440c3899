"""What the tests share: a scratch environment, a project in real git, and omc as a real process."""

import json
import multiprocessing
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from omc.testing import ScriptedAgent

LIB = Path(__file__).parent
DATA, REPOSITORY = LIB.with_name("data"), LIB.parents[1]
IN_CI = bool(os.environ.get("CI"))
PASSED_ON = re.compile(
    r"TMPDIR|JAVA_HOME|RUSTUP_HOME|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|PIP_CERT"
    r"|UV_(NATIVE_TLS|SYSTEM_CERTS)|(?i:npm_config_(globalconfig|cafile))"
)
OUTER = {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)}
OUTER.setdefault("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

IS_MAC = sys.platform == "darwin"
only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this")

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["warm_start"])

BROKEN = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
TEST_SCRIPT = f"{sys.executable} -B -S -c 'import calc; assert calc.add(2, 3) == 5'\n"
CALC = {"calc.py": BROKEN, "check.sh": TEST_SCRIPT}
CHECK = ("--check", "sh check.sh")
ANY_CHANGE = "! git diff --quiet main"
"""A check that fails at the start and passes on any change, for a test that is not about the proof."""
FIX = {"write": {"calc.py": FIXED}}
EXCUSE = {"say": {"verdict": "approve", "no_new_test": {"kind": "untestable", "reason": "Only notes change."}}}
CLAIM = {"say": "All tests pass."}


def scratch_environment(home):
    fixed = {"LANG": "C.UTF-8", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    fixed["OLLAMA_HOST"] = "127.0.0.1:0"  # where nothing can listen, so no test reaches the machine's own
    fixed["KF_RULE_CACHE_DIR"] = str(Path(home).parent / "secret-rules")  # they take seconds to compile
    return {**OUTER, **fixed, "PATH": PATH, "HOME": str(home)}


def missing(what):
    (pytest.fail if IN_CI else pytest.skip)(f"{what} is not installed")


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(program)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def detached_sleeper(pid_file):
    """A shell command that leaves a process with no parent and a session of its own. A Mac has no `setsid`."""
    code = "import os, sys, time; os.setsid(); open(sys.argv[1], 'w').write(str(os.getpid())); time.sleep(300)"
    return f"({shlex.join([sys.executable, '-S', '-c', code, str(pid_file)])} &)"


def pid_in(file):
    return int(wait_for(lambda: file.exists() and file.read_text().strip()))


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def tasks(self):
        return {task["id"]: task["status"] for task in self["tasks"]}

    def __getitem__(self, key):
        return self.json[key]


def ended(code, out, err):
    assert "Traceback (most recent call last)" not in err or "omc/cli" not in err, err
    return Ended(code, out, err)


class World:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "my project"
        self.root.mkdir()
        self.settings = {}
        self._started = []

    @property
    def state(self):
        return Path.home() / ".local/state/oh-my-crew"

    def git(self, *args, cwd=None):
        identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"]
        done = subprocess.run(["git", *identity, *args], cwd=cwd or self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        write(self.root, files)

    def read(self, name):
        return (self.root / name).read_text()

    def commit(self, files=CALC, message="Start"):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def configure(self, **settings):
        """The user's own config file."""
        self.settings |= settings
        write(Path.home(), {".config/oh-my-crew/config.jsonc": json.dumps(self.settings)})

    def script(self, *author, reviewer=None, **roles):
        script = {"executor": author, **({"code-reviewer": reviewer} if reviewer else {}), **roles}
        self.agent = ScriptedAgent(self.folder / "agent", script)
        # Many tests have a check leave a note beside the project. `configure(sandbox={})` gives the true default.
        self.settings.setdefault("sandbox", {"allowWrite": [str(self.folder)]})
        self.configure(worker="scripted", workers={"scripted": {"command": self.agent.command}})
        return self.agent

    def start(self, *args, cwd="", env=None, stdin=subprocess.DEVNULL):
        process = subprocess.Popen(
            [sys.executable, "-m", "omc", *map(str, args)],
            cwd=self.root / cwd,
            env={**os.environ, **(env or {})},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self._started.append(process)
        return process

    def wait(self, process, seconds=240):
        out, err = process.communicate(timeout=seconds)
        return ended(process.returncode, out, err)

    def omc(self, *args, stdin="", cwd="", env=None):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "stdin").write_bytes(stdin.encode())
            given = (list(map(str, args)), str(self.root / cwd), {**os.environ, **(env or {})}, folder)
            process = FORKS.Process(target=exec, args=(f"import warm_start; warm_start.run(*{given!r})", {}))
            process.start()
            process.join(240)
            process.terminate()
            process.join()
            return ended(process.exitcode, *(Path(folder, name).read_text("utf-8") for name in ("stdout", "stderr")))

    def run(self, *args, task="Fix add", **options):
        return self.omc("run", task, "--json", *args, **options)

    def file_in(self, run, name):
        return self.git("show", f"{run['branch']}:{name}") + "\n"

    def files_in(self, run):
        return self.git("ls-tree", "-r", "--name-only", run["branch"]).splitlines()

    def users_view(self):
        """All of the user's checkout that a run must leave alone."""
        files = {p: p.read_bytes() for p in self.root.rglob("*") if p.is_file() and ".git" not in p.parts}
        index = self.root / ".git/index"
        return files, index.exists() and index.read_bytes(), self.git("stash", "list"), self.read(".git/HEAD")

    def stop_what_is_left(self):
        for process in self._started:
            if process.poll() is None:
                process.terminate()
                process.communicate()

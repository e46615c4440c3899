"""A clone to work in, with a home of its own. Only download caches are shared with other clones."""

import os
import resource
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from replaying import agent
from replaying.history import Commit, Files, git

sys.path.insert(0, str(Path(__file__).parents[2] / "tests/lib"))

from support import scratch_environment

CACHE_VARIABLES = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "GOCACHE": "go-build",
    "KF_RULE_CACHE_DIR": "secret-rules",
}
CACHES_IN_HOME = {".local/share/pnpm": "pnpm", ".cache/pnpm": "pnpm-metadata"}


@dataclass
class Ran:
    code: int
    seconds: float
    cpu: float
    out: str


class Scratch:
    def __init__(self, folder: Path, repository: Path, caches: Path, time_limit: float):
        self.folder, self.root, self.home = folder, folder / repository.name, folder / ".home"
        self._time_limit = time_limit
        self.home.mkdir(parents=True)
        git(folder, "clone", "-q", "--no-checkout", str(repository), str(self.root))
        git(self.root, "remote", "remove", "origin")
        self.env = scratch_environment(self.home) | {name: str(caches / to) for name, to in CACHE_VARIABLES.items()}
        del self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        for cache in [*CACHE_VARIABLES.values(), *CACHES_IN_HOME.values()]:
            (caches / cache).mkdir(parents=True, exist_ok=True)
        for name, cache in CACHES_IN_HOME.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).symlink_to(caches / cache)
        self._written: Files = {}

    def check_out(self, commit: Commit, files: Files) -> None:
        """Shows the commit's parent with these files over it. What was installed or built stays."""
        agent.write(self.root, dict.fromkeys(self._written), [])
        git(self.root, "checkout", "-q", "--force", "-B", "main", commit.parent)
        agent.write(self.root, agent.encoded(files), commit.executable)
        self._written = files
        if files:  # so that a check which looks for uncommitted changes sees none
            git(self.root, "add", "--force", "--", *files)

    def run(self, argv: list[str], log: Path) -> Ran:
        """Runs a program in the clone, and adds its stderr and then its stdout to the log."""
        began, cpu = time.perf_counter(), _children_cpu()
        with log.open("a") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": file}
            process = subprocess.Popen(argv, cwd=self.root, env=self.env, start_new_session=True, **streams)
            try:
                out = process.communicate(timeout=self._time_limit)[0]
            except subprocess.TimeoutExpired:
                out = b"It ran out of time."
            finally:
                _end(process)
            text = out.decode(errors="replace")
            file.write(text)
        return Ran(process.returncode, time.perf_counter() - began, _children_cpu() - cpu, text)


def _end(process: subprocess.Popen) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

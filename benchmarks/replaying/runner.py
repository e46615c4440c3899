"""Takes one change through the real `omc run`, and reads what happened from its answer and its journal."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from omc.gate.pipeline.test_guard import WEAKENED_TEST
from replaying import agent
from replaying.history import Commit, Files, git
from replaying.scratch import Scratch


class Runner:
    def __init__(self, scratch: Scratch):
        self._scratch = scratch
        self._state = scratch.home / ".local/state/oh-my-crew"
        self._agent = scratch.folder / ".agent"
        self._agent.mkdir()
        self.runs = 0
        self._applied: Commit | None = None
        command = [sys.executable, "-I", "-S", agent.__file__, str(self._agent)]
        config = scratch.home / ".config/oh-my-crew/config.jsonc"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"worker": "scripted", "workers": {"scripted": {"command": command}}}))

    def run(self, commit: Commit, turns: list[Files], rounds: int, options: tuple[str, ...] = ()) -> dict:
        goal = f"Make this change: {commit.subject}"
        script = {
            "goal": goal,
            "turns": list(map(agent.encoded, turns)),
            "executable": commit.executable,
            "tests": list(commit.tests),
            "tests_heading": WEAKENED_TEST.review_heading,
        }
        (self._agent / "script.json").write_text(json.dumps(script))
        (self._agent / "turns").write_text("0")
        self._scratch.check_out(commit, {})
        self.runs += 1
        log = self._scratch.folder / f"omc-{self.runs}.log"
        arguments = ["run", goal, "--allow-failing", "--json", f"--max-iterations={rounds}", *options]
        ran = self._scratch.run([sys.executable, "-m", "omc", *arguments], log)
        facts = {"first": self.runs == 1, "seconds": round(ran.seconds, 2), "cpu": round(ran.cpu, 2), "log": str(log)}
        try:
            run = json.loads(ran.out)
            return facts | self._facts_of(run)
        except (ValueError, KeyError):
            return facts | {"status": "error", "reason": log.read_text()[-600:], "started": False, "checks": []}

    def run_and_apply(self, commit: Commit, files: Files) -> dict:
        """A run of one round, as in daily use. The next commit's files then take the place of what it applied."""
        is_after_apply = bool(self._applied and commit.follows(self._applied))
        facts = self.run(commit, [files], 1, ("--apply",))
        is_applied = facts.get("applied")
        if "run" in facts and not is_applied:
            forced = [sys.executable, "-m", "omc", "apply", "--force", facts["run"]]
            is_applied = not self._scratch.run(forced, Path(facts["log"])).code
        self._scratch.check_out(commit, files)
        self._applied = commit if is_applied else None
        return facts | {"after_apply": is_after_apply}

    def keep_logs(self, facts: dict, folder: Path) -> None:
        """Copies what omc printed, the logs of its steps and the change."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        shutil.copy(facts["log"], folder / "omc.log")
        logs = self._state / "runs" / facts.get("run", "none") / "logs"
        if logs.is_dir():
            shutil.copytree(logs, folder, dirs_exist_ok=True)
        if facts.get("diff"):
            (folder / "change.diff").write_bytes(git(self._scratch.root, "diff", facts["diff"]))

    def _facts_of(self, run: dict) -> dict:
        steps = self._steps()
        own = [step for step in steps if step["run_id"] == run["id"]]
        baseline = [step for step in own if step["key"].startswith("baseline")]
        # A result may come from an earlier run. The path of its log tells which.
        results = [json.loads(step["result"] or "null") for step in steps]
        seconds = {each["log"]: each.get("seconds", 0) for each in results if isinstance(each, dict) and "log" in each}
        checks = [
            {key: check[key] for key in ("command", "cwd", "kind", "passed", "summary", "excused")}
            | {"seconds": seconds.get(check["log"], 0)}
            for check in run["checks"]
        ]
        has_turn = (self._agent / "turns").read_text() != "0"
        start_results = [json.loads(step["result"] or "{}") for step in baseline]
        return {
            **{key: run.get(key) for key in ("status", "reason", "proof", "iterations", "applied")},
            "run": run["id"],
            "diff": run["commit"] and f"{run['base']}..{run['commit']}",
            "started": has_turn and any(check["kind"] == "test" or not check["passed"] for check in checks),
            "checks": checks,
            "start_passed": not any(result.get("exit_code") for result in start_results),
            "proof_seconds": round(sum(step["seconds"] for step in own if step["key"].startswith("proof")), 2),
            "baseline_seconds": round(sum(step["seconds"] for step in baseline), 2),
            "longest_baseline_check": max((result.get("seconds", 0) for result in start_results), default=0),
            "second_round_seconds": _second_round_seconds(own),
        }

    def _steps(self) -> list[sqlite3.Row]:
        with closing(sqlite3.connect(self._state / "omc.db")) as database:
            database.row_factory = sqlite3.Row
            return database.execute("SELECT run_id, key, ended, seconds, result FROM steps ORDER BY number").fetchall()


def _second_round_seconds(steps: list[sqlite3.Row]) -> float | None:
    """From the end of the author's second turn to the end of the last step."""
    turns = [step["ended"] for step in steps if step["key"].startswith("author") and step["ended"]]
    return round(max(step["ended"] or 0 for step in steps) - turns[1], 2) if len(turns) > 1 else None

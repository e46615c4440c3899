"""Runs one check in the gate's checkout, and reads its result."""

import tempfile
import time
from pathlib import Path

from omc.base import db
from omc.base.git import Git
from omc.base.output import Tail
from omc.base.paths import run_dir
from omc.base.redact import redact_json
from omc.base.snapshot import DEBRIS, LIST_IGNORED
from omc.engine.execution.bench import Bench
from omc.engine.execution.setup import Installer
from omc.engine.execution.work import working_tree
from omc.engine.gate.commands import not_found
from omc.engine.gate.model import CheckResult
from omc.engine.gate.output import Reports, diagnostics, excerpt
from omc.engine.gate.test_files import is_test_like
from omc.engine.steps import RunCheck

BASELINE_KEPT_SECONDS = 24 * 3600
MOST_PROBLEMS = 20_000
MOST_CREATED_FILES = 200
RUNNERS_MAY_LOAD = (".py", ".pth", ".ini", ".toml", ".cfg", "js", ".ts", "rc", ".sh", ".mk", "akefile", ".go", ".rs")
OCCASIONS = {"original": " with the original tests put back", "recheck": " again, in case it is flaky"}


class CheckRunner:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._installer = Installer(bench, bench.gates, follows_inputs=True)

    def run(self, step: RunCheck, number: int) -> CheckResult:
        fresh_since = time.time() - BASELINE_KEPT_SECONDS
        for row in db.execute("SELECT result FROM baselines WHERE key = ? AND created > ?", step.cache_as, fresh_since):
            if Path((cached := CheckResult.from_json(row["result"])).log).exists():
                return cached
        result = self._run_in_workspace(step, number) or self._prepare_and_run(step, number)
        result = CheckResult.model_validate(redact_json(result.model_dump()))
        if step.cache_as and not (
            result.timed_out or result.not_found or result.setup_failed or self._bench.stopping()
        ):
            db.execute("DELETE FROM baselines WHERE created < ?", fresh_since)
            db.execute("REPLACE INTO baselines VALUES (?, ?, ?)", step.cache_as, time.time(), result.to_json())
        return result

    def _run_in_workspace(self, step: RunCheck, number: int) -> CheckResult | None:
        """In a host, where the user's environment is. It counts if the files are the commit's before and after."""
        bench, workspace = self._bench, self._bench.spec.place.workspace
        if not (
            bench.spec.is_in_users_hands and step.name in ("check", "recheck") and (workspace / step.check.cwd).is_dir()
        ):
            return None
        tree = bench.repository.tree_of(step.commit)
        ignored = bench.repository.names(*LIST_IGNORED)
        hidden = [path for path in ignored if path.endswith(RUNNERS_MAY_LOAD) and path not in bench.spec.ignored]
        # Code that the author has hidden from git would count here, unseen by the guard and the reviewer.
        if (hidden and bench.spec.in_place) or working_tree(bench, step.left_out) != tree:
            return None
        result = self._run_in(workspace, step, number)
        return result if working_tree(bench, step.left_out) == tree else None

    def _prepare_and_run(self, step: RunCheck, number: int) -> CheckResult:
        checkout = self._bench.gates
        if checkout.is_ready and checkout.state.batch == step.batch:
            checkout.restore_tracked(step.commit)
        else:
            checkout.reset(step.commit, [path for package in step.packages for path in package.keeps])
        label, output = self._installer.set_up(step.packages, step.commit, number) or ("", "")
        if not (checkout.path / step.check.cwd).is_dir():
            return CheckResult(exit_code=127, not_found=step.check.cwd)
        result = self._run_in(checkout.path, step, number)
        checkout.update(batch=step.batch)
        created = _created(checkout.git) if step.name == "baseline" or self._bench.spec.is_in_users_hands else ()
        return result.model_copy(update={"setup_failed": label, "setup_output": output, "created": created})

    def _run_in(self, root: Path, step: RunCheck, number: int) -> CheckResult:
        bench, check, warnings = self._bench, step.check, Tail(4000)
        bench.tell("step", f"Running {check.label}{OCCASIONS.get(step.name, '')}")
        with tempfile.TemporaryDirectory(dir=run_dir(bench.spec.id)) as scratch:
            reports = Reports(Path(scratch), root / check.cwd)
            env = reports.environment(bench.environment(step.packages, root, check.cwd))
            with bench.log(number, f"{step.name} {check.kind}") as log:
                log.restart()

                def take(block: bytes) -> None:
                    log.write(block)
                    reports.collect()

                # An evaluator's number is on stdout, whatever it warns of afterwards.
                ended = bench.shell(
                    check.command, root / check.cwd, env, take, warnings.add if step.name == "measure" else None
                )
                log.write(warnings.text().encode() if ended.code else b"")
            output = log.path.read_text(encoding="utf-8")
            tally = reports.tally(output, cut=log.cut) if check.kind == "test" else None
        shown = output.replace(f"{root}/", "")
        has_problems = ended.code and check.kind != "test"
        return CheckResult(
            exit_code=ended.code or int(ended.timed_out),
            timed_out=ended.timed_out,
            not_found="" if tally and tally.ran else not_found(check.command, ended.code, output),
            tally=tally,
            problems=tuple(diagnostics(shown)[:MOST_PROBLEMS]) if has_problems else (),
            excerpt=excerpt(shown),
            log=str(log.path),
        )


def _created(git: Git) -> tuple[str, ...]:
    listing = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}" for name in DEBRIS))
    paths = git.names(*listing)
    if len(paths) > MOST_CREATED_FILES:
        paths = git.names(*listing, "--directory", "--no-empty-directory")[:MOST_CREATED_FILES]
    return tuple(path for path in paths if not is_test_like(path))

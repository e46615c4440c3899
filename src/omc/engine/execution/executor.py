"""Does one step, and journals its result."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from omc.base.files import write_atomically
from omc.base.git import CommitTree, Git
from omc.base.paths import make_project_folder, run_dir
from omc.base.record import Record
from omc.base.redact import redact
from omc.base.text import clip, plain, slug
from omc.engine.execution.bench import Bench
from omc.engine.execution.checks import CheckRunner
from omc.engine.execution.turns import TurnRunner
from omc.engine.execution.work import commit_work
from omc.engine.gate.survey import Surveyor
from omc.engine.journal import Journal
from omc.engine.steps import Ask, Confirm, RunCheck, Said, SavePlan, ShowDiff, Step, TakeSnapshot, TakeSurvey

DIFF_SHOWN = 120_000
FILE_DIFF_SHOWN = 30_000


class Executor:
    def __init__(self, bench: Bench, journal: Journal, confirm: Callable[[str], bool] | None) -> None:
        spec = bench.spec
        self._bench, self._journal, self._confirm = bench, journal, confirm
        self._checks, self._turns = CheckRunner(bench), TurnRunner(bench)
        base = CommitTree(bench.repository, spec.base.commit)
        self._surveyor = Surveyor(bench.repository, base, spec.place.start, spec.config.test_paths, spec.goal)

    def perform(self, step: Step[Any], budget: float | None) -> None:
        number, began = self._journal.begin(step), time.monotonic()
        result = self._result_of(step, number, budget)
        # Waiting for the user's answer is not the run's time.
        seconds = 0 if isinstance(step, Confirm) else time.monotonic() - began
        self._journal.record(step, result, seconds, finished=not self._bench.stopping())

    def _result_of(self, step: Step[Any], number: int, budget: float | None) -> Record:
        match step:
            case TakeSnapshot():
                return commit_work(self._bench, step.left_out)
            case TakeSurvey():
                return self._surveyor.survey(step.commit, step.checks, step.known_tests)
            case RunCheck():
                return self._checks.run(step, number)
            case Ask():
                remember = partial(self._journal.set_conversation, step)
                return self._turns.run(step, number, budget, self._journal.conversation(step), remember)
            case ShowDiff():
                return Said(text=self._diff(step, number))
            case SavePlan():
                return Said(text=self._save_plan(step))
            case Confirm():
                return Said(text="no" if self._confirm and not self._confirm(plain(redact(step.question))) else "yes")
        raise TypeError(step)

    def _diff(self, step: ShowDiff, number: int) -> str:
        """A long diff is cut file by file, so that a lock file cannot push the code out of view."""
        folder = run_dir(self._bench.spec.id)
        # Away from the checkout, whose .gitattributes could hide code as binary.
        git, file = Git(folder, self._bench.repository.common_dir, folder / "no-index"), folder / f"diffs/{number}.diff"
        whole = redact(plain(git.diff(step.old, step.new, "--patch", paths=step.paths)))
        if len(whole) <= DIFF_SHOWN:
            return whole
        write_atomically(file, whole)
        files = whole.split("\ndiff --git ")
        room = max(1000, min(FILE_DIFF_SHOWN, DIFF_SHOWN // len(files)))
        shown = clip("\ndiff --git ".join(clip(part, room) for part in files), DIFF_SHOWN)
        summary = clip(git.diff(step.old, step.new, "--numstat", paths=step.paths), FILE_DIFF_SHOWN)
        return f"This diff is shortened. All of it is in {file}\n\n{summary}\n{shown}"

    def _save_plan(self, step: SavePlan) -> str:
        spec = self._bench.spec
        file = run_dir(spec.id) / "plan.md"
        if step.in_project:
            file = make_project_folder(spec.place.workspace) / "plans" / f"{slug(spec.goal)}-{spec.id}.md"
        write_atomically(file, step.text)
        return str(file)

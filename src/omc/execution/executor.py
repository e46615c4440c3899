"""Does one step."""

from collections.abc import Callable
from functools import partial
from typing import Any

from omc.core import as_typed
from omc.core.files import write_atomically
from omc.core.paths import make_project_folder, run_dir
from omc.core.record import Record
from omc.core.redact import redact
from omc.core.text import clip, plain, slug
from omc.engine.journal import Journal
from omc.engine.steps import (
    AskAgent,
    Clock,
    Confirm,
    DoTask,
    MoveHead,
    ReadClock,
    ReadInbox,
    SaveDocument,
    Step,
    TakeSnapshot,
    TextResult,
)
from omc.execution import inbox
from omc.execution.checks import CheckRunner
from omc.execution.context import RunContext
from omc.execution.merging import merge_batch
from omc.execution.readers_view import ReadersView
from omc.execution.tasks import TaskRunner, task_ref
from omc.execution.turns import Turn, TurnRunner
from omc.execution.work import commit_work
from omc.gate.key_scan import added_keys
from omc.gate.analysis import ChangeAnalysis
from omc.gate.analyzer import ChangeAnalyzer
from omc.gate.steps import AnalyzeChange, RunCheck, ShowDiff
from omc.git.repository import CommitTree, Git
from omc.git.submodules import patches_inside
from omc.workflows.team.steps import Merge

DIFF_SHOWN = 120_000
FILE_DIFF_SHOWN = 30_000


class Executor:
    def __init__(
        self, context: RunContext, journal: Journal, confirm: Callable[[str], bool] | None, tasks: TaskRunner
    ) -> None:
        self._context, self._journal, self._confirm, self._tasks = context, journal, confirm, tasks
        self._checks, self._turns = CheckRunner(context), TurnRunner(context)
        self._base = CommitTree(context.repository, context.spec.base.commit)
        self._view = ReadersView(context.repository, context.spec)
        as_typed.kept(context.spec.id)  # so that they are masked in this process too

    def begin(self, key: str, step: Step[Any], budget: float | None) -> Callable[[], tuple[Record, bool]]:
        """Journals the start. The rest may be done in another thread, and gives the result and whether it is whole."""
        number = self._journal.begin(key, step)
        remember = partial(self._journal.set_conversation, key)
        turn = Turn(key, number, budget, self._journal.conversation(key), remember, self._journal.paid(key))
        return lambda: (self._result_of(step, turn), not self._context.stopping())

    def _result_of(self, step: Step[Any], turn: Turn) -> Record:
        context, spec = self._context, self._context.spec
        match step:
            case TakeSnapshot():
                return commit_work(context, step.left_out)
            case AnalyzeChange():
                return self._analyze(step)
            case RunCheck():
                check = step.check.model_copy(update={"command": as_typed.reveal_for_run(spec.id, step.check.command)})
                return self._checks.run(step.model_copy(update={"check": check}), turn.number)
            case DoTask():
                return self._tasks.run(step, turn)
            case AskAgent():
                return self._turns.run(step, turn)
            case Merge():
                masked = tuple(each.model_copy(update={"subject": redact(each.subject)}) for each in step.candidates)
                return merge_batch(context.repository, step.model_copy(update={"candidates": masked}), spec.id)
            case MoveHead():
                context.keep("latest", step.snapshot.commit)
                if spent := "".join(f"delete {context.ref(task_ref(task))}\n" for task in step.tasks):
                    context.repository.attempt("update-ref", "--stdin", stdin=spent.encode())
                return step.snapshot
            case ReadInbox():
                return TextResult(text=inbox.everything(spec.id))
            case ReadClock():
                return Clock(seconds=self._journal.spent.seconds)
            case ShowDiff():
                return TextResult(text=self._diff(step, turn.number))
            case SaveDocument():
                return TextResult(text=self._save(step))
            case Confirm():
                return TextResult(
                    text="no" if self._confirm and not self._confirm(plain(redact(step.question))) else "yes"
                )
        raise TypeError(step)

    def _analyze(self, step: AnalyzeChange) -> ChangeAnalysis:
        git, spec = self._context.repository, self._context.spec
        since = CommitTree(git, step.since) if step.since else self._base
        analyzer = ChangeAnalyzer(git, since, spec.place.start, spec.config.test_paths, spec.goal)
        analysis = analyzer.analyze(step.commit, step.checks, step.known_tests, step.packages_only, step.planned)
        if not analysis.changes:
            return analysis
        # Under `omc verify` an untracked .env is among the new files, and is no part of the change.
        new = self._view.for_diff(step.commit) if spec.subject else step.commit
        keys = added_keys(self._without_attributes(), since.commit, new, shared=self._view.for_diff(since.commit))
        return analysis.model_copy(update={"added_keys": keys})

    def _without_attributes(self) -> Git:
        """Away from the checkout, whose .gitattributes could hide code as binary."""
        folder = run_dir(self._context.spec.id)
        return Git(folder, self._context.repository.common_dir, folder / "no-index")

    def _diff(self, step: ShowDiff, number: int) -> str:
        """A long diff is cut file by file, so that a lock file cannot push the code out of view."""
        git, file = self._without_attributes(), run_dir(self._context.spec.id) / f"diffs/{number}.diff"
        old, new = self._view.for_diff(step.old), self._view.for_diff(step.new)
        remarks = [] if step.paths else self._view.remarks(step.old, step.new)
        preface = clip("".join(f"Note from omc: {remark}\n" for remark in remarks), FILE_DIFF_SHOWN)
        in_submodules = b"" if step.paths else b"".join(patches_inside(self._context.repository, old, new, "--patch"))
        patch = git.diff(old, new, "--patch", paths=step.paths) + in_submodules.decode(errors="replace")
        whole = redact(plain(preface + patch))
        if len(whole) <= DIFF_SHOWN:
            return whole
        write_atomically(file, whole)
        files = whole.split("\ndiff --git ")
        room = max(1000, min(FILE_DIFF_SHOWN, DIFF_SHOWN // len(files)))
        shown = clip("\ndiff --git ".join(clip(part, room) for part in files), DIFF_SHOWN)
        summary = clip(git.diff(old, new, "--numstat", paths=step.paths), FILE_DIFF_SHOWN)
        return f"This diff is shortened. All of it is in {file}\n\n{summary}\n{shown}"

    def _save(self, step: SaveDocument) -> str:
        spec = self._context.spec
        file = run_dir(spec.id) / "plan.md"
        if step.folder:
            file = make_project_folder(spec.place.workspace) / step.folder / f"{slug(redact(spec.goal))}-{spec.id}.md"
        write_atomically(file, redact(step.text))
        return str(file)

"""Carries out one journal step."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from omc.core import as_typed, debug
from omc.core.errors import OmcError
from omc.core.files import write_atomically
from omc.core.paths import make_project_folder, run_dir
from omc.core.record import Record
from omc.core.redact import redact
from omc.core.text import plain, slug
from omc.engine.journal import Journal
from omc.engine.spec import Snapshot
from omc.engine.steps import (
    AskAgent,
    Clock,
    Confirm,
    DoTask,
    Messages,
    MoveHead,
    ReadClock,
    ReadInbox,
    RestoreFiles,
    SaveDocument,
    Step,
    TakeSnapshot,
    TextResult,
)
from omc.execution import inbox
from omc.execution.checks import CheckRunner
from omc.execution.context import RunContext
from omc.execution.diffs import count_changed_lines, diff_for_reviewer, git_without_attributes, search_added_lines
from omc.execution.merging import merge_batch
from omc.execution.readers_view import ReadersView
from omc.execution.recipes import keep_proposal, read_proposal
from omc.execution.services.visit import visit_services
from omc.execution.tasks import TaskRunner, task_ref
from omc.execution.turns import Turn, TurnRunner
from omc.execution.work import commit_work, restore_files
from omc.gate.affected_tests import find_changed_tests, find_near_tests
from omc.gate.analysis import ChangeAnalysis
from omc.gate.analyzer import ChangeAnalyzer
from omc.gate.journal_steps import (
    AnalyzeChange,
    CountChangedLines,
    FindChangedTests,
    FindNearTests,
    RunCheck,
    SearchAddedLines,
    ShowDiff,
)
from omc.gate.key_scan import added_keys
from omc.gate.proof.journal_steps import CombineTests, CommitMutant, PlanProof
from omc.gate.proof.planner import ProofPlanner, combine_tests, commit_mutant
from omc.gate.recipe_search import KeepProposal, ReadProposal
from omc.gate.services.journal_steps import VisitServices
from omc.gate.source_scan import SourceScan
from omc.git.repository import CommitTree
from omc.toolchains.model import Check
from omc.workflows.team.journal_steps import Merge


class Executor:
    def __init__(
        self, context: RunContext, journal: Journal, confirm: Callable[[str], bool] | None, tasks: TaskRunner
    ) -> None:
        self._context, self._journal, self._confirm, self._tasks = context, journal, confirm, tasks
        self._turns = TurnRunner(context)
        self._checks = CheckRunner(context, before_baseline=self._turns.early_checkout.start)
        self._base = CommitTree(context.repository, context.spec.base.commit)
        self._view = ReadersView(context.repository, context.spec)
        as_typed.kept(context.spec.id)  # so that they are masked in this process too

    def begin(self, key: str, step: Step[Any], budget: float | None) -> Callable[[], tuple[Record, bool]]:
        """Journals the step's start, and returns a job that carries it out and may be run in another thread."""
        number = self._journal.begin(key, step)
        remember = partial(self._journal.set_conversation, key)
        turn = Turn(key, number, budget, self._journal.conversation(key), remember, self._journal.paid(key))
        return partial(self._carry_out, step, turn)

    def _carry_out(self, step: Step[Any], turn: Turn) -> tuple[Record, bool]:
        """Returns the result, and whether the step finished and was not cut short."""
        began = time.monotonic()
        ending = "failed"
        try:
            result = self._result_of(step, turn)
            is_finished = not self._context.stopping()
            ending = "finished" if is_finished else "was cut short"
        finally:
            debug.log("step", f"{turn.key} ({type(step).__name__}) {ending}", since=began)
        return result, is_finished

    def _result_of(self, step: Step[Any], turn: Turn) -> Record:
        context, spec = self._context, self._context.spec
        match step:
            case TakeSnapshot():
                self._turns.early_checkout.wait()
                return commit_work(context, step.left_out)
            case RestoreFiles():
                return restore_files(context, step)
            case AnalyzeChange():
                return self._analyze(step)
            case RunCheck():
                return self._checks.run(self._as_typed(step), turn.number)
            case VisitServices():
                checkout = self._checks.prepared_checkout(step.commit, step.packages, turn.number)
                return visit_services(context, checkout, step, turn.number)
            case FindChangedTests():
                return find_changed_tests(context.repository, step)
            case FindNearTests():
                return find_near_tests(context.repository, step)
            case PlanProof():
                return ProofPlanner(
                    context.repository, self._base, CommitTree(context.repository, step.commit), step
                ).plan()
            case CommitMutant():
                return TextResult(text=commit_mutant(context.repository, step))
            case CombineTests():
                return TextResult(text=combine_tests(context.repository, step))
            case CountChangedLines():
                return count_changed_lines(context, step)
            case ReadProposal():
                return read_proposal(spec, self._base, step)
            case KeepProposal():
                return keep_proposal(spec, step)
            case DoTask():
                return self._tasks.run(step, turn)
            case AskAgent():
                return self._turns.run(step, turn)
            case Merge():
                masked = tuple(each.model_copy(update={"subject": redact(each.subject)}) for each in step.candidates)
                return merge_batch(context.repository, step.model_copy(update={"candidates": masked}), spec.id)
            case MoveHead():
                return self._move_head(step)
            case ReadInbox():
                return Messages(by_number=inbox.messages_of(spec.id))
            case ReadClock():
                return Clock(seconds=self._journal.spent.seconds)
            case ShowDiff():
                return TextResult(text=diff_for_reviewer(context, self._view, step, turn.number))
            case SearchAddedLines():
                return search_added_lines(context, self._view, step)
            case SaveDocument():
                return TextResult(text=self._save(step))
            case Confirm():
                is_declined = self._confirm and not self._confirm(plain(redact(step.question)))
                return TextResult(text="no" if is_declined else "yes")
        raise TypeError(step)

    def close(self) -> None:
        """Gives the warm checkouts back, and removes one that was made for a turn that never came."""
        with suppress(OmcError, OSError):
            self._turns.early_checkout.discard()
        self._checks.close()

    def _as_typed(self, step: RunCheck) -> RunCheck:
        def revealed(check: Check) -> Check:
            return check.model_copy(update={"command": as_typed.reveal_for_run(self._context.spec.id, check.command)})

        around = {"earlier": tuple(map(revealed, step.earlier)), "later": tuple(map(revealed, step.later))}
        return step.model_copy(update={"check": revealed(step.check), **around})

    def _move_head(self, step: MoveHead) -> Snapshot:
        context = self._context
        context.set_ref("latest", step.snapshot.commit)
        if step.tasks:
            deletions = "".join(f"delete {context.ref(task_ref(task))}\n" for task in step.tasks)
            context.repository.attempt("update-ref", "--stdin", stdin=deletions.encode())
        return step.snapshot

    def _analyze(self, step: AnalyzeChange) -> ChangeAnalysis:
        git, spec = self._context.repository, self._context.spec
        since = CommitTree(git, step.since) if step.since else self._base
        analyzer = ChangeAnalyzer(git, since, spec.place.start, spec.config, spec.goal)
        analysis = analyzer.analyze(step.commit, step.checks, step.known_tests, step.packages_only, step.planned)
        if not analysis.changes:
            return analysis
        # Under `omc verify` an untracked .env is among the new files, and is no part of the change.
        new = self._view.for_diff(step.commit) if spec.subject else step.commit
        shared = self._view.for_diff(since.commit)
        keys = added_keys(git_without_attributes(self._context), since.commit, new, shared)
        scan = SourceScan(git_without_attributes(self._context), since.commit, step.commit, analysis.test_files)
        return analysis.model_copy(
            update={"added_keys": keys, "broken_files": scan.broken_files(), "hints": scan.hints()}
        )

    def _save(self, step: SaveDocument) -> str:
        spec = self._context.spec
        file = run_dir(spec.id) / "plan.md"
        if step.folder:
            file = make_project_folder(spec.place.workspace) / step.folder / f"{slug(redact(spec.goal))}-{spec.id}.md"
        write_atomically(file, redact(step.text))
        return str(file)

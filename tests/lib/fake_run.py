"""Drives a workflow in memory, with a fake executor that answers its steps. There is no git and no process.

A commit is a dict of files. The test `tests/test_NAME.py` passes if `NAME.py` has the same text, and is skipped if its
text is "skip". A file with the text "KEY" holds a secret. The command `score` prints the file of that name.
Each test takes as long as the file `seconds` says. The command `lint` fails on a file with the text "ugly".
"""

import hashlib
from collections import defaultdict
from pathlib import Path

from omc.agents.roster import Role
from omc.agents.workers.contract import Reply
from omc.config.schema import Config
from omc.engine import steps
from omc.engine.advance import advance
from omc.engine.journal import Spent
from omc.engine.replay import Replay
from omc.engine.spec import Limits, Snapshot, Spec
from omc.engine.state import RunState
from omc.gate.analysis import ChangeAnalysis, TestFile
from omc.gate.journal_steps import (
    AnalyzeChange,
    ChangedTests,
    FindChangedTests,
    FindNearTests,
    NearTests,
    RunCheck,
    ShowDiff,
)
from omc.gate.proof.journal_steps import PlanProof, ProofPlan
from omc.plans.plan import Plan
from omc.project.place import Place
from omc.toolchains.model import Case, Check, CheckResult, TestCounts
from omc.workflows import parts_in, run_workflow, stages_of
from omc.workflows.team.journal_steps import Attempt, Merge, Merged

TEST = "tests/test_calc.py"
FILES = {"calc.py": "broken", TEST: "fixed", "LICENSE": "MIT"}
PYTEST = Check(command="pytest", origin="user")
FIX = {"write": {"calc.py": "fixed"}}
ORDER_DEPENDENT = {"passes only alone": True, "fails alone": False}
APPROVE = {"data": {"verdict": "approve"}}


def revise(*paths, summary="Too slow"):
    return {"data": {"verdict": "revise", "findings": [{"path": path, "summary": summary} for path in paths]}}


def justify(path):
    return {"data": {"verdict": "approve", "justified_test_changes": [{"path": path, "reason": "As asked."}]}}


def plan_of(*ids, **fields):
    """A plan of these tasks. A keyword gives more fields for the task of that id."""
    return Plan(tasks=[{"id": name, "description": f"Do {name}", **fields.get(name, {})} for name in ids])


class MemoryJournal:
    """What a replay and `advance` read of a journal."""

    def __init__(self):
        self.subjects, self.finished, self.results, self.spent = {}, {}, {}, Spent()

    def add(self, key, step, result):
        self.subjects[key] = step.subject
        self.finished[key] = len(self.finished) + 1
        self.results[key] = result.to_json()

    def result(self, key, shape):
        return shape.from_json(self.results[key])


class FakeExecutor:
    """`script` lists the turns of each part or task, and the last one repeats.

    A turn holds fields of a Reply, and under `write` the files that it changes, with None for a deletion.
    """

    def __init__(self, files, script):
        self.commits, self.parents = {}, {}
        self.base = self.commit(files)
        self.script, self.turns = script, defaultdict(list)
        self.worktree = dict(files)
        self.inbox = ""

    def commit(self, files):
        tree = hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:10]
        self.commits[tree] = dict(files)
        return Snapshot(commit=tree, tree=tree)

    def answer(self, step):
        match step:
            case steps.DoTask():
                files = dict(self.commits[step.commit])
                reply = self._turn(step, files)
                snapshot = self.commit(files)
                self.parents[snapshot.commit] = step.onto
                return steps.Work(**dict(reply), **dict(snapshot))
            case steps.AskAgent():
                return self._turn(step, self.worktree)
            case steps.TakeSnapshot():
                return self.commit(self.worktree)
            case steps.RestoreFiles():
                self.worktree = dict(self.commits[step.earlier.commit])
                return step.earlier
            case steps.MoveHead():
                self.worktree = dict(self.commits[step.snapshot.commit])
                return step.snapshot
            case AnalyzeChange():
                return self._analyze(self.commits[step.since or self.base.commit], self.commits[step.commit])
            case RunCheck():
                return _run_check(step.check.command, self.commits[step.commit], step.only)
            case FindChangedTests():
                return ChangedTests(files=[path for path in step.paths if path in self.commits[step.original]])
            case FindNearTests():
                tests = [path for path in self.commits[step.commit] if path.startswith("tests/")]
                near = [path for path in tests if {path, path.removeprefix("tests/test_")} & set(step.changed)]
                return NearTests(files=near, total=len(tests))
            case PlanProof():
                return self._plan_proof(step)
            case Merge():
                return self._merge(step)
            case ShowDiff():
                changed = _changes(self.commits[step.old], self.commits[step.new])
                shown = [path for path in changed if path in step.paths or not step.paths]
                return steps.TextResult(text="".join(f"+++ {path}\n" for path in shown))
            case steps.ReadClock():
                return steps.Clock(seconds=0)
            case steps.ReadInbox():
                return steps.Messages(by_number={1: self.inbox} if self.inbox else {})
            case steps.SaveDocument():
                return steps.TextResult(text=f"{step.folder or 'logs'}/saved.md")
            case steps.Confirm():
                return steps.TextResult(text="yes")
        raise TypeError(step)

    def _turn(self, step, files):
        who = step.task if step.task in self.script else step.part
        usual = {"review": APPROVE, "plan": {"data": plan_of("a").model_dump()}, None: {"text": "Done."}}[step.answer]
        script = self.script.get(who, [usual])
        turn = dict(script[min(len(self.turns[who]), len(script) - 1)])
        self.turns[who].append(step)
        _apply(files, turn.pop("write", {}))
        return Reply(worker="fake", **turn)

    def _analyze(self, old, new):
        changes = _changes(old, new)
        tests = [path for path in changes if path.startswith("tests/")]
        with_original_tests = _apply(dict(new), {path: old.get(path) for path in tests})
        return ChangeAnalysis(
            changes=changes,
            test_files=[
                TestFile(path=path, part="test", added=path not in old, gone=path not in new) for path in tests
            ],
            added_keys={path: "a test key" for path in changes if new.get(path) == "KEY"},
            with_original_tests=self.commit(with_original_tests).commit if tests else None,
        )

    def _plan_proof(self, step):
        """There are no mutants, as in a language without rules."""
        new, tests = self.commits[step.commit], [file.path for file in step.test_files]
        start = _apply(dict(self.commits[self.base.commit]), {path: new.get(path) for path in tests})
        others = [path for path in step.changes if path not in tests]
        defined = {path: [path] for path in tests if path in new}
        return ProofPlan(
            starts=[self.commit(start).commit], defined=defined, edited=tests, only_tests=not others, other_code=others
        )

    def _merge(self, step):
        tip, attempts = self.commits[step.head], []
        for candidate in step.candidates:
            base, theirs = self.commits[self.parents[candidate.commit]], self.commits[candidate.commit]
            edits = {path: theirs.get(path) for path in _changes(base, theirs)}
            conflicts = [path for path in edits if tip.get(path) not in (base.get(path), edits[path])]
            merged = _apply(dict(tip), edits | dict.fromkeys(conflicts, "<<<<<<<"))
            attempts.append(Attempt(snapshot=self.commit(merged), conflicts=conflicts))
            if not conflicts:
                tip = merged
        return Merged(attempts=attempts)


class FakeRun:
    """A run of a workflow. `team` is the number of members, and other keywords are fields of its Spec."""

    def __init__(self, workflow="ralph", script=None, files=FILES, team=0, subject=None, **fields):
        self.executor = FakeExecutor(files, script or {})
        self.journal, self.limits = MemoryJournal(), Limits(max_iterations=10)
        config = fields.setdefault("config", Config())
        stages = fields.pop("stages", None) or stages_of(workflow, config)
        members = tuple(f"seat-{number:02}" for number in range(1, team + 1))
        self.spec = Spec(
            id="run",
            workflow=workflow,
            stages=stages,
            place=Place(Path("/project"), Path("/project"), "", has_git=True),
            base=self.executor.base,
            roles={part: Role(name=part, prompt="", worker="fake") for part in (*parts_in(stages), *members)},
            members=members,
            subject=subject and self.executor.commit(_apply(dict(files), subject)),
            **{"goal": "Fix calc", "checks": (PYTEST,), **fields},
        )
        self.steps = []

    def new_state(self):
        self.state = RunState(self.spec, self.spec.start or self.spec.base)
        return self.state

    def replay(self):
        replay = Replay(run_workflow(self.new_state()))
        replay.catch_up(self.journal)
        return replay

    def drive(self, answer=None):
        """Replays the journal, as a resume does, and goes on until the run ends. `answer` is the reply to a halt."""
        replay = self.replay()
        if answer is not None:
            ((key, halt),) = replay.pending.items()
            self.journal.add(key, halt, steps.TextResult(text=answer))
        while isinstance(pending := advance(replay, self.state, self.journal, self.limits, None), dict):
            for key, step in pending.items():
                self.steps.append(step)
                self.journal.add(key, step, self.executor.answer(step))
        return pending

    @property
    def files(self):
        """The files of the run's current work."""
        return self.executor.commits[self.state.snapshot.commit]

    def briefs(self, who):
        return [step.brief for step in self.executor.turns[who]]


def _apply(files, edits):
    for path, text in edits.items():
        if text is None:
            files.pop(path, None)
        else:
            files[path] = text
    return files


def _changes(old, new):
    changes = dict.fromkeys(old.keys() - new.keys(), "D") | dict.fromkeys(new.keys() - old.keys(), "A")
    changes |= {path: "M" for path in old.keys() & new.keys() if old[path] != new[path]}
    return dict(sorted(changes.items()))


def _run_check(command, files, only):
    if command == "score":
        return CheckResult(exit_code=0, excerpt=files["score"])
    if command == "lint":
        return CheckResult(exit_code=int("ugly" in files.values()), seconds=1)
    named = [*only.files, *(case.file for case in only.cases)] if only else command.split()[1:]
    cases = []
    for path, text in sorted(files.items()):
        if path.startswith("tests/test_") and (path in named or not named):
            status = "passed" if files.get(path.removeprefix("tests/test_")) == text else "failed"
            if text in ORDER_DEPENDENT:
                status = "passed" if ORDER_DEPENDENT[text] == bool(only) else "failed"
            cases.append(Case(id=f"{path}::test", name=path, file=path, status="skipped" if text == "skip" else status))
    numbers = {status: sum(case.status == status for case in cases) for status in ("passed", "failed", "skipped")}
    return CheckResult(
        exit_code=min(numbers["failed"], 1),
        seconds=len(cases) * float(files.get("seconds", 0)),
        narrowed=bool(only),
        counts=TestCounts(cases=cases, **numbers),
        log="check.log",
    )

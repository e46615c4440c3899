"""The gate's steps, in the order in which they run. To add one, write a file like `protected_files.py` and add a row.

A gate step is a function `run(submission, so_far) -> Findings`, where `so_far` is the verdict of the steps before it.
It is not a journal step (`engine/steps.py`). It is run again whenever a run is replayed, so it must read no file, clock
or process itself. If it needs one, it is a generator that yields journal steps and returns its findings.
"""

from collections.abc import Callable
from dataclasses import dataclass

from omc.engine.steps import Flow
from omc.gate.findings import Findings
from omc.gate.pipeline import (
    added_keys,
    checks,
    conflict_markers,
    hints,
    pages,
    proof,
    protected_files,
    review,
    syntax,
    test_guard,
)
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict


@dataclass(frozen=True)
class GateStep:
    name: str
    run: Callable[[Submission, Verdict], Findings | Flow[Findings]]
    always: bool = False
    """Run it on every snapshot, even half way through a plan or after another step has objected. It must be cheap.

    Any other step runs only on finished work and on a team's landings, and only while no step has objected.
    """
    reports_itself: bool = False
    """Its objection is in the progress output already, so the gate does not print the summary."""


GATE_STEPS = [
    GateStep("checks", checks.run, always=True, reports_itself=True),
    GateStep("protected files", protected_files.run, always=True),
    GateStep("conflict markers", conflict_markers.run, always=True),
    GateStep("syntax", syntax.run, always=True),
    GateStep("added keys", added_keys.run),  # before the guard, since only a file's first few reasons are shown
    GateStep("test guard", test_guard.run),
    GateStep("hints", hints.run),
    GateStep("pages", pages.run),
    GateStep("proof", proof.run),
    GateStep("review", review.run, reports_itself=True),  # after every step that has concerns, since it decides on them
    GateStep("proof after review", proof.run_after_review),
]

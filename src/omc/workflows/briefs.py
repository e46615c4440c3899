"""What each agent is told. A role's own file says how it works; a brief says what is to be done now."""

from collections.abc import Mapping, Sequence

from omc.core.text import clip, code_span, fenced, some
from omc.engine.spec import Research
from omc.engine.state import RunState
from omc.gate import start_failures
from omc.gate.checklist import Checklist
from omc.gate.services.wording import about_services
from omc.plans.plan import Plan, Task
from omc.toolchains.model import Check
from omc.turns.brief_parts import BLOCKED_INSTRUCTION, background, bullets, paragraphs, section
from omc.turns.disputes import HOW_TO_DISPUTE

WHAT_COUNTS_AS_PROOF = (
    "The work counts as done if a failing check now passes, or if you add a test that fails without your change and "
    "on wrong answers."
)
FROM_A_DOCUMENT = (
    "The goal holds a plan that the user wrote. Turn it into tasks, and add no work of your own. Leave out what it "
    "marks as finished, cancelled, optional or for later. Criteria are no tasks: put each in the description of the "
    "task that it belongs to. Each task needs the one before it, unless the plan says otherwise."
)


def work(state: RunState, checklist: Checklist, task: Task | None, feedback: str) -> str:
    """The goal, after as little else as will do. Each further sentence costs a small model solved tasks.

    What differs from task to task and round to round comes last.
    """
    spec, checks = state.spec, checklist.checks
    if checks:
        where = "" if spec.host else " on a fresh checkout"
        about_checks = f"When you finish, omc runs{where}:\n{_labels(checks)}"
    else:
        about_checks = (
            "omc runs the tests of each package that you change. If it has none, write some for its usual runner."
        )
    has_failures_to_mend = start_failures.any_must_pass(checklist.starts, checklist.excused)
    return paragraphs(
        about_checks,
        _failed_at_start(checklist),
        "" if has_failures_to_mend else WHAT_COUNTS_AS_PROOF,
        f"Do not change these files: {some(spec.config.protect, 50)}." if spec.config.protect else "",
        BLOCKED_INSTRUCTION,
        about_services(state, checklist.dev_servers, checklist.began_empty),
        _known(state),
        *background(state, is_for_host=bool(spec.host)),
        section("Plan", _outline(state.plan, state, task) if state.plan else ""),
        section(f"Your step: {task.id}", _step(task, state)) if task else "",
        feedback,
    )


def requirements(state: RunState) -> str:
    return paragraphs("Write the requirements for this goal.", *background(state), BLOCKED_INSTRUCTION)


def planning(state: RunState, checks: Sequence[Check], objections: str) -> str:
    return paragraphs(
        FROM_A_DOCUMENT if state.spec.plan_is_unclear else "Write a plan for this goal.",
        *background(state),
        section("The project's checks", _labels(checks)),
        section("Your last plan", _as_json(state.plan) if state.plan else ""),
        section("What it has to answer", objections),
        f"{BLOCKED_INSTRUCTION} Give no plan in that case.",
    )


def plan_review(state: RunState, plan: Plan, earlier_objections: str) -> str:
    return paragraphs(
        "Judge this plan.",
        *background(state),
        section("Plan", _as_json(plan)),
        section("Findings on an earlier version", earlier_objections),
    )


def team_planning(state: RunState, checklist: Checklist, objections: str) -> str:
    return paragraphs(
        planning(state, checklist.checks, objections),
        _failed_at_start(checklist),
        f"{len(state.spec.members)} workers will do the tasks at once, each in its own checkout. "
        "Give each task a share of the work that no other has, by file or by failing test, and list its files. "
        "State the acceptance criteria.",
    )


def team_task(state: RunState, checks: Sequence[Check], task: Task, learned: Mapping[str, str], feedback: str) -> str:
    listed = _labels(checks)
    for_every_task = [
        "Others work on other tasks at the same time, so change only what yours needs, and do not commit.",
        listed and f"Nothing may fail in these that passed before; what fails already may be another's task:\n{listed}",
        "A server that you start can use the ten ports from $OMC_PORT on.",
        "End with what you changed, and anything that you learned which later tasks should know.",
        BLOCKED_INSTRUCTION,
    ]
    terms = [
        f"Its files: {some(task.files, 50)}." if task.files else "",
        *(f"It lands only if this passes on the merged code: {code_span(check, 2000)}" for check in task.checks),
        "" if task.checks else WHAT_COUNTS_AS_PROOF,
    ]
    summary = state.plan.summary if state.plan and state.plan.summary not in state.spec.goal else ""
    return paragraphs(
        *background(state),
        _known(state),
        section("The team's approach", clip(summary, 50_000)),
        section("How the team works", paragraphs(*for_every_task)),
        section(
            "From tasks that have landed",
            bullets(f"{name}: {clip(text, 1500)}" for name, text in learned.items() if text),
        ),
        about_services(state, (), may_create_one=False),
        section(f"Your task: {task.id}", paragraphs(task.description, *terms)),
        feedback,
    )


def conflict(paths: Sequence[str], own_commit: str) -> str:
    return paragraphs(
        "# Your work conflicts with what has landed meanwhile",
        f"Your files now hold both, with conflict markers in: {some(paths, 50)}",
        "Resolve them so that both intentions survive. If one side deleted a file, decide whether it should stay. "
        f"A binary file has no markers and holds the other side's version; yours is in the commit {own_commit}.",
        BLOCKED_INSTRUCTION,
    )


def findings_to_fix(findings: Sequence[object]) -> str:
    return paragraphs("Deal with the reviewer's findings.", bullets(map(str, findings)), HOW_TO_DISPUTE)


def question_planning(state: RunState) -> str:
    return paragraphs(
        f"Split this request into at most {len(state.spec.members)} parts that can be looked into at the same time, "
        "by area or by angle. Nothing is to be changed, so give no checks.",
        *background(state),
    )


def question(state: RunState, part: Task | None) -> str:
    return paragraphs(
        *background(state),
        section("Your part of it", part.description) if part else "",
        "Change nothing. Give the answer first, and back each claim about the code with its path and line.",
    )


def synthesis(state: RunState, answers: Sequence[str]) -> str:
    return paragraphs(
        "Merge these answers into one. Put first what matters most, say once what they agree on, and where they "
        "differ, look at the code and say which is right.",
        *background(state),
        *(clip(answer, 30_000) for answer in answers),
    )


def experiment(state: RunState, checks: Sequence[Check], terms: Research, best: float) -> str:
    direction = "lower" if terms.minimize else "higher"
    return paragraphs(
        *background(state),
        _known(state),
        section(
            "This experiment",
            f"{code_span(terms.evaluator)} prints a number, now {best:g}. Make it {direction} with one idea. omc "
            "measures, and keeps the change only if it is a gain, the checks pass and a reviewer finds it honest. "
            "The evaluator is not yours to change. End with one line that states the idea.",
        ),
        section("Checks", _labels(checks)),
        section("Tried so far", bullets(map(str, state.experiments[-40:]))),
        BLOCKED_INSTRUCTION,
    )


def _failed_at_start(checklist: Checklist) -> str:
    listed = start_failures.listed(checklist.starts, checklist.excused)
    return listed and f"These failed at the start:\n{listed}"


def _known(state: RunState) -> str:
    return section("What is known already", state.spec.knowledge)


def _labels(checks: Sequence[Check]) -> str:
    return bullets(code_span(check.label) for check in checks)


def _step(task: Task, state: RunState) -> str:
    limit = "Do this step only. " if len(state.tasks) > 1 else ""
    ticked = "What is ticked off in it is done already." if state.spec.plan else ""
    return paragraphs(task.description, f"{limit}{ticked}".strip())


def _outline(plan: Plan, state: RunState, current: Task | None) -> str:
    def line(task: Task) -> str:
        if task == current:
            return f"{task.id} (yours)"
        progress = "done" if state.tasks[task.id].status == "landed" else "later"
        return f"{task.id} ({progress}): {clip(task.description, 200 if current else 1000)}"

    summary = "" if plan.summary in state.spec.goal else plan.summary
    criteria = bullets(plan.acceptance)
    criteria = "" if criteria in state.requirements else f"When all is done:\n{criteria}"
    tasks = "" if plan.tasks == [current] else clip(bullets(map(line, plan.in_order())), 20_000)
    return paragraphs(summary, criteria, tasks)


def _as_json(plan: Plan) -> str:
    return fenced(plan.model_dump_json(indent=1, exclude_defaults=True), "json")

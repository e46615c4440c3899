"""Turns the user's reply to a run's result into the run's next piece of work."""

from collections.abc import Sequence

from omc.core import as_typed, db
from omc.core.errors import UsageError
from omc.core.redact import redact
from omc.core.text import clip, plain, some
from omc.engine.finding_list import FindingList
from omc.engine.journal import last_conversation, set_aside
from omc.engine.result import RunResult
from omc.engine.spec import FollowUp, Snapshot, Spec
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Halt
from omc.execution.context import RunContext
from omc.execution.work import replace_files, working_tree
from omc.plans.plan import Plan
from omc.plans.plan_file import as_markdown
from omc.runs import store
from omc.runs.delivery import delivered_work, merge_later_commits, moved_tip
from omc.runs.new_start import moved
from omc.runs.other_attempt import with_other_attempt
from omc.runs.request import ResumeRequest
from omc.runs.restart import Replayed
from omc.workflows.planning import with_safe_checks

MAX_DETAILS_LENGTH = 40_000
MAX_EARLIER_ANSWER_LENGTH = 30_000


def is_needed(request: ResumeRequest, earlier: RunResult, replayed: Replayed) -> bool:
    """Whether the request begins a follow-up. Otherwise the run goes on from the step at which it stopped."""
    if request.waive or request.new_start or request.attempt is not None:
        return True
    if request.takes_edits:
        return not unfinished_tasks(earlier, replayed.state)
    has_ended = earlier.status in store.FINAL or earlier.ran_to_end or not replayed.pending
    return bool(request.answer.strip()) and (has_ended or _stopped_in_the_gate(replayed))


def _stopped_in_the_gate(replayed: Replayed) -> bool:
    """Whether all that is left is to judge the work, so that no author would come to read a message."""
    state, spec = replayed.state, replayed.state.spec
    has_work = writes_code(state) and not spec.research and state.snapshot.tree != spec.first_snapshot.tree
    if spec.host or not has_work or any(task.status != "landed" for task in state.tasks.values()):
        return False
    steps = replayed.pending.values()
    asks_an_author = any(isinstance(step, AskAgent) and spec.roles[step.part].writes for step in steps)
    return not (asks_an_author or any(isinstance(step, Halt) and step.is_question for step in steps))


def authors_conversation(spec: Spec) -> str | None:
    """The conversation in which the present work was made, and not one that a reply has left behind."""
    if not spec.follow_up:
        return last_conversation(spec.id, "author")
    return last_conversation(spec.id, "author", also_set_aside=False) or spec.follow_up.conversation


def unfinished_tasks(earlier: RunResult, state: RunState) -> list[str]:
    plan = _plan_of(state)
    if earlier.is_judged or not plan:
        return []
    landed = {task.id for task in earlier.tasks if task.status == "landed"}
    return [task.id for task in plan.tasks if task.id not in landed]


def writes_code(state: RunState) -> bool:
    plan = _plan_of(state)
    return "author" in state.spec.roles or ("team" in state.spec.stages and bool(plan and plan.changes_code))


def with_one_author(spec: Spec) -> Spec:
    """A team's follow-up is done on this machine, by one author in the role of its first member."""
    if "author" in spec.roles or not spec.members:
        return spec
    return spec.model_copy(update={"roles": spec.roles | {"author": spec.roles[spec.members[0]]}, "remote_tasks": None})


def prepare(request: ResumeRequest, earlier: RunResult, state: RunState) -> Spec:
    """Returns the spec with which the run follows the reply up, or raises UsageError. The run is not changed yet."""
    spec = state.spec
    if spec.research:
        raise UsageError(f'autoresearch takes no reply. `omc run --from {spec.id} "..."` goes on from its files.')
    if request.waive and (unfinished := unfinished_tasks(earlier, state)):
        raise UsageError(f"The task {some(unfinished)} is not finished, so no waiver can end the run. Resume it first.")
    if request.new_start and (unfinished := unfinished_tasks(earlier, state)):
        raise UsageError(f"The task {some(unfinished)} is not finished, so the run cannot be moved. Resume it first.")
    secrets: as_typed.Secrets = {}
    said = as_typed.hide(plain(request.answer).strip(), secrets)
    spec = spec.model_copy(update={"secrets": secrets})
    findings = _with_waivers(earlier, request.waive, said)
    asked = "" if request.waive or request.takes_edits else said
    steering = [*state.steering, *filter(None, ["" if request.waive else said])]
    context = RunContext(spec)
    was_approved = earlier.is_judged and earlier.review and earlier.review.approved
    approved_earlier = spec.follow_up.approved if spec.follow_up else None
    follow_up = FollowUp(
        request=asked,
        details=redact(clip(plain(request.details), MAX_DETAILS_LENGTH)),
        start=work_so_far(context, earlier, with_later_commits=request.takes_edits or not request.new_start),
        approved=delivered_work(context, earlier) if was_approved and not spec.subject else approved_earlier,
        standing_review=state.last_review if request.waive and not request.reviewer else None,
        repeats_workflow=not writes_code(state),
        conversation=None if spec.fresh else authors_conversation(spec),
        steering=tuple(steering),
        questions=tuple(state.questions),
        messages_taken=tuple(sorted(state.messages_taken)),
        findings=tuple(findings),
        made_by_checks=tuple(sorted(state.made_by_checks)),
        named_pages=tuple(state.named_pages),
        excused=tuple(sorted(state.excused.union(*(check.excused for check in earlier.checks)))),
    )
    if follow_up.repeats_workflow:
        update = {"follow_up": follow_up, "restart": None, "background": _with_earlier_answer(earlier, state)}
        return spec.model_copy(update=update)
    progress = {
        "iteration": max(state.iteration, earlier.iterations if spec.restart else 0, 1),
        "requirements": state.requirements,
        "plan": _plan_of(state),
        "packages": state.authors_packages,
        "tasks": tuple(task for task in earlier.tasks if task.status == "landed"),
        "summaries": tuple(state.summaries) or earlier.summaries,
        "attempts": earlier.attempts,
    }
    if request.attempt is not None:
        progress |= with_other_attempt(context, earlier, request)
    update = {"follow_up": follow_up.model_copy(update=progress), "restart": None}
    spec = with_one_author(spec).model_copy(update=update)
    return moved(spec, earlier, request.new_start) if request.new_start else spec


def begin(spec: Spec, earlier: RunResult, renews_limits: bool) -> None:
    """Stores the follow-up in place of the run's journal. From here on a resume goes on with it, whatever happens."""
    assert spec.follow_up
    if not spec.follow_up.repeats_workflow:
        bring_files_up_to_date(RunContext(spec), earlier, spec.follow_up.start)
    limits = store.limits_of(spec.id)
    if renews_limits:
        rounds = max(limits.max_iterations, spec.follow_up.iteration + spec.config.max_iterations)
        limits = limits.model_copy(update={"max_iterations": rounds})
    running: dict[str, object] = {
        "status": "running",
        "reason": "",
        "ran_to_end": False,
        "apply_error": None,
        "approved_commit": earlier.commit if earlier.is_approved else earlier.approved_commit,
    }
    if spec.earlier_bases:
        running |= {"base": spec.tracked, "uncommitted": spec.uncommitted}
    as_typed.keep(spec.id, spec.secrets)
    with db.transaction():
        set_aside(spec.id)
        store.reopen(spec, limits)
        store.save(earlier.model_copy(update=running))


def work_so_far(context: RunContext, earlier: RunResult, with_later_commits: bool = True) -> Snapshot:
    """The work that the run delivered, together with what the user has committed on its branch since."""
    git = context.repository
    work = delivered_work(context, earlier) if earlier.commit else context.latest_work()
    if not git.commit_id(work):
        raise UsageError(f"The work of the run {earlier.id} is no longer in this repository.")
    tip = moved_tip(git, earlier) if with_later_commits else None
    if not (tip and earlier.commit) or git.is_ancestor(tip, earlier.commit) or context.spec.in_place:
        return Snapshot(commit=work, tree=git.tree_of(work))
    if not git.is_ancestor(earlier.commit, tip):
        raise UsageError(
            f"The history of {earlier.branch} has been rewritten, so the run cannot go on there. Push that branch "
            "yourself, or check it out and start a new run."
        )
    return merge_later_commits(git, earlier, work, tip)


def bring_files_up_to_date(context: RunContext, earlier: RunResult, start: Snapshot) -> None:
    """Makes `start` the run's work, and the HEAD of its worktree. What was edited there since its delivery stays."""
    git, checkout = context.repository, context.author_checkout
    delivered = delivered_work(context, earlier) if earlier.commit else start.commit
    head = checkout.git("rev-parse", "HEAD") if checkout.is_ready else None
    if head and not (git.is_ancestor(delivered, start.commit) and git.is_ancestor(start.commit, head)):
        if git.tree_of(delivered) != start.tree:
            present = working_tree(context)
            merged, conflicts = git.merge_from(delivered, present, start.commit)
            if conflicts:
                raise UsageError(f"The edits in {checkout.path} clash with the later commits in {some(conflicts)}.")
            replace_files(checkout, present, merged)
        checkout.git("update-ref", "--no-deref", "HEAD", start.commit)
        checkout.git("read-tree", "--reset", start.commit)
    context.set_ref("latest", start.commit)


def _with_waivers(earlier: RunResult, numbers: Sequence[int], reason: str) -> FindingList:
    findings = FindingList(earlier.findings)
    standing = [finding.number for finding in earlier.findings if not finding.is_closed]
    if numbers and not reason:
        raise UsageError(f'A waiver needs a reason, as in: omc reply --waive {numbers[0]} "that input cannot occur"')
    for number in numbers:
        if number not in standing:
            others = f"The open ones are {some(map(str, standing), 30)}." if standing else "It has none."
            raise UsageError(
                f"The run {earlier.id} has no open finding {number}. {others} "
                "Only a reviewer's finding can be waived, never a check or the proof."
            )
        findings.waive(number, reason)
    return findings


def _plan_of(state: RunState) -> Plan | None:
    """The run's plan, also where its workflow has just been started again and has not come to it yet."""
    restart = state.spec.restart
    proposed = restart.plan if restart else None
    return state.plan or state.spec.plan or (with_safe_checks(state, proposed) if proposed else None)


def _with_earlier_answer(earlier: RunResult, state: RunState) -> str:
    """What the user is replying to, for agents that begin afresh."""
    plan = as_markdown(state.spec.goal, state.plan) if state.plan and earlier.plan_file else ""
    answer = earlier.answer or plan or state.requirements
    return f"The user was given this:\n\n{clip(answer, MAX_EARLIER_ANSWER_LENGTH)}" if answer else state.spec.background

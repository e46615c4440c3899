"""`omc reply --attempt`: goes on from another attempt in place of the chosen one."""

from omc.core.errors import UsageError
from omc.core.text import some
from omc.engine.result import AttemptReport, RunResult
from omc.engine.spec import Snapshot
from omc.execution.context import RunContext
from omc.execution.work import commit_message
from omc.runs.delivery import delivered_work
from omc.runs.remove_checkouts import save_commit
from omc.runs.request import ResumeRequest


def with_other_attempt(context: RunContext, earlier: RunResult, request: ResumeRequest) -> dict[str, object]:
    """The fields of a follow-up that starts from another attempt. Nothing that was said of the chosen one holds."""
    with_work = {each.number: each for each in earlier.attempts if each.commit}
    if request.waive or request.attempt not in with_work:
        known = (
            f"Those with work are {some(map(str, with_work), 20)}" if with_work else "It was not run with --attempts"
        )
        advice = "Waive after its review" if request.waive else known
        raise UsageError(f"The attempt {request.attempt} of the run {earlier.id} cannot be taken. {advice}.")
    taken = with_work[request.attempt]
    start = _on_present_base(context, taken)
    if earlier.commit and earlier.commit != earlier.base:
        save_commit(context, delivered_work(context, earlier))  # which the branch is about to lose
    return {
        "start": start,
        "approved": None,
        "conversation": None,
        "findings": (),
        "summaries": taken.summaries,
        "attempts": tuple(each.model_copy(update={"is_chosen": each is taken}) for each in earlier.attempts),
    }


def _on_present_base(context: RunContext, attempt: AttemptReport) -> Snapshot:
    """The attempt's work. Its own commit has the user's local work, which a pull request's base leaves out."""
    git, spec, commit = context.repository, context.spec, str(attempt.commit)
    if not git.commit_id(commit):
        raise UsageError(f"The work of attempt {attempt.number} is no longer in this repository.")
    if not spec.earlier_bases:
        return Snapshot(commit=commit, tree=git.tree_of(commit))
    tree, conflicts = git.merge_from(spec.earlier_bases[0], spec.base.commit, commit)
    if conflicts:
        raise UsageError(f"Attempt {attempt.number} clashes with the base of the pull request in {some(conflicts)}.")
    return Snapshot(commit=git.commit(tree, [spec.base.commit], commit_message(spec.id, spec.goal)), tree=tree)

"""What a run that was started with `--from` takes over from the earlier one."""

from collections.abc import Iterable

from omc.core.errors import UsageError
from omc.core.redact import MASK, redact
from omc.engine.spec import Snapshot, Spec
from omc.execution.context import RunContext
from omc.project.place import Place
from omc.runs import store
from omc.runs.delivery import delivered_work
from omc.runs.request import RunRequest
from omc.runs.workspace import StartingPoint
from omc.toolchains.model import Check


def earlier_run(place: Place, request: RunRequest) -> Spec:
    """Returns the spec of the run that `--from` names. Raises if its work cannot be continued."""
    result = store.result_of(store.find(place, request.start_from))
    if not (result.commit and place.git().commit_id(result.commit)):
        raise UsageError(f"The run {result.id} has no work in this repository to go on from.")
    if request.in_place:
        raise UsageError(
            f"--in-place works on your own files, so it takes no --from. Run `omc apply {result.id}` first, "
            "and leave --from out."
        )
    return store.spec_of(result.id)


def starting_point(earlier: Spec) -> StartingPoint:
    return StartingPoint(earlier.base, earlier.tracked, earlier.uncommitted, earlier.private, earlier.nested)


def inherit(earlier: Spec, spec: Spec) -> Spec:
    """Returns the spec with the earlier run's work, goal, checks and protected files added to its own."""
    context = RunContext(earlier.model_copy(update={"place": spec.place}))  # its own checkout may be gone
    work = delivered_work(context, store.stored_result(earlier.id))
    protect = list(dict.fromkeys([*earlier.config.protect, *spec.config.protect]))
    named = [page.label for page in store.stored_result(earlier.id).pages]
    pages = list(dict.fromkeys([*earlier.config.pages, *named, *spec.config.pages]))
    inherited = _checks_given_by_flag(earlier, spec)
    return spec.model_copy(
        update={
            "origin": earlier.origin or earlier.id,
            "start": Snapshot(commit=work, tree=context.repository.tree_of(work)),
            "goal": f"{earlier.goal}\n\nThat is begun. Now: {spec.goal}",
            "config": spec.config.model_copy(update={"protect": protect, "pages": pages}),
            "checks": (*inherited, *(spec.checks or ())) if inherited else spec.checks,
            "acceptance": tuple(dict.fromkeys([*earlier.acceptance, *spec.acceptance])),
            "allow_failing": tuple(dict.fromkeys([*earlier.allow_failing, *spec.allow_failing])),
        }
    )


def _checks_given_by_flag(earlier: Spec, spec: Spec) -> list[Check]:
    """Returns the earlier run's `--check`s that the new run lacks. Checks from the config are read anew."""
    known = {*(earlier.config.checks or ()), *(redact(check.command) for check in spec.checks or ())}
    checks = [check for check in earlier.checks or () if redact(check.command) not in known]
    refuse_masked_checks(check.command for check in checks)
    return checks


def refuse_masked_checks(commands: Iterable[str]) -> None:
    """Raises if a stored check cannot be run again, because a secret in it was masked."""
    for command in commands:
        if MASK in command:
            raise UsageError(
                f"The check `{command}` held a secret, which omc did not store. Give it again with --check."
            )

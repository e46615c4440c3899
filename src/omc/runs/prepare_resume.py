"""Makes a stopped run able to go on: refreshes its settings, raises its limits, and records the user's answer."""

import json
from collections.abc import Sequence

from omc.config.load import Loaded
from omc.config.schema import Config
from omc.core import as_typed, debug
from omc.core.errors import UsageError
from omc.core.redact import redact
from omc.core.text import map_strings, plain
from omc.engine.spec import Limits, Spec
from omc.engine.steps import AskAgent, Halt, TextResult
from omc.execution import inbox
from omc.runs import store
from omc.runs.billing import with_default_limit
from omc.runs.continuation import refuse_masked_checks
from omc.runs.request import SettingOverrides, flag_for
from omc.runs.restart import Replayed
from omc.runs.reviewer_settings import refuse_a_changed_program
from omc.runs.start_summary import bills_of


def with_present_settings(spec: Spec, loaded: Loaded, overrides: SettingOverrides, checks: Sequence[str] = ()) -> Spec:
    """Returns a stored spec with today's sandbox settings, and with the secrets in its config and checks restored.

    Those secrets were masked when the spec was stored, so they are taken from the settings and `checks` again.
    """
    unmasked: dict[str, str] = {}
    sources = [loaded.config.model_dump(mode="json"), list(checks)]
    map_strings(sources, lambda text: unmasked.setdefault(redact(text), text))
    fields = json.loads(spec.to_json())
    fields |= map_strings({key: fields[key] for key in ("config", "checks")}, lambda text: unmasked.get(text, text))
    commands = [check["command"] for check in fields["checks"] or ()]
    refuse_masked_checks(commands)
    for command in checks:
        if command not in commands:
            raise UsageError(f"`{redact(command)}` is not one of this run's checks, which are fixed when it starts.")
    fields["config"]["sandbox"] = loaded.config.sandbox.model_dump()  # the user may have let more through meanwhile
    if overrides.get("permissions"):
        fields["config"]["permissions"] = loaded.config.permissions
    spec = Spec.model_validate(fields)
    return _with_reviewer(spec, loaded.config) if overrides.get("reviewer") else spec


def _with_reviewer(spec: Spec, present: Config) -> Spec:
    """Gives the run's reviews to the reviewer of the present settings, which may have been defined since its start."""
    name = present.reviewer
    workers = spec.config.workers | {each: command for each, command in present.workers.items() if each == name}
    roles = {part: role.model_copy(update={"worker": name}) for part, role in spec.roles.items() if role.reviews}
    config = spec.config.model_copy(update={"reviewer": name, "workers": workers})
    spec = spec.model_copy(update={"config": config, "roles": spec.roles | roles, "fallback_reviewers": ()})
    if spec.subject and spec.place.has_git:
        refuse_a_changed_program(spec, set(spec.place.git().changes(spec.base.commit, spec.subject.commit)))
    return spec


def reopen(
    replayed: Replayed, loaded: Loaded, answer: str, overrides: SettingOverrides, renews_limits: bool = True
) -> tuple[Limits, list[str]]:
    """Lifts whatever stopped the run, and returns its new limits with remarks on them. The caller must own the run."""
    spec = replayed.state.spec
    limits, remarks = _raised_limits(store.limits_of(spec.id), loaded, overrides, replayed, renews_limits)
    if overrides.get("max_cost"):
        spec = spec.model_copy(update={"lifts_cost_limit": not limits.max_cost})
    elif not (limits.max_cost or spec.lifts_cost_limit):
        # It began on a subscription, and a key may pay from now on.
        granted = with_default_limit(loaded.config, bills_of(spec)).max_cost
        if granted:
            limits = limits.model_copy(update={"max_cost": replayed.journal.spent.known_cost + granted})
            spec = spec.model_copy(update={"config": spec.config.model_copy(update={"max_cost": granted})})
    store.reopen(spec, limits)
    debug.log("resume", f"run {spec.id} goes on with the limits {limits}")
    _record_answer(replayed, answer)
    return limits, remarks


def _record_answer(replayed: Replayed, answer: str) -> None:
    """Ends the step at which the run halted. An answer that no question takes is left for the agents as a message."""
    run_id = replayed.state.spec.id
    halts = {key: step for key, step in replayed.pending.items() if isinstance(step, Halt)}
    # A halt that the last owner did not live to report stays pending, so that it is reported first.
    was_reported = store.stored_result(run_id).status in {"cancelled", *(halt.status for halt in halts.values())}
    ended = halts if was_reported else {}
    if answer.strip() and not any(halt.is_question for halt in ended.values()):
        inbox.send(run_id, "", answer)
    for key, halt in ended.items():
        replayed.journal.begin(key, halt)
        replayed.journal.record(key, TextResult(text=as_typed.hide_for_run(run_id, plain(answer).strip())), 0)


def _raised_limits(
    limits: Limits, loaded: Loaded, overrides: SettingOverrides, replayed: Replayed, renews: bool
) -> tuple[Limits, list[str]]:
    """A limit that was reached, and for which no new one is given, grants the same amount again."""
    spent = replayed.journal.spent
    used = {"max_iterations": _rounds_used(replayed), "max_cost": spent.known_cost, "max_time": spent.seconds}
    raised: dict[str, float | None] = {}
    remarks = []
    for name, amount in used.items():
        limit = getattr(limits, name)
        if overrides.get(name) is not None:
            raised[name] = getattr(loaded.config, name)
        elif renews and limit and amount >= limit:
            raised[name] = amount + (getattr(replayed.state.spec.config, name) or limit)
            remarks.append(f"{flag_for(name)} is now {raised[name]:.4g} for the whole run.")
    return limits.model_copy(update=raised), remarks


def _rounds_used(replayed: Replayed) -> int:
    """Returns the rounds that count against `max_iterations` at the run's next step."""
    step = next(iter(replayed.pending.values()), None)
    if isinstance(step, AskAgent):
        return step.iteration - 1
    return replayed.state.iteration if isinstance(step, Halt) else 0

"""Starts a run, or goes on with one."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from filelock import FileLock, Timeout

from omc.config.load import Loaded
from omc.core import as_typed, loops
from omc.core.errors import UsageError
from omc.core.paths import state_dir
from omc.core.process import stop_orphans
from omc.core.redact import MASK, redact
from omc.core.text import map_strings, plain
from omc.engine.result import RunResult
from omc.engine.spec import Limits, Spec
from omc.engine.steps import AskAgent, Halt, Refused, TextResult
from omc.execution import inbox
from omc.execution.context import RunContext
from omc.execution.tasks import backend_of
from omc.project.place import locate
from omc.runs import detached, store, unused_options, upkeep
from omc.runs.assign_roles import require_workers
from omc.runs.billing import billing_lines, with_default_limit
from omc.runs.clean import forget
from omc.runs.driver import Driver
from omc.runs.options import Caller, ResumeOptions
from omc.runs.prepare import Prepared, settings_for
from omc.runs.restart import Replayed, replay_or_restart
from omc.runs.results import initial_result
from omc.runs.start_summary import bills_of, summary_lines


def start(prepared: Prepared, caller: Caller) -> RunResult:
    spec = prepared.spec
    with _alone_in_workspace(spec), store.owned(spec.id), _with_its_backend(spec, caller) as caller:
        store.insert(spec, prepared.limits, initial_result(spec))
        driver = Driver(spec, prepared.limits, caller)
        driver.tell("started", f"Run {spec.id} ({spec.workflow})")
        for warning in prepared.warnings:
            driver.tell("warning", warning)
        for line in summary_lines(spec):
            driver.tell("info", line)
        upkeep.tidy_up(driver.context)
        return _drive(driver, caller)


def resume(name: str | None, answer: str, options: ResumeOptions, caller: Caller) -> RunResult:
    run_id = store.find(locate(options.get("cwd", ".")), name)
    answer = inbox.checked(answer)
    if store.hosts_loop(run_id):
        raise UsageError(f"The run {run_id} belongs to a conversation that is still open. Type `omc continue` there.")
    with store.owned(run_id):
        stop_orphans(run_id)
        earlier, spec = store.stored_result(run_id), store.spec_of(run_id)
        if not spec.place.workspace.is_dir():
            raise UsageError(f"The run {run_id} began in {spec.place.workspace}, which is gone.")
        if earlier.status in store.FINAL:
            _refuse_options_for_an_ended_run(earlier, answer, options)
            return earlier
        unused_options.refuse_for_resume(options, spec)
        _, loaded = settings_for(options, spec.place)
        left_its_host = {"host": None, "began_in_host": spec.began_in_host or bool(spec.host)}
        spec = with_present_settings(spec, loaded, options).model_copy(update=left_its_host)
        max_cost = loaded.config.max_cost if options.get("max_cost") else None
        require_workers(
            spec.roles, spec.config, spec.place.workspace, max_cost, spec.members if spec.remote_tasks else ()
        )
        with _alone_in_workspace(spec), _with_its_backend(spec, caller) as caller:
            loops.update(run_id, state="ended")
            replayed = replay_or_restart(spec)
            spec = replayed.state.spec
            limits, remarks = reopen(replayed, loaded, answer, options)
            driver = Driver(spec, limits, caller)
            driver.tell("started", f"Run {spec.id} ({spec.workflow}) goes on")
            if replayed.warning:
                driver.tell("warning", replayed.warning)
            for remark in (*billing_lines(bills_of(spec), limits.max_cost), *remarks):
                driver.tell("info", remark)
            return _drive(driver, caller, is_resumed=True)


def _refuse_options_for_an_ended_run(run: RunResult, answer: str, options: ResumeOptions) -> None:
    given = [
        name for name, value in options.items() if name != "cwd" and value is not None and value not in (False, (), [])
    ]
    flags = ["--answer"] * bool(answer) + [
        f"--{'check' if name == 'checks' else name.replace('_', '-')}" for name in given
    ]
    if not flags:
        return
    cures = []
    if "--apply" in flags:
        cures.append(
            f"`omc apply {run.id}` brings its work into your files." if run.branch else "It has no work to apply."
        )
    if flags != ["--apply"]:
        cures.append(f'`omc run{f" --from {run.id}" * bool(run.branch)} "what to do next"` starts a new run.')
    raise UsageError(f"The run {run.id} is {run.status}, so {', '.join(flags)} would do nothing. {' '.join(cures)}")


def reopen(replayed: Replayed, loaded: Loaded, answer: str, options: ResumeOptions) -> tuple[Limits, list[str]]:
    """Lifts whatever stopped the run. The caller must own it."""
    spec, journal = replayed.state.spec, replayed.journal
    limits, remarks = _raised_limits(store.limits_of(spec.id), loaded, options, replayed)
    if options.get("max_cost"):
        spec = spec.model_copy(update={"lifts_cost_limit": not limits.max_cost})
    elif not (limits.max_cost or spec.lifts_cost_limit):
        # It began on a subscription, and a key may pay from now on.
        granted = with_default_limit(loaded.config, bills_of(spec)).max_cost
        if granted:
            limits = limits.model_copy(update={"max_cost": journal.spent.known_cost + granted})
            spec = spec.model_copy(update={"config": spec.config.model_copy(update={"max_cost": granted})})
    store.reopen(spec, limits)
    # A halt that its owner did not live to report is reported first.
    halts = {key: step for key, step in replayed.pending.items() if isinstance(step, Halt)}
    if store.stored_result(spec.id).status in {halt.status for halt in halts.values()}:
        for key, halt in halts.items():
            journal.begin(key, halt)
            journal.record(key, TextResult(text=as_typed.hide_for_run(spec.id, plain(answer).strip())), 0)
    elif answer:
        inbox.send(spec.id, "", answer)
    return limits, remarks


def _drive(driver: Driver, caller: Caller, is_resumed: bool = False) -> RunResult:
    try:
        if is_resumed:
            driver.skip_old_events()
        result = driver.drive()
    except Refused as refusal:
        driver.context.gates.remove()
        if caller.is_detached:  # the record is then the only place where anyone will see why
            return store.save_refusal(driver.context.spec.id, str(refusal))
        forget(driver.context)
        raise UsageError(redact(str(refusal))) from None
    if result.resumes_at:
        detached.resume_at(result.id, result.resumes_at)
    return result


@contextmanager
def _with_its_backend(spec: Spec, caller: Caller) -> Iterator[Caller]:
    if backend := backend_of(spec):
        with backend.opened(RunContext(spec, stopping=caller.stop.is_set)) as tasks:
            yield replace(caller, tasks=tasks)
    else:
        yield caller


@contextmanager
def _alone_in_workspace(spec: Spec) -> Iterator[None]:
    name = hashlib.sha256(os.fsencode(spec.place.workspace)).hexdigest()[:16]
    lock = FileLock(state_dir() / f"in-place-{name}.lock")
    try:
        if spec.in_place:
            lock.acquire(blocking=False)
    except Timeout:
        raise UsageError("Another run is working in this checkout. Wait for it, or leave out --in-place.") from None
    try:
        yield
    finally:
        lock.release()


def with_present_settings(spec: Spec, loaded: Loaded, options: ResumeOptions) -> Spec:
    """Secrets in commands were never stored, so they are taken from where they came from."""
    originals: dict[str, str] = {}
    sources = [loaded.config.model_dump(mode="json"), list(options.get("checks", ()))]
    map_strings(sources, lambda text: originals.setdefault(redact(text), text))
    fields = json.loads(spec.to_json())
    fields |= map_strings({key: fields[key] for key in ("config", "checks")}, lambda text: originals.get(text, text))
    known = [check["command"] for check in fields["checks"] or ()]
    if masked := [command for command in known if MASK in command]:
        raise UsageError(f"The check `{masked[0]}` held a secret, which omc did not store. Give it again with --check.")
    if strange := [command for command in options.get("checks", ()) if command not in known]:
        raise UsageError(f"`{redact(strange[0])}` is not one of this run's checks, which are fixed when it starts.")
    fields["config"]["sandbox"] = loaded.config.sandbox.model_dump()  # the user may have let more through meanwhile
    if options.get("permissions"):
        fields["config"]["permissions"] = loaded.config.permissions
    return Spec.model_validate(fields | {"apply": spec.apply or options.get("apply", False)})


def _raised_limits(
    limits: Limits, loaded: Loaded, options: ResumeOptions, replayed: Replayed
) -> tuple[Limits, list[str]]:
    """A limit that was reached, and for which no new one is given, grants the same again."""
    spec, spent, step = replayed.state.spec, replayed.journal.spent, next(iter(replayed.pending.values()), None)
    rounds = step.iteration - 1 if isinstance(step, AskAgent) else replayed.state.iteration * isinstance(step, Halt)
    used = {"max_iterations": rounds, "max_cost": spent.known_cost, "max_time": spent.seconds}
    raised: dict[str, Any] = {}
    remarks = []
    for name, amount in used.items():
        limit = getattr(limits, name)
        if options.get(name) is not None:
            raised[name] = getattr(loaded.config, name)
        elif limit and amount >= limit:
            raised[name] = amount + (getattr(spec.config, name) or limit)
            remarks.append(f"--{name.replace('_', '-')} is now {raised[name]:.4g} for the whole run.")
    return limits.model_copy(update=raised), remarks

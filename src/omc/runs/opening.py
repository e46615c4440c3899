"""`omc open`: hands a run's worktree, and its author's conversation if it has one, to the user."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from omc.agents.routing import assign
from omc.agents.workers import find_worker
from omc.agents.workers.contract import Interactive
from omc.core import programs
from omc.core.errors import UsageError
from omc.core.text import clip, some
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.engine.state import RunState
from omc.execution import inbox
from omc.execution.context import RunContext
from omc.execution.setup import Installer
from omc.execution.work import replace_files, working_tree
from omc.knowledge.history.conversations import prompts_since
from omc.runs import follow_up, store
from omc.runs.actions import take_over
from omc.runs.delivery import delivered_work
from omc.runs.prepare_resume import with_present_settings
from omc.runs.restart import replay_or_restart
from omc.runs.settings import settings_for


@dataclass(frozen=True)
class Visit:
    """What the user did in the run's worktree."""

    needs_gate: bool
    said: str
    """What they typed to the author, which the reviewer has to know."""


def open_run(run_id: str, wants_shell: bool, announce: Callable[[str], None]) -> Visit:
    """Runs the agent's own interface or a shell on the user's terminal, and returns when they have left it."""
    inbox.refuse_the_runs_own_agents(run_id)
    store.require_stopped(run_id)
    with take_over(run_id) as (context, result):
        state = _state_of(context.spec, result)
        spec = follow_up.with_one_author(state.spec)
        context = RunContext(spec)
        folder = _worktree(context, result, state)
        conversation = None if wants_shell else follow_up.authors_conversation(spec)
        command = _command_to_open(spec, conversation) if conversation else None
        place = "the author's conversation" if command else "a shell"
        announce(f"Opening {place} in {folder}. When you leave it, omc checks what has changed.")
        began = time.time()
        command_line = command or [os.environ.get("SHELL") or "sh"]
        env = context.environment(state.authors_packages, folder) | {"PWD": str(folder)}
        programs.run(command_line, cwd=folder, env=env, check=False)
        said = "\n\n".join(prompts_since(conversation, began)) if conversation and command else ""
        _restore_private_files(context)
        delivered = context.repository.tree_of(delivered_work(context, result))
        return Visit(working_tree(context, state.left_out()) != delivered, clip(said, inbox.MESSAGE_LIMIT - 100))


def _state_of(spec: Spec, result: RunResult) -> RunState:
    """Replays the run. Raises UsageError unless it has one piece of work that the user can take over."""
    store.require_workspace(spec.id, spec.place)
    state = replay_or_restart(with_present_settings(spec, settings_for({}, spec.place)[1], {})).state
    if spec.research or not follow_up.writes_code(state):
        raise UsageError(f"The run {spec.id} ({spec.workflow}) has no worktree with an author's work to open.")
    if "attempts" in spec.stages and not any(each.is_chosen for each in result.attempts) and not result.changed_files:
        raise UsageError(f"No attempt has been chosen yet. Resume the run, or `omc reply {spec.id} --attempt N`.")
    if spec.members and (unfinished := follow_up.unfinished_tasks(result, state)):
        raise UsageError(
            f"The team has not landed the task {some(unfinished)}. `omc reply {spec.id}` tells it how to go on."
        )
    return state


def _worktree(context: RunContext, result: RunResult, state: RunState) -> Path:
    """The folder with the run's work. One that has been cleaned away is made and set up again."""
    if context.spec.in_place:
        return context.spec.place.workspace
    start, checkout = follow_up.work_so_far(context, result), context.author_checkout
    follow_up.bring_files_up_to_date(context, result, start)
    checkout.ensure(start.commit)
    Installer(context, checkout).add_missing(state.authors_packages, start.commit, 0)
    store.save(result.model_copy(update={"worktree": str(checkout.path)}))
    return checkout.path


def _restore_private_files(context: RunContext) -> None:
    """Checking out a branch takes the user's private files out of the worktree. That is not meant as their deletion."""
    spec, git, checkout = context.spec, context.repository, context.author_checkout
    if spec.in_place or not (spec.private and spec.tracked and checkout.is_ready):
        return
    head = checkout.git.commit_id("HEAD")
    if head and git.is_ancestor(spec.base.commit, head):
        return
    present = working_tree(context)
    restored, conflicts = git.merge_from(spec.tracked, spec.base.commit, present)
    if not conflicts:
        replace_files(checkout, present, restored)


def _command_to_open(spec: Spec, conversation: str) -> list[str] | None:
    worker = find_worker(assign(spec.roles["author"], spec.config).worker, spec.config, spec.place.workspace)
    return worker.command_to_open(conversation) if isinstance(worker, Interactive) else None

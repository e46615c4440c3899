"""Tools that hand work to another agent. Each such task is a run, which `omc status` lists like any other.

The code for runs is imported inside each tool, so that a call of any other tool does not wait for it.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from omc.core.errors import refuse_unused
from omc.mcp.caller import Caller
from omc.mcp.registry import tool
from omc.tools.cancellation import is_cancelled

if TYPE_CHECKING:
    from omc.runs.request import RunRequest

POLL_SECONDS = 0.1

Action = Literal["send", "review", "diff", "fork", "approve", "revert", "cancel", "status", "recent_activity"]


@tool(destructive=True, reaches_out=True)
def task(
    caller: Caller,
    prompt: str,
    subagent_type: Annotated[str, Field(description="A role, such as explore or executor.")] = "",
    category: Annotated[str, Field(description="Picks the model: quick, deep, writing, ultrabrain and so on.")] = "",
    load_skills: tuple[str, ...] = (),
    run_in_background: bool = False,
    description: Annotated[str, Field(description="A label for the reply.")] = "",
    task_id: Annotated[str, Field(description="An earlier task, to answer or follow up with the prompt.")] = "",
) -> str:
    """Hand a task to an agent on its own worker and model. A read-only role answers. A role that writes works in a
    worktree under omc's gate, and its change is applied to the files once it is verified."""
    from omc.hosts import delegation

    request = _request(caller, prompt)
    if task_id:
        for_a_new_task = {"`subagent_type`": subagent_type, "`category`": category, "`load_skills`": load_skills}
        refuse_unused("A call with `task_id`", for_a_new_task)
        run_id = delegation.follow_up(request, task_id)
    else:
        request = replace(request, role=subagent_type or None, category=category or None, apply=True)
        run_id = delegation.start_task(request, load_skills)
    reply = delegation.describe(run_id) if run_in_background else _when_ended(run_id, cancels=True)
    return reply.replace("\n", f"\ndescription: {description}\n", 1) if description else reply


@tool(read_only=True)
def background_output(caller: Caller, task_id: str, block: bool = False) -> str:
    """How a task stands, with its result if it has ended. `block` waits for that."""
    from omc.hosts import delegation

    run_id = delegation.find(_request(caller), task_id)
    return _when_ended(run_id, cancels=False) if block else delegation.describe(run_id)


@tool()
def background_cancel(caller: Caller, task_id: str) -> str:
    """Stop a task. Its work so far is kept on its branch."""
    from omc.hosts import delegation

    return delegation.act(_request(caller), "cancel", task_id)


@tool(read_only=True, reaches_out=True)
def look_at(caller: Caller, file_path: str, prompt: str) -> str:
    """Have another agent answer a question about an image or PDF in the project, to spare your context."""
    from omc.hosts import delegation

    run_id = delegation.look_at(_request(caller, prompt), file_path)
    return _when_ended(run_id, cancels=True)


@tool(destructive=True, reaches_out=True)
def coworker_task(
    caller: Caller,
    action: Action,
    target: Annotated[str, Field(description="A worker, such as codex, gemini or opencode.")] = "",
    message: str = "",
    task_id: str = "",
    agent: Annotated[str, Field(description="A role.")] = "",
    provider_id: str = "",
    model_id: str = "",
) -> str:
    """Work with another vendor's agent. send starts a gated task in the background, or with task_id steers, answers
    or follows up on one. fork tries something else from a task's files. review judges the present change. approve
    applies a task's change, and revert takes it back. diff, status, recent_activity and cancel do as they say."""
    from omc.hosts import delegation

    if not model_id:
        refuse_unused("A call without `model_id`", {"`provider_id`": provider_id})
    request = _request(caller, message)
    if action == "review":
        refuse_unused("review", {"`task_id`": task_id, "`agent`": agent, "`model_id`": model_id})
        run_id = delegation.review(replace(request, reviewer=target or None))
        return _when_ended(run_id, cancels=True)
    model = f"{provider_id}/{model_id}" if provider_id else model_id
    request = replace(request, worker=target or None, role=agent or None, model=model or None)
    return delegation.act(request, action, task_id)


def _request(caller: Caller, task: str = "") -> "RunRequest":
    from omc.runs.request import RunRequest

    return RunRequest(task=task, cwd=caller.cwd, conversation=caller.conversation)


def _when_ended(run_id: str, cancels: bool) -> str:
    """Waits for the run to stop, and describes it. With `cancels`, cancelling the tool call cancels the run."""
    from omc.hosts.delegation import describe
    from omc.runs import store

    while store.has_owner(run_id):
        if is_cancelled(within=POLL_SECONDS):
            if cancels:
                store.request_cancel(run_id)
            break
    return describe(run_id)
